import { spawnSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { testKernel } from '../../src/daemon/server/self-test.ts';
import { darwinKernel } from '../../src/identity/darwin.ts';
import { linuxKernel } from '../../src/identity/linux.ts';
import { needPidNamespace } from '../support/programs.ts';
import { test } from '../support/world.ts';
import { errorOf } from './support/daemons.ts';
import { libSystem } from './support/xnu.ts';

const real = linuxKernel('all');
const FAULTS = {
  'our pid': { peer: (socket) => ({ ...real.peer(socket), pid: process.ppid }) },
  'our uid': { peer: (socket) => ({ ...real.peer(socket), uid: process.getuid() + 1 }) },
  'our parent': { state: (pid) => ({ ...real.state(pid), parent: pid }) },
  'our incarnation': { open: () => real.open(process.ppid) },
  'has exited': { exitProbe: () => () => true },
  'command line': { state: (pid) => ({ ...real.state(pid), argv: ['another'] }) },
};

test.for(Object.keys(FAULTS))('tests-itself-first: a back end that is wrong about %s is refused', async (fault, { world }) => {
  const refusal = { code: 'unsupported_system', message: expect.stringContaining(fault) };
  await expect(testKernel({ ...real, ...FAULTS[fault] }, world.path('test.sock'))).rejects.toMatchObject(refusal);
});

test('tests-itself-first: each back end passes when it is told the truth', async ({ world }) => {
  const own = { pid: process.pid, uid: process.geteuid(), ppid: process.ppid, comm: 'node', argv: [process.title], cwd: '/' };
  for (const kernel of [...['all', 'open', 'none'].map(linuxKernel), darwinKernel(libSystem(new Map([[own.pid, own]]), own))]) {
    await expect(testKernel(kernel, world.path('test.sock'))).resolves.toBeUndefined();
  }
});

test("tests-itself-first: under another PID namespace's /proc the daemon does not serve, or claim the home", ({
  world,
  task,
  skip,
}) => {
  const [unshare, ...flags] = needPidNamespace({ task, skip }).filter((flag) => flag !== '--mount-proc');
  const { stdout } = spawnSync(unshare, [...flags, 'saidso', 'serve', '--json'], {
    env: world.env,
    timeout: 30_000,
    killSignal: 'SIGKILL',
  });
  expect(JSON.parse(stdout).error).toMatchObject({ code: 'unsupported_system', message: expect.stringContaining('self-test') });
  expect(existsSync(join(world.home, 'host.json'))).toBe(false);
});

test.for([
  ['win32', 'status', 'WSL'],
  ['freebsd', 'serve', 'only Linux and macOS'],
])('tests-itself-first: %s is told what to do', ([platform, verb, told], { world }) => {
  writeFileSync(world.path('platform.cjs'), `Object.defineProperty(process, 'platform', { value: '${platform}' });`);
  const error = errorOf(world, [verb], { env: { ...world.env, NODE_OPTIONS: `--require ${world.path('platform.cjs')}` } });
  expect([error.code, error.message + error.next]).toEqual(['unsupported_system', expect.stringContaining(told)]);
});
