import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { quote } from '../../../protocol/commands.ts';
import { PROFILES } from '../../../src/profiles/index.ts';
import { withDatabase } from '../../guarantees/support/daemons.ts';
import { gone, kill, until } from '../../support/processes.ts';
import { hasExited, PLACES, panes, startShell, workerNamed } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

/** Crashes the first time, and reports the second. */
const twice = (name) =>
  `[ -e ${name}.ran ] || { touch ${name}.ran; exit 1; }; saidso done "$PWD $COLOUR $(tty -s && echo pane)"; exec sleep 60`;
const summaryOf = async (coordinator, worker) => {
  await coordinator.sees(worker, 'succeeded');
  return (await coordinator.dispatchOf(worker)).report.summary;
};

test.for(Object.entries(PLACES))(
  "in a %s, it keeps its dispatch, directory and place, and gets the caller's variables",
  async ([place, flags], { world }) => {
    const [coordinator] = await world.tmuxTeam();
    mkdirSync(world.path('project'));
    const env = { ...coordinator.env, COLOUR: 'never-stored' };
    const started = await coordinator.saidso(
      'start',
      'w',
      '--task',
      't',
      '--cwd',
      'project',
      ...flags,
      '--',
      'sh',
      '-c',
      twice('w'),
      { env },
    );
    await coordinator.event('worker_exited');
    const { workers } = await coordinator.saidso('restart', 'w', { env: { ...env, COLOUR: 'green' } });
    expect(workers).toMatchObject([{ id: started.worker.id, liveness: 'alive', exit: null, launched: true }]);
    expect(await summaryOf(coordinator, { dispatch: started.dispatch.id })).toBe(
      `${world.path('project')} green ${place === 'window' ? 'pane' : ''}`,
    );
    expect(await coordinator.events('rebound')).toHaveLength(1);
    await until('the dead pane to go', () => !panes(world).includes(started.worker.pane));
    expect(withDatabase(world, (sqlite) => sqlite.serialize().includes('never-stored'))).toBe(false);
    await coordinator.saidso('close', 'w');
  },
);

test('after tmux and the daemon are lost, --all brings back only launched workers that never reported', async ({ world }) => {
  const [coordinator, finished] = await world.tmuxTeam('finished');
  const adopted = await world.adopt(coordinator, 'adopted');
  const lost = await startShell(coordinator, 'lost', twice('lost').replace('exit 1', 'exec sleep 60'));
  await finished.saidso('done');
  await until('its first life', () => coordinator.run(['test', '-e', 'lost.ran']).then(({ status }) => status === 0));
  await world.killDaemon();
  world.tmux('kill-server');
  await Promise.all([coordinator, finished, adopted, lost].map(({ pid }) => gone(pid)));
  // It is in no tmux session, so the old one is made again.
  const morning = await world.script('morning');
  await morning.saidso('run', 'takeover', lost.run);
  expect((await morning.saidso('restart', '--all')).workers.map(({ name }) => name)).toEqual(['lost']);
  expect(await summaryOf(morning, lost)).toContain('pane');
  expect(world.tmux('list-sessions', '-F', '#S')).toBe('coordinator');
});

test('one that cannot be launched fails --all, and does not hold up the rest', async ({ world }) => {
  const [coordinator] = await world.team();
  mkdirSync(world.path('doomed'));
  await startShell(coordinator, 'a', 'exit 1', '--background', '--cwd', 'doomed');
  await startShell(coordinator, 'b', 'exit 1', '--background');
  await coordinator.event('worker_exited', 2);
  rmSync(world.path('doomed'), { recursive: true });
  expect(await coordinator.exits(1, 'restart', '--all')).toMatchObject({
    workers: [{ name: 'b' }],
    failed: ['a'],
    warning: expect.stringContaining('doomed'),
  });
});

test('a live or adopted worker is a conflict, and so is one that release 0.1 launched', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const adopted = await world.adopt(coordinator, 'adopted');
  await coordinator.refused('conflict', 'restart', 'api');
  await api.refused('consumer_fenced', 'restart', 'adopted');
  for (const { pid } of [api, adopted]) await kill(pid);
  expect((await coordinator.refused('conflict', 'restart', 'adopted')).next).toContain('rebind adopted');
  withDatabase(world, (sqlite) => sqlite.exec('DELETE FROM launches'), {});
  expect((await coordinator.refused('conflict', 'restart', 'api')).message).toContain('no stored command');
});

test('restarts at once, and a repeated request, launch it once', async ({ world }) => {
  const [coordinator] = await world.team();
  await startShell(
    coordinator,
    'w',
    'echo life >> lives; [ $(wc -l < lives) = 1 ] || { saidso heartbeat; exec sleep 60; }',
    '--background',
  );
  await hasExited(coordinator, 'w');
  const restart = (requestId) => coordinator.call('restart', { name: 'w', requestId }).catch(({ code }) => code);
  const [first, second] = await Promise.all([restart('a'), restart('b')]);
  expect([second, await restart('a')]).toEqual(['conflict', first]);
  await until('its call', async () => (await coordinator.call('dispatch_show', { dispatch: 'w' })).dispatch.lastCallAt);
  expect(readFileSync(world.path('lives'), 'utf8')).toBe('life\nlife\n');
  await coordinator.saidso('close', 'w', '--force');
});

test('a new life is not asked to stop, and its log says where it began', async ({ world }) => {
  const [coordinator] = await world.team();
  await startShell(coordinator, 'w', 'echo up; exec sleep 60', '--background');
  const text = async () => (await coordinator.saidso('output', 'w')).text;
  await expect.poll(text).toBe('up');
  await coordinator.saidso('stop', 'w');
  expect((await coordinator.saidso('restart', 'w')).workers[0].unread).toBe(0);
  await expect.poll(text).toBe('up\n\n[saidso: restarted]\nup');
  await coordinator.saidso('close', 'w');
});

describe('an agent', () => {
  /** Each launch of `claude` becomes the player life-N, with the arguments that it was given. */
  async function firstLife(world, ...args) {
    const standIn = world.standIn('').slice(0, -1).map(quote);
    const script = `#!/bin/sh\necho >> ${world.path('lives')}\nexec ${standIn[0]} ${standIn[1]} "$@" ${standIn[2]} life-$(wc -l < ${world.path('lives')})\n`;
    writeFileSync(world.path('bin/claude'), script, { mode: 0o755 });
    const [coordinator] = await world.team();
    await coordinator.saidso('start', 'w', '--agent', 'claude', '--background', '--task', 'Paint the shed', '--', ...args);
    return [coordinator, await world.player('life-1')];
  }

  const hook = (agent, fields = {}) =>
    agent.plain('hook', 'claude', {
      input: JSON.stringify({ hook_event_name: 'SessionStart', session_id: 'mine', cwd: agent.cwd, ...fields }),
    });

  async function restarted(world, coordinator, first, ...flags) {
    await kill(first.pid);
    const { stdout } = await coordinator.plain('restart', 'w', ...flags);
    const second = await world.player('life-2');
    return { stdout, second, resumed: second.argv.includes('--resume') && second.argv[second.argv.indexOf('--resume') + 1] };
  }

  test('resumes the session that its hook showed, also through a symlink, and gets its brief', async ({ world }) => {
    const [coordinator, first] = await firstLife(world, '--model', 'opus');
    symlinkSync(world.directory, world.path('alias'));
    writeFileSync(world.path('saved.jsonl'), '{}');
    await hook(first, { cwd: world.path('alias'), transcript_path: world.path('saved.jsonl') });
    const { stdout, second, resumed } = await restarted(world, coordinator, first);
    expect([resumed, second.argv.slice(-2), second.argv.includes('--session-id')]).toEqual(['mine', ['--model', 'opus'], false]);
    expect(stdout).toContain('resumed session mine');
    expect((await hook(second)).stdout).toContain('Paint the shed');
    expect((await workerNamed(coordinator, 'w')).agent).toMatchObject({ session: 'mine', sessionVerified: true });
  });

  test.for([
    ['no hook', async () => {}],
    ['another directory', (first) => hook(first, { cwd: '/' })],
    ['had not saved', (first) => hook(first, { transcript_path: join(first.cwd, 'missing.jsonl') })],
    ['not one that an agent gives', (first) => hook(first, { session_id: '--dangerously-skip-permissions' })],
    ['was asked for', hook, '--fresh'],
  ])('starts fresh, and says why: %s', async ([why, prepare, ...flags], { world }) => {
    const [coordinator, first] = await firstLife(world, '--resume', 'on-the-command-line');
    await prepare(first);
    const { stdout, second, resumed } = await restarted(world, coordinator, first, ...flags);
    expect([resumed, second.argv.includes('on-the-command-line')]).toEqual([false, false]);
    expect(stdout).toMatch(new RegExp(`fresh session: .*${why}`));
    expect((await hook(second, { session_id: 'new' })).stdout).toContain('Paint the shed');
  });

  test('still resumes after a life that ended before its first hook', async ({ world }) => {
    const [coordinator, first] = await firstLife(world);
    await hook(first);
    await kill((await restarted(world, coordinator, first)).second.pid);
    expect((await coordinator.saidso('restart', 'w')).workers).toMatchObject([
      { restart: { resumed: true }, agent: { session: 'mine' } },
    ]);
  });

  test('starts fresh when a live worker has taken its session', async ({ world }) => {
    const [coordinator, first] = await firstLife(world);
    await hook(first);
    await kill(first.pid);
    await hasExited(coordinator, 'w');
    await hook(await world.start(coordinator, 'other'));
    expect((await coordinator.saidso('restart', 'w')).workers[0].restart).toEqual({
      resumed: false,
      reason: 'a live worker holds its session',
    });
  });

  test.for([
    ['claude', '-c --model x --resume=a --session-id b -r --fork-session', '--model x'],
    ['codex', 'resume --last -m x', '-m x'],
    ['codex', 'exec resume abc -c a=b', 'exec -c a=b'],
    ['gemini', '--resume latest -y', '-y'],
  ])("%s loses the user's choice of session, and nothing else: %s", ([agent, given, kept]) => {
    expect(PROFILES[agent].withoutSession(given.split(' ')).join(' ')).toBe(kept);
  });
});
