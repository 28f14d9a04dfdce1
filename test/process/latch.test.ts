import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { readArgv, readEnvironment, readLimits, readProcessTable } from '../../src/identity/procfs.ts';
import { crashing, serve } from '../guarantees/support/daemons.ts';
import { until } from '../support/processes.ts';
import { BIN, test } from '../support/world.ts';

const ODD = {
  'a.b': 'dotted',
  '-i': 'no option',
  'BASH_FUNC_x%%': '() {  echo x\n}',
  IFS: 'x',
  PS1: '\\u$ ',
  OLDPWD: '/nowhere',
  SHLVL: '7',
  OPTIND: '5',
  _: '/some/program',
  v0: 'its own',
  EMPTY: '',
  SECRET: `hunter2 '"\\_ #\${v0} $(touch pwned) \`id\` \u0001\u0081\u0088\u007f 完了\n\n`,
};
const PLACES = ['background', 'window'];
const GATES = PLACES.flatMap((place) => ['shell', 'Node'].map((gate) => [gate, place]));

const teamIn = (world, place) => (place === 'window' ? world.tmuxTeam() : world.team());
const tickets = (world) => readdirSync(join(world.home, 'launching')).map((file) => join(world.home, 'launching', file));
const gatesOf = (world) => readProcessTable().filter(({ pid }) => readArgv(pid).join().includes(join(world.home, 'launching')));

function becomes(pid, argv) {
  return until(`pid ${pid} to run ${argv}`, () => readArgv(pid).join() === argv.join());
}

/** The shell waits for a child, rm, and the kernel's count of its children's page faults outlasts an exec. Node has no child. */
function gateOf(pid) {
  return readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ')[8] === '0' ? 'Node' : 'shell';
}

function needShellGate(skip) {
  try {
    execFileSync('/usr/bin/env', ['-S', '--default-signal true'], { stdio: 'ignore' });
  } catch {
    skip('This system has no env from coreutils 8.31 or later.');
  }
}

/** A program that stays as it was started, until the world ends. */
function idler(world) {
  execFileSync('mkfifo', [world.path('idle')]);
  const writer = openSync(world.path('idle'), 'r+');
  world.defer(() => closeSync(writer));
  return ['cat', world.path('idle')];
}

test.for(GATES)('the %s gate hands over exactly what the caller has (%s)', async ([gate, place], { world, skip }) => {
  if (gate === 'shell') needShellGate(skip);
  // Node keeps only low descriptors from its children.
  const stray = openSync('/dev/null', 'r');
  const stdio = ['ignore', 'pipe', 'ignore', ...Array(40).fill('ignore'), stray];
  await once(spawn(process.execPath, [BIN, 'serve'], { env: world.env, stdio }).stdout, 'data');
  closeSync(stray);
  if (place === 'window') world.tmux('start-server', ';', 'set-option', '-g', 'exit-empty', 'off');
  const settings = 'umask 027; ulimit -S -n 777; ulimit -f 90000; echo 321 > /proc/self/oom_score_adj; "$@"; true';
  const processor = /Cpus_allowed_list:\s+(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1];
  const caller = await world.script('caller', ['sh', '-c', settings, 'sh', 'nice', 'taskset', '-c', processor]);
  const command = idler(world);
  const env = { ...world.env, ...ODD, TERM_PROGRAM: 'theirs', PATH: `${world.home}/bin:${world.env.PATH}` };
  const { worker } = await caller.call('start', {
    name: 'w',
    command,
    env: { ...env, STY: 'theirs', TMUX_PANE: '%99' },
    ...(place === 'window' ? { tmuxSession: 'fleet', tmuxSocket: world.tmuxSocket() } : { background: true }),
    ...(gate === 'Node' && { setup: 'true' }),
  });
  await becomes(worker.pid, command);

  expect(gateOf(worker.pid)).toBe(gate);
  const ofPane = place === 'window' && {
    TMUX: expect.stringContaining(world.tmuxSocket()),
    TMUX_PANE: worker.pane,
    TERM: world.tmux('show-options', '-gv', 'default-terminal'),
    TERM_PROGRAM: 'tmux',
    TERM_PROGRAM_VERSION: expect.any(String),
  };
  expect(readEnvironment(worker.pid)).toEqual({
    ...env,
    ...ofPane,
    PWD: world.directory,
    SAIDSO_WORKER: expect.any(String),
    SAIDSO_PORT: expect.any(String),
  });
  const theirs = readLimits(caller.pid);
  expect(readLimits(worker.pid)).toEqual({ ...theirs, limits: theirs.limits.with(7, { ...theirs.limits[7], soft: 777 }) });
  expect(readFileSync(`/proc/${worker.pid}/status`, 'utf8')).toMatch(/SigBlk:\s+0+\nSigIgn:\s+0+\n/);
  await until('only the streams and its own file', () => readdirSync(`/proc/${worker.pid}/fd`).join() === '0,1,2,3');
  await until('no tickets', () => tickets(world).length === 0);
});

test('what env cannot run exactly goes through Node', async ({ world, skip }) => {
  needShellGate(skip);
  const [coordinator] = await world.team();
  const [, idle] = idler(world);
  execFileSync('cp', ['/bin/cat', world.path('bin/a=b')]);
  const start = async (name, command, env) => {
    const { worker } = await coordinator.call('start', { name, command, env, background: true });
    await becomes(worker.pid, command);
    expect(readEnvironment(worker.pid)).toMatchObject({ ...env, ...(env.PATH && { PATH: expect.any(String) }) });
    return gateOf(worker.pid);
  };
  expect(await start('plain', ['cat', idle], world.env)).toBe('shell');
  expect(await start('equals', ['a=b', idle], world.env)).toBe('Node');
  expect(await start('no-path', ['cat', idle], {})).toBe('Node');
  expect(await start('longest', ['cat', idle], { ...world.env, L: 'x'.repeat(128 * 1024 - 3) })).toBe('Node');

  const deep = ['sh', '-c', 'ulimit -S -s 4321; saidso start deep --task t --background -- sh -c "saidso done \\$(ulimit -s)"'];
  await coordinator.run(deep);
  expect((await coordinator.event('worker_done')).report.summary).toBe('4321');
});

test('no variable is ever an argument, and only the owner can read a ticket', async ({ world }) => {
  const trace = world.path('trace');
  const strace = [world.need('strace'), '-f', '-qq', '-s', '100000', '-e', 'trace=execve', '-o', trace];
  await once(spawn(strace[0], [...strace.slice(1), process.execPath, BIN, 'serve'], { env: world.env }).stdout, 'data');
  const [coordinator] = await world.team();
  // This tmux runs between the issue of the ticket and its opening.
  writeFileSync(
    world.path('bin/tmux'),
    `#!/bin/sh\nstat -c %a "$SAIDSO_HOME"/launching/* >> ${world.path('modes')} 2> /dev/null\nexec ${world.need('tmux')} "$@"\n`,
    { mode: 0o755 },
  );
  const launch = { task: 't', command: ['saidso', 'done'], env: { ...world.env, ...ODD } };
  const a = await coordinator.call('start', { ...launch, name: 'a', background: true });
  await coordinator.sees({ dispatch: a.dispatch.id }, 'succeeded');
  const b = await coordinator.call('start', { ...launch, name: 'b', tmuxSession: 'fleet', tmuxSocket: world.tmuxSocket() });
  await coordinator.sees({ dispatch: b.dispatch.id }, 'succeeded');
  expect(readFileSync(trace, 'utf8')).toContain('"done"]');
  expect(readFileSync(trace, 'utf8')).not.toContain('hunter2');
  expect(readFileSync(world.path('modes'), 'utf8')).toMatch(/^(600\n)+$/);
});

test.for(PLACES.flatMap((place) => ['write', 'synced'].map((moment) => [moment, place])))(
  'after a crash at the commit of a pin (%s), only the pinned gate runs the command (%s)',
  async ([moment, place], { world }) => {
    const [coordinator] = await teamIn(world, place);
    await coordinator.saidso('run', 'create', 'r');
    await world.killDaemon();
    const { exited } = await serve(world, { env: crashing(world, moment, 1) });
    const params = { name: 'w', background: place === 'background', command: ['sh', '-c', 'echo $$ >> ran'], requestId: 'once' };
    const request = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'start', params });
    // Unlike our own client, this starts no next daemon.
    await coordinator.run([world.need('socat'), '-t', '30', '-', `UNIX-CONNECT:${world.socket}`], { input: request });
    expect(await exited).toBe('SIGKILL');
    await until('Node to wait', () => gatesOf(world).some(({ pid }) => readArgv(pid)[0] === process.execPath));
    const [gate] = gatesOf(world);
    expect(existsSync(world.path('ran'))).toBe(false);
    expect(tickets(world).filter((path) => (statSync(path).mode & 0o777) !== 0o600)).toEqual([]);

    const { workers } = await coordinator.saidso('status');
    await until('the gate to go', () => gatesOf(world).length === 0 && tickets(world).length === 0);
    if (moment === 'synced') {
      expect(workers).toMatchObject([{ pid: gate.pid }]);
      await until(
        'the command',
        () => existsSync(world.path('ran')) && readFileSync(world.path('ran'), 'utf8') === `${gate.pid}\n`,
      );
    } else {
      expect([workers, existsSync(world.path('ran'))]).toEqual([[], false]);
      if (place === 'window') expect(world.tmux('list-panes', '-a', '-F', '#{pane_id}')).toBe(coordinator.pane);
    }
  },
);

test('a ticket that an older release left is opened as that release expects', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const [{ id }] = (await coordinator.saidso('status')).workers;
  await world.killDaemon();
  writeFileSync(join(world.home, 'launching', `${id}.held`), '{"argv":["true"]}');
  await coordinator.saidso('status');
  expect(tickets(world).map((path) => [path, readFileSync(path, 'utf8')])).toEqual([
    [join(world.home, 'launching', `${id}.${api.pid}`), '{"argv":["true"]}'],
  ]);
});
