import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { kill, until } from '../support/processes.ts';
import { needPidNamespace } from '../support/programs.ts';
import { test } from '../support/world.ts';

function written(path) {
  return until(
    path,
    () => existsSync(path) && readFileSync(path, 'utf8').endsWith('\n') && JSON.parse(readFileSync(path, 'utf8')),
  );
}

test.for([['--background'], []])('a worker that reports as its very first act settles (%j)', async (flags, { world }) => {
  const [coordinator] = await world.tmuxTeam();
  for (const name of ['a', 'b', 'c'])
    await coordinator.saidso('start', name, '--task', 't', ...flags, '--', 'saidso', 'done', 'at once');
  await coordinator.event('worker_done', 3);
  expect((await coordinator.events()).map(({ type }) => type)).toEqual(['worker_done', 'worker_done', 'worker_done']);
});

test.for([
  ['a scrubbed environment', ['sh', '-c', 'env -i PATH="$PATH" saidso --home "$SAIDSO_HOME" done; exit $?']],
  ['a session of its own', ['setsid', '--wait', '--fork', 'saidso', 'done']],
  ['a deep chain', ['sh', '-c', `sh -c 'sh -c "saidso done; exit \\$?"; exit $?'; exit $?`]],
])('ancestry holds through %s', async ([, argv], { world }) => {
  const [coordinator, api] = await world.team('api');
  expect((await api.run(argv)).status).toBe(0);
  await coordinator.sees(api, 'succeeded');
});

test('ancestry holds from inside a PID namespace, where no daemon may be started', async ({ world, task, skip }) => {
  const sandbox = needPidNamespace({ task, skip });
  if (process.getuid() !== 0) sandbox.splice(sandbox.indexOf('--map-root-user'), 1, '--map-current-user');
  const [, api] = await world.team('api');
  expect((await api.run([...sandbox, 'saidso', 'heartbeat'])).stdout).toBe('ok\n');
  await world.killDaemon();
  expect(await api.run([...sandbox, 'saidso', 'heartbeat'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('PID namespace'),
  });
  expect(world.daemon().running).toBe(false);
});

test('an orphaned forgery is refused, whoever left it', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  for (const parent of [coordinator, api]) {
    const [go, reply] = [world.path(`${parent.name}.go`), world.path(`${parent.name}.reply`)];
    const orphan = 'until [ -e "$1" ]; do sleep 0.02; done; saidso --json done forged --dispatch "$3" > "$2"';
    await parent.run(['sh', '-c', `(${orphan}) >/dev/null 2>&1 &`, 'sh', go, reply, api.dispatch], { env: api.env });
    writeFileSync(go, '');
    expect((await written(reply)).error.code).toBe('caller_unverified');
  }
  expect((await coordinator.dispatchOf(api)).report).toBeNull();
});

test.for(['all', 'none'])('a socket does not speak for a caller that has exited (SAIDSO_PIDFD=%s)', async (use, { world }) => {
  world.env.SAIDSO_PIDFD = use;
  const [coordinator, api] = await world.team('api');
  const { stdout } = await api.run(['node', join(import.meta.dirname, 'bequeath.mjs'), world.socket]);
  const [whileAlive, afterExit] = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(whileAlive.result.role).toBe('worker');
  expect(afterExit.error.data.code).toBe('caller_unverified');
  expect((await coordinator.dispatchOf(api)).report).toBeNull();
});

test('an open connection loses its role when it is orphaned', async ({ world }) => {
  const [, api] = await world.team('api');
  api.run(['sh', '-c', '"$@" & wait', 'sh', ...world.standIn('helper')]);
  const helper = await world.player('helper');
  const { role, chain } = await helper.call('whoami');
  expect(role).toBe('worker');
  await kill(chain[1].pid);
  await expect(helper.call('heartbeat')).rejects.toMatchObject({ code: 'caller_unverified' });
});

test.for(['all', 'none'])(
  'a reused pid is not the worker, across a restart too (SAIDSO_PIDFD=%s)',
  async (use, { world, task, skip }) => {
    world.env.SAIDSO_PIDFD = use;
    // Everything here lives in a PID namespace, where the next pid can be chosen, and ends with its first process.
    const init = await world.script('init', needPidNamespace({ task, skip }));
    const spawnAs = (pid, name) => {
      const choosePid = ({ pid, argv }) => {
        process.getBuiltinModule('fs').writeFileSync('/proc/sys/kernel/ns_last_pid', String(pid - 1));
        globalThis.child = process
          .getBuiltinModule('child_process')
          .spawn(argv[0], argv.slice(1), { detached: true, stdio: 'ignore' });
      };
      return init.evaluate(choosePid, { pid, argv: world.standIn(name) }).then(() => world.player(name));
    };
    await init.call('run_create', { name: 'reuse', pin: 1 });
    const first = await spawnAs(5000, 'first');
    await init.call('adopt', { name: 'api', pid: first.pid });
    const { dispatch } = await init.call('dispatch', { name: 'api', task: 't' });

    await init.saidso('daemon', 'stop');
    await init.evaluate(() => new Promise((resolve) => globalThis.child.once('exit', resolve).kill('SIGKILL')));
    const second = await spawnAs(5000, 'second');
    expect(second.pid).toBe(first.pid);
    await second.refused('caller_unverified', 'done', '--dispatch', dispatch.id);
    await init.sees({ dispatch: dispatch.id }, 'exited');
    await init.saidso('daemon', 'stop');
  },
);

test("a worker inside a tmux server that the coordinator's pane started is accepted, and its neighbour is not", async ({
  world,
}) => {
  const [coordinator] = await world.tmuxTeam();
  const nested = ['tmux', '-f', '/dev/null', '-S', world.tmuxSocket('nested')];
  const open = async (name) => {
    const { stdout } = await coordinator.run([...nested, 'new-session', '-dP', '-F', '#{pane_id}', ...world.standIn(name)], {
      env: world.env,
    });
    return Object.assign(await world.player(name), { pane: stdout.trim() });
  };
  const [inner, neighbour] = [await open('inner'), await open('neighbour')];
  // Both servers have a %0.
  expect(inner.pane).toBe(coordinator.pane);
  await coordinator.saidso('adopt', 'inner', '--pane', inner.pane, '--tmux-socket', world.tmuxSocket('nested'));
  const { dispatch } = await coordinator.saidso('dispatch', 'inner', 't');
  await neighbour.refused('caller_unverified', 'done', '--dispatch', dispatch.id);
  expect((await inner.saidso('done')).dispatch.state).toBe('succeeded');
});

test('a pane of a tmux server that a worker started is a stranger', async ({ world }) => {
  const [, api] = await world.tmuxTeam('api');
  await api.run(['tmux', '-f', '/dev/null', '-S', world.tmuxSocket('nested'), 'new-session', '-d', ...world.standIn('inner')], {
    env: world.env,
  });
  expect((await (await world.player('inner')).refused('caller_unverified', 'done')).message).toContain('shared host tmux');
});

test('users can add a shared host, with no restart', async ({ world }) => {
  const [, api] = await world.team('api');
  const throughPool = () => api.run(['bash', '-c', 'exec -a pool sh serve saidso heartbeat'], { cwd: world.directory });
  writeFileSync(world.path('serve'), '"$@"; exit $?\n');
  expect((await throughPool()).status).toBe(0);
  writeFileSync(join(world.home, 'shared-hosts'), '\ufeff# ours\r\npool serve\r\n');
  expect(await throughPool()).toMatchObject({ status: 3, stderr: expect.stringContaining('shared host pool serve') });
});

test('a name with brackets and newlines does not confuse the walk', async ({ world }) => {
  const [, api] = await world.team('api');
  await api.evaluate(() => {
    process.title = 'a) R 1 (b\n) ';
  });
  expect((await api.saidso('done')).dispatch.state).toBe('succeeded');
});

test('after a restart every pin is checked again', async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  await world.killDaemon();
  await kill(docs.pid);
  await api.saidso('heartbeat');
  expect(await coordinator.events()).toMatchObject([{ type: 'worker_exited', worker: 'docs' }]);
  await kill(api.pid);
  await coordinator.sees(api, 'exited');
});

test("a worker's own script is no shared host for having the name of one", async ({ world }) => {
  const [, api] = await world.team('api');
  writeFileSync(world.path('screen.cjs'), "process.exit(require('child_process').spawnSync('saidso', ['done']).status)");
  expect((await api.run(['node', 'screen.cjs'])).status).toBe(0);
});
