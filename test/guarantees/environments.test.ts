import { copyFileSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { until } from '../support/processes.ts';
import { appears, awaiting, refusalsOn, sandbox, startScript, subreaper, touch } from '../support/scenes.ts';
import { ROOT, test } from '../support/world.ts';

const DESCRIBE = 'touch out 2>&1; umask; nice; ulimit -f; ulimit -n; grep -E "NoNewPrivs|Cpus_allowed:" /proc/self/status';
const shell = (line) => ['sh', '-c', line];

async function reportOf(coordinator, worker) {
  await coordinator.sees(worker, 'succeeded');
  return (await coordinator.dispatchOf(worker)).report.summary;
}

/** The stand-ins' own clients would replace a restricted daemon, so this asks through the command line alone. */
async function restartFrom(world, worker, argv) {
  world.saidso(['daemon', 'stop']);
  expect((await worker.run(argv)).stderr).toBe('');
  return world.daemon().pid;
}

const RESTRICTIONS = {
  'niceness and umask': () => shell('umask 777; nice -n 19 saidso heartbeat'),
  'limits on file size and open files': () => shell('ulimit -f 9000; ulimit -n 200; saidso heartbeat'),
  'one processor': () => ['taskset', '-c', '0', 'saidso', 'heartbeat'],
  'read-only mounts': (world) =>
    sandbox(world, '--ro-bind', world.directory, world.directory, '--bind', world.home, world.home, 'saidso', 'heartbeat'),
};

test.for(Object.keys(RESTRICTIONS))(
  "environments-are-the-callers: a worker's %s reach no other worker",
  async (kind, { world }) => {
    const [coordinator, api] = await world.team('api');
    const restricted = await restartFrom(world, api, RESTRICTIONS[kind](world));
    const docs = await startScript(coordinator, 'docs', `saidso done "$(${DESCRIBE})"`);
    expect(await reportOf(coordinator, docs)).toBe((await coordinator.run(shell(DESCRIBE))).stdout.trim());
    expect(world.daemon().pid).not.toBe(restricted);
  },
);

test.for([[['--background']], [[]]])(
  "environments-are-the-callers: a worker gets its launcher's settings (%j)",
  async ([flags], { world }) => {
    const [coordinator] = await world.tmuxTeam('first');
    const { pid } = world.daemon();
    const report = 'saidso done "$(umask; nice; ulimit -f; ulimit -n; echo pane $TMUX_PANE)"';
    const settings = 'umask 027; ulimit -S -f 90000; ulimit -S -n 777; nice -n 3 saidso "$@"; true';
    await coordinator.run([...shell(settings), 'sh', 'start', 'w', '--task', 't', ...flags, '--', ...shell(report)]);
    const {
      report: { summary },
    } = await coordinator.event('worker_done');
    const { pane } = (await coordinator.call('status')).workers.find(({ name }) => name === 'w');
    expect(summary.split('\n')).toEqual(['0027', '3', '90000', '777', pane ? `pane ${pane}` : 'pane']);
    expect(world.daemon().pid).toBe(pid);
  },
);

test("environments-are-the-callers: a start with no variables gets its caller's, not the daemon's", async ({ world }) => {
  world.saidso(['status'], { env: { ...world.env, WHOSE: 'starter' } });
  const coordinator = await world.script('coordinator', ['env', 'WHOSE=asker']);
  const request = {
    jsonrpc: '2.0',
    id: 1,
    method: 'start',
    params: { name: 'w', background: true, command: world.standIn('w') },
  };
  await coordinator.run([world.need('socat'), '-t', '30', '-', `UNIX-CONNECT:${world.socket}`], {
    input: JSON.stringify(request),
  });
  expect((await world.player('w')).env.WHOSE).toBe('asker');
});

test("environments-are-the-callers: --tmux-session finds and starts its caller's tmux", async ({ world }) => {
  const [coordinator] = await world.team('first');
  const folder = world.path('own');
  const socket = world.tmuxSocket(`own/tmux-${process.getuid()}/default`);
  mkdirSync(folder);
  const env = { ...world.env, TMUX_TMPDIR: folder };
  await coordinator.run(
    [...shell('umask 007; exec "$@"'), 'sh', 'saidso', 'start', 'w', '--tmux-session', 'fleet', '--', ...world.standIn('w')],
    { env },
  );
  const [path, serverPid] = (await world.player('w')).env.TMUX.split(',');
  expect([path, /Umask:\s+(\d+)/.exec(readFileSync(`/proc/${serverPid}/status`, 'utf8'))[1]]).toEqual([socket, '0007']);
});

test('restricted-daemons-make-way: one in a sandbox takes reports, launches nothing, and says so', async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  const inside = (...args) => sandbox(world, 'saidso', '--json', ...args);
  await restartFrom(world, api, inside('heartbeat'));
  expect(JSON.parse((await api.run(inside('status'))).stdout).warning).toMatch(
    /launches nothing.*sandbox.*saidso daemon restart/,
  );
  expect(JSON.parse((await api.run(inside('start', 'w', '--background', '--', 'true'))).stdout).error.code).toBe('launch_failed');
  // Without root, one sandbox cannot see another's namespaces, so that refusal may have let a second one try its own daemon.
  const restricted = world.daemon().pid;
  await docs.saidso('done');
  const asking = api.saidso('ask', 'Which port?');
  await world.parked(1);
  expect(world.daemon().pid).toBe(restricted);

  expect((await coordinator.saidso('status')).warning).toBeUndefined();
  const { pid } = world.daemon();
  await coordinator.saidso('reply', (await coordinator.event('question')).question.id, '8080');
  expect([(await asking).question.answer, pid === restricted, world.daemon().pid]).toEqual(['8080', false, pid]);
});

test("restricted-daemons-make-way: a worker's limit on file size costs another worker no report", async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  await restartFrom(world, api, shell('ulimit -f 800; saidso heartbeat'));
  await docs.saidso('done', '-', { input: 'x'.repeat(900_000) });
  expect(await coordinator.dispatchOf(docs)).toMatchObject({ state: 'succeeded', refusals: [] });
});

test('restricted-daemons-make-way: a sound one stays, for a worker that launches and for a caller that is worse off', async ({
  world,
}) => {
  const [coordinator, api] = await world.team('api');
  const pid = await restartFrom(world, api, ['saidso', 'heartbeat']);
  await api.saidso('start', 'helper', '--background', '--', 'true');
  await coordinator.run(['nice', 'saidso', 'status']);
  await coordinator.run(sandbox(world, 'saidso', 'status'));
  expect(world.daemon().pid).toBe(pid);
});

test('restricted-daemons-make-way: one that a person runs with serve is left in the environment that they chose', async ({
  world,
}) => {
  const [coordinator, person] = [await world.script('coordinator'), await world.script('person')];
  person.run(['nice', 'saidso', 'serve']);
  const pid = await until('the daemon', () => world.daemon().pid);
  await world.start(coordinator, 'api');
  expect(world.daemon().pid).toBe(pid);
});

test("only-the-worker-settles: a subreaper that restarts the daemon does not inherit a sibling's orphan", async ({ world }) => {
  const [coordinator] = await world.team();
  const { dispatch } = await coordinator.saidso(
    'start',
    'a',
    '--background',
    '--task',
    't',
    '--',
    subreaper(world),
    ...world.standIn('a'),
  );
  const a = await world.player('a');
  await restartFrom(world, a, ['saidso', 'heartbeat']);
  expect((await a.refused('launch_failed', 'start', 'helper', '--background', '--', 'true')).message).toContain('under worker a');

  const b = await startScript(coordinator, 'b', `(${awaiting(world, 'go')}; saidso done 'report of b') &`);
  await coordinator.sees(b, 'exited');
  touch(world, 'go');
  expect(await refusalsOn(coordinator, b)).toMatchObject([{ code: 'caller_unverified', text: 'report of b' }]);
  expect((await coordinator.dispatchOf({ dispatch: dispatch.id })).report).toBeNull();
});

test("only-the-worker-settles: no worker is put in another's tree, from above or through a tmux server", async ({ world }) => {
  const [coordinator] = await world.team();
  const reaper = await world.script('reaper', [subreaper(world)]);
  await reaper.saidso('status');
  const api = await world.start(coordinator, 'api');
  expect((await coordinator.refused('conflict', 'adopt', 'reaper', '--pid', reaper.pid)).message).toContain('above worker api');

  await coordinator.saidso('stop', api.name);
  await coordinator.saidso('adopt', 'reaper', '--pid', reaper.pid);
  const socket = world.tmuxSocket('inner');
  await reaper.run(['tmux', '-S', socket, 'new-session', '-d', '-s', 'fleet', ...world.standIn('inner')]);
  await coordinator.refused('conflict', 'adopt', 'inner', '--pid', (await world.player('inner')).pid);
  await coordinator.refused(
    'conflict',
    'start',
    'w',
    '--tmux-socket',
    socket,
    '--tmux-session',
    'fleet',
    '--',
    ...world.standIn('w'),
  );
  expect(world.hasPlayer('w')).toBe(false);
});

test('restarts-go-unnoticed: a wait, a question in a sandbox and a stalled daemon', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const asking = api.run(sandbox(world, '--unshare-pid', '--proc', '/proc', 'saidso', 'ask', 'Which port?'));
  const { question, seq } = await coordinator.event('question');
  const waiting = coordinator.saidso('wait', '--after', seq);
  await world.parked(2);
  const old = world.daemon().pid;
  process.kill(old, 'SIGSTOP');
  const { pid } = await coordinator.saidso('daemon', 'restart');
  expect([pid === old, world.daemon().pid]).toEqual([false, pid]);

  await coordinator.saidso('reply', question.id, '8080');
  expect(await asking).toEqual({ status: 0, stdout: '8080\n', stderr: '' });
  await api.saidso('done');
  expect((await waiting).events).toMatchObject([{ type: 'worker_done' }]);
});

/** Node and saidso as a version manager keeps them: a folder for each version, and links that last. */
function installVersion(world, version) {
  const folder = world.path(`versions/${version}`);
  cpSync(join(ROOT, 'dist'), join(folder, 'dist'), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  mkdirSync(join(folder, 'bin'));
  copyFileSync(process.execPath, join(folder, 'bin/node'));
  // Some builds of Node load libraries from beside it.
  symlinkSync(join(process.execPath, '../../lib'), join(folder, 'lib'));
  for (const [name, target] of [
    ['node', 'bin/node'],
    ['saidso', 'dist/saidso.cjs'],
  ]) {
    rmSync(world.path(`bin/${name}`), { force: true });
    symlinkSync(join(folder, target), world.path(`bin/${name}`));
  }
  return () => rmSync(folder, { recursive: true });
}

test('upgrades-go-unnoticed: workers, hooks and launches outlast the removal of Node and of the installation', async ({
  world,
}) => {
  const remove = installVersion(world, 1);
  const [coordinator, api] = await world.team('api');
  await coordinator.saidso('setup', 'claude');
  const { command } = JSON.parse(readFileSync(world.path('.claude/settings.json'), 'utf8')).hooks.SessionStart[0].hooks[0];
  installVersion(world, 2);
  remove();
  expect((await api.run(shell(command), { input: '{"hook_event_name": "SessionStart"}' })).stdout).toContain('task of api');
  await (await world.start(coordinator, 'docs')).saidso('done');
  await api.saidso('done');
  expect(readFileSync(join(world.home, 'bin/saidso'), 'utf8')).not.toContain('versions/1');
});

test("upgrades-go-unnoticed: a project's shim for another Node stops no report", async ({ world }) => {
  const [coordinator] = await world.team('first');
  mkdirSync(world.path('shims'));
  writeFileSync(world.path('shims/node'), '#!/bin/sh\necho "No version is set" >&2; exit 126\n', { mode: 0o755 });
  const env = { ...world.env, PATH: `${world.path('shims')}:${world.env.PATH}` };
  await coordinator.call('start', { name: 'w', task: 't', background: true, env, command: shell('saidso done shimmed') });
  expect((await coordinator.event('worker_done')).report.summary).toBe('shimmed');
});

test('upgrades-go-unnoticed: a Node that is too old hands the command to the launcher, or says what it needs', async ({
  world,
}) => {
  const preload = world.path('old.cjs');
  writeFileSync(preload, "Object.defineProperty(process.versions, 'node', { value: '18.20.0' });");
  const old = ['node', '--require', preload, join(ROOT, 'dist/saidso.cjs'), 'done', 'from an old Node'];
  const [coordinator] = await world.team();
  expect(await coordinator.run(old)).toMatchObject({ status: 1, stderr: expect.stringContaining('needs Node 20.19') });
  const api = await world.start(coordinator, 'api');
  await api.run(old);
  expect((await coordinator.event('worker_done')).report.summary).toBe('from an old Node');

  const elsewhere = ['env', `SAIDSO_HOME=${world.path('none')}`, ...old.slice(0, -2)];
  for (const home of [['--home', world.home], [`--home=${world.home}`]])
    expect((await api.run([...elsewhere, 'whoami', ...home])).stdout).toContain('You are worker api');
  expect(await api.run([...elsewhere, '--home', world.path('none'), 'hook', 'claude'])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('needs Node 20.19'),
  });
});

test("logs-keep-no-text: nor does the database keep anyone's variables", async ({ world }) => {
  const coordinator = await world.script('coordinator', ['env', 'DOCKER_HOST=tcp://me:hunter2@docker', 'TOKEN=hunter2']);
  world.homes.push(world.path('far'));
  await startScript(coordinator, 'w', 'touch up');
  await appears(world, 'up');
  await coordinator.saidso('link', 'add', 'far', '--', 'saidso', 'relay', '--home', world.path('far'));
  const holders = () =>
    readdirSync(world.home, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes('hunter2'))
      .map(({ parentPath }) => parentPath);
  expect(holders()).toEqual([join(world.home, 'environments')]);
  await coordinator.saidso('link', 'remove', 'far');
  await expect.poll(holders).toEqual([]);
});
