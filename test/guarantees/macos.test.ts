// No Mac runs these: they check the back end against constructed buffers.
import { spawn, spawnSync } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { isBacklogFull } from '../../src/client/reach.ts';
import { keepAwakeForWork } from '../../src/daemon/tasks/keep-awake.ts';
import { resolveHome } from '../../src/home/paths.ts';
import { chainOf } from '../../src/identity/ancestry.ts';
import { darwinKernel } from '../../src/identity/darwin.ts';
import { decodeArguments, decodeEnvironment } from '../../src/identity/darwin-structs.ts';
import { Processes } from '../../src/identity/processes.ts';
import { sendSignal } from '../../src/identity/signals.ts';
import { keepAwakeWhile, retryIfMachineSlept, setAwakeTimeout } from '../../src/process/awake.ts';
import { paneRoot } from '../../src/rules/process.ts';
import { SHARED_HOSTS } from '../../src/rules/shared-hosts.ts';
import { openStore } from '../../src/store/store.ts';
import { gone, until } from '../support/processes.ts';
import { pidFrom } from '../support/workers.ts';
import { test as worldTest } from '../support/world.ts';
import { libSystem } from './support/xnu.ts';

const ROOT = join(import.meta.dirname, '../..');
const TTYS003 = (16 << 24) | 3;

/** A Terminal window, whose first process belongs to root. */
function mac() {
  const window = { tdev: TTYS003, tpgid: 903, session: 901, uid: 501, status: 2, seconds: 2 ** 32 + 7 };
  const processes = new Map([
    [900, { ...window, ppid: 0, pgid: 900, tdev: -1, session: 1, comm: 'Terminal', argv: ['Terminal'], microseconds: 1 }],
    [901, { ...window, ppid: 900, pgid: 801, uid: 0, comm: 'login', microseconds: 999_999 }],
    [902, { ...window, ppid: 901, pgid: 802, comm: 'zsh', argv: ['-zsh'], microseconds: 3 }],
    [903, { ...window, ppid: 902, pgid: 803, comm: 'node', argv: ['node', '', 'my agent.js'], cwd: '/Users/é', microseconds: 4 }],
  ]);
  const peer = { pid: 903, uid: 501 };
  return { processes, peer, kernel: darwinKernel(libSystem(processes, peer)) };
}

test("macos-is-decoded: the peer, and its chain through another user's process", () => {
  const { kernel } = mac();
  expect(kernel.host).toMatchObject({ boot: 'BOOT', machine: 'ab'.repeat(16) });
  expect(kernel.peer(7)).toMatchObject({ pid: 903, uid: 501, life: { incarnation: 'BOOT:903:4294967303.4' } });
  const chain = chainOf(new Processes(kernel), 903, SHARED_HOSTS);
  const inWindow = { session: 901, terminal: TTYS003, foregroundGroup: 903 };
  expect(chain).toMatchObject([
    { pid: 903, parent: 902, group: 803, name: 'node', argv: ['node', '', 'my agent.js'], ...inWindow },
    { pid: 902, argv: ['-zsh'] },
    {
      pid: 901,
      parent: 900,
      group: 801,
      name: 'login',
      argv: [],
      uid: 0,
      incarnation: 'BOOT:901:4294967303.999999',
      ...inWindow,
    },
    { pid: 900, terminal: 0 },
  ]);
  expect([paneRoot(chain).pid, kernel.terminalName(TTYS003)]).toEqual([901, 'ttys003']);
});

test('macos-is-decoded: the table of processes', () => {
  expect(mac().kernel.processes().slice(2)).toMatchObject([
    { pid: 902, parent: 901, session: 901 },
    { pid: 903, parent: 902, session: 901, startedAt: 2 ** 32 + 7 },
  ]);
});

test.for([903, 901])('macos-is-decoded: an exit, a zombie and a reused pid all end the life of %i', (pid) => {
  for (const change of [null, { status: 5 }, { microseconds: 77 }]) {
    const { kernel, processes } = mac();
    const hasEnded = kernel.exitProbe([kernel.open(902), kernel.open(pid)]);
    expect(hasEnded()).toBe(false);
    if (change) Object.assign(processes.get(pid), change);
    else processes.delete(pid);
    expect(hasEnded()).toBe(true);
  }
});

test('macos-is-decoded: a failed call is no exit, and a peer that has left has no life', () => {
  const { kernel, processes, peer } = mac();
  const life = kernel.open(903);
  processes.get(903).errno = constants.errno.ENOMEM;
  expect(life.hasExited).toThrow('ENOMEM');
  peer.pid = 0;
  expect(kernel.peer(7)).toEqual({ pid: 0, uid: 501, life: null });
  peer.version = 1;
  expect(() => kernel.peer(7)).toThrow('unknown layout');
});

test('macos-is-decoded: the details and listening sockets by which a tmux server is found', () => {
  const { kernel, processes } = mac();
  const listening = { kind: 3, options: 2 };
  processes.get(903).sockets = [
    null,
    { ...listening, path: '/tmp/tmux-501/default' },
    { kind: 3, path: '/accepted' },
    { ...listening, kind: 2, path: 'tcp' },
    { ...listening, path: 'near' },
  ];
  expect(kernel.details(903)).toEqual({ uid: 501, executable: '/bin/node', cwd: '/Users/é' });
  expect(kernel.listeningSockets(903)).toEqual(['/tmp/tmux-501/default', '/Users/é/near']);
});

test('macos-is-decoded: a rewritten title, and arguments that are cut anywhere', () => {
  const whole = Buffer.from('\x03\0\0\0/bin/node\0\0saidso serve\0\0\0\0\0KEY=secret\0');
  expect(decodeArguments(whole)).toEqual(['saidso serve']);
  for (let at = 0; at < whole.length; at++) expect('saidso serve').toContain(decodeArguments(whole.subarray(0, at)).join());
  fc.assert(
    fc.property(fc.uint8Array(), (bytes) => Array.isArray(decodeArguments(Buffer.from(bytes)))),
    { seed: 6 },
  );
});

test("macos-is-decoded: a process's variables, without the kernel's notes that follow them", () => {
  const bytes = Buffer.concat([
    Buffer.of(2, 0, 0, 0),
    Buffer.from('/bin/sh\0\0\0sh\0A=argument\0HOME=/Users/é\0B=x=y\0\0ptr_munge=1\0'),
  ]);
  expect(decodeEnvironment(bytes)).toEqual({ HOME: '/Users/é', B: 'x=y' });
});

test('macos-is-decoded: the variables of a process that has set its title, and of one that has none', () => {
  const decode = (count, rest) => decodeEnvironment(Buffer.from(`${String.fromCharCode(count)}\0\0\0/bin/node\0\0${rest}`));
  const title = 'npm run dev'.padEnd('node /usr/local/bin/npm run dev '.length, '\0');
  for (const count of [1, 4]) expect(decode(count, `${title}A=1\0B=2\0\0ptr_munge=1\0`)).toEqual({ A: '1', B: '2' });
  expect([decode(4, title), decode(1, 'node\0\0\0ptr_munge=1\0')]).toEqual([{}, {}]);
});

test('macos-is-decoded: a refused connection is a full backlog while the daemon lives', ({ onTestFinished }) => {
  const home = resolveHome(mkdtempSync(join(tmpdir(), 'saidso-')));
  onTestFinished(() => rmSync(home.directory, { recursive: true }));
  const isFullWith = (pid, platform) => {
    writeFileSync(home.lock, String(pid));
    return isBacklogFull(home, 'ECONNREFUSED', platform);
  };
  const dead = spawnSync('true').pid;
  expect([isFullWith(process.pid, 'darwin'), isFullWith(dead, 'darwin'), isFullWith(process.pid, 'linux')]).toEqual([
    true,
    false,
    false,
  ]);
});

test('macos-is-decoded: a group of zombies, which gives EPERM, is no fault', ({ onTestFinished }) => {
  const kill = vi.spyOn(process, 'kill').mockImplementation(() => {
    throw Object.assign(new Error('kill EPERM'), { code: 'EPERM' });
  });
  onTestFinished(() => kill.mockRestore());
  expect(sendSignal(-903, 'SIGKILL')).toBe(false);
});

test('no source uses the plain realpathSync, which on a Mac keeps the case that was typed', () => {
  const sources = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  expect(sources).toContain('home/paths.ts');
  expect(sources.filter((name) => readFileSync(join(ROOT, 'src', name), 'utf8').includes('realpathSync('))).toEqual([]);
});

test('a waking timer does not count the time in which its process was suspended', async ({ onTestFinished }) => {
  const script = `
    import { setAwakeTimeout } from './src/process/awake.ts';
    setAwakeTimeout(3000, () => console.log(performance.now() - woke));
    process.kill(process.pid, 'SIGSTOP');
    const woke = performance.now();`;
  const child = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script], { cwd: ROOT });
  onTestFinished(() => child.kill('SIGKILL'));
  await until('the child to stop', () => /\) T /.test(readFileSync(`/proc/${child.pid}/stat`, 'utf8')));
  // An ordinary timer would now be overdue. The interrupted tick counts as two seconds, which leaves one.
  await sleep(3100);
  child.kill('SIGCONT');
  expect(Number(await text(child.stdout))).toBeGreaterThan(900);
});

test('a waking timer is never early, and can be cancelled after its first tick', async () => {
  const [action, start] = [vi.fn(), performance.now()];
  const cancel = setAwakeTimeout(1500, action);
  await new Promise((resolve) => setTimeout(() => resolve(cancel()), 1100));
  await new Promise((resolve) => setAwakeTimeout(600, resolve));
  expect(performance.now() - start).toBeGreaterThan(1690);
  expect(action).not.toHaveBeenCalled();
});

test('caffeinate is started on a Mac only, and may be missing', async ({ onTestFinished }) => {
  const bin = mkdtempSync(join(tmpdir(), 'saidso-'));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(bin, { recursive: true });
  });
  vi.stubEnv('PATH', bin);
  keepAwakeWhile(1001, 'darwin');
  const calls = join(bin, 'calls');
  writeFileSync(join(bin, 'caffeinate'), `#!/bin/sh\necho "$@" >> '${calls}'\n`, { mode: 0o755 });
  keepAwakeWhile(1002, 'linux');
  keepAwakeWhile(1003, 'darwin');
  expect(await until('caffeinate to run', () => existsSync(calls) && readFileSync(calls, 'utf8'))).toBe('-i -w 1003\n');
});

worldTest('a Mac is kept awake while a run has work, and no longer', async ({ world, onTestFinished }) => {
  const { PATH } = process.env;
  onTestFinished(() => Object.assign(process.env, { PATH }));
  writeFileSync(world.path('bin/caffeinate'), `#!/bin/sh\necho $$ > ${world.path('pid')}; exec sleep 600\n`, { mode: 0o755 });
  process.env.PATH = world.env.PATH;
  const [, api] = await world.team('api');
  const ctx = { store: openStore(join(world.home, 'saidso.db')), notices: new EventEmitter() };
  world.defer(() => ctx.store.db.close());
  keepAwakeForWork(ctx, 'darwin');
  const pid = await pidFrom(world, 'pid');
  await api.saidso('done');
  ctx.notices.emit('news');
  await gone(pid);
});

test('a step that fails across a sleep is run again, and one that fails awake is not', async ({ onTestFinished }) => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const failures = ['timed out in its sleep', 'failed awake', 'never reached'];
  const step = async () => {
    if (failures.length === 3) vi.setSystemTime(Date.now() + 3_600_000);
    return failures.shift();
  };
  expect(await retryIfMachineSlept(step)).toBe('failed awake');
});
