import { mkdirSync } from 'node:fs';
import { expect } from 'vitest';
import { quote } from '../../../protocol/commands.ts';
import { agentOf, child, context, hook } from '../../support/agents.ts';
import { kill, until } from '../../support/processes.ts';
import { touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

const RESUME = { source: 'resume' };

async function adoptedWithSession(world) {
  const coordinator = await world.inPane('coordinator');
  const api = await world.adopt(coordinator, 'api');
  await hook(api, 'SessionStart', { source: 'startup' });
  return [coordinator, api];
}

async function suspend(world, player) {
  world.tmux('send-keys', '-t', player.pane, 'C-z');
  await until('the shell to be back', () => world.screen(player.pane).includes('Stopped'));
}

test('the same session, resumed in the same pane, is rebound and briefed', async ({ world }) => {
  const [coordinator, api] = await adoptedWithSession(world);
  await kill(api.pid);
  await coordinator.sees(api, 'exited');
  const resumed = await world.atPrompt('resumed', api.pane);
  await hook(resumed, 'PostToolUse');
  await resumed.refused('worker_identity_changed', 'heartbeat');
  expect(await context(resumed, 'SessionStart', RESUME)).toContain('task of api');
  expect(await coordinator.events('rebound')).toMatchObject([{ pid: resumed.pid, dispatch: api.dispatch }]);
  expect(await agentOf(coordinator, 'api')).toMatchObject({ session: 'session-1', sessionVerified: true });
  expect((await resumed.saidso('done')).dispatch.state).toBe('succeeded');
});

test('a resume in a respawned pane is rebound too', async ({ world }) => {
  const [coordinator, api] = await adoptedWithSession(world);
  world.tmux('respawn-pane', '-k', '-t', api.pane, ...world.standIn('resumed'));
  const resumed = await world.player('resumed');
  await hook(resumed, 'SessionStart', RESUME);
  expect(await coordinator.events('rebound')).toMatchObject([{ pid: resumed.pid }]);
});

test.for([
  ['its process, if it names none', 'clone', undefined],
  ['its session', '.', 'clone'],
])('a resumed agent is checked in the directory of %s', async ([, ofProcess, ofSession], { world }) => {
  const [coordinator, api] = await adoptedWithSession(world);
  await api.saidso('done');
  await coordinator.saidso('dispatch', 'api', 'More', '--check', 'test -e green');
  touch(world, 'green');
  mkdirSync(world.path('clone'));
  world.tmux('respawn-pane', '-k', '-c', world.path(ofProcess), '-t', api.pane, ...world.standIn('resumed'));
  const resumed = await world.player('resumed');
  await hook(resumed, 'SessionStart', { ...RESUME, cwd: ofSession && world.path(ofSession) });
  await resumed.refused('check_failed', 'done');
  await resumed.saidso('done', '--outcome', 'failed');
  await world.killDaemon();
  const { dispatch } = await coordinator.saidso('dispatch', 'api', 'Yet more', '--check', 'test -e green');
  await resumed.refused('check_failed', 'done', '--dispatch', dispatch.id);
  touch(world, 'clone/green');
  expect((await resumed.saidso('done', '--dispatch', dispatch.id)).dispatch.state).toBe('succeeded');
});

/** Gives `api` a task whose check passes in the world's directory, and fails in `clone`. */
async function withCheck(world, coordinator, api) {
  await api.saidso('done');
  await coordinator.saidso('dispatch', 'api', 'More', '--check', 'test -e green');
  touch(world, 'green');
  mkdirSync(world.path('clone'));
  return { ...RESUME, cwd: world.path('clone') };
}

async function isCheckedInClone(world, agent) {
  const done = ['done', '--dispatch', (await agent.saidso('brief')).dispatch.id];
  await agent.refused('check_failed', ...done);
  touch(world, 'clone/green');
  expect((await agent.saidso(...done)).dispatch.state).toBe('succeeded');
}

test('the check follows a process that resumes another session, and not a compaction, a clear or a subagent', async ({
  world,
}) => {
  const [coordinator, api] = await adoptedWithSession(world);
  await hook(api, 'SessionStart', { ...(await withCheck(world, coordinator, api)), session_id: 'session-2' });
  await hook(api, 'SessionStart', { source: 'compact', session_id: 'session-2', cwd: world.directory });
  await hook(api, 'SessionStart', { source: 'clear', session_id: 'session-3', cwd: world.directory });
  await hook(api, 'SessionStart', { ...RESUME, agent_id: 'helper', cwd: world.directory });
  await isCheckedInClone(world, api);
});

test('the check follows a session that is resumed after a rebind', async ({ world }) => {
  const [coordinator, api] = await adoptedWithSession(world);
  const inClone = await withCheck(world, coordinator, api);
  const heir = await world.atPrompt('heir');
  await coordinator.saidso('rebind', 'api', '--pid', heir.pid);
  await hook(heir, 'SessionStart', inClone);
  await isCheckedInClone(world, heir);
});

test("the check follows a session that a wrapper's next agent resumes", async ({ world }) => {
  const coordinator = await world.inPane('coordinator');
  const wrapper = await world.adopt(coordinator, 'api');
  const inClone = await withCheck(world, coordinator, wrapper);
  const first = await child(world, wrapper, 'first', { ownSession: false });
  await hook(first, 'SessionStart', { source: 'startup', cwd: world.directory });
  await kill(first.pid);
  const second = await child(world, wrapper, 'second', { ownSession: false });
  await hook(second, 'SessionStart', inClone);
  await isCheckedInClone(world, second);
});

test("the check leaves a resumed session's directory when the wrapper starts a fresh agent", async ({ world }) => {
  const coordinator = await world.inPane('coordinator');
  const wrapper = await world.adopt(coordinator, 'api');
  const { cwd } = await withCheck(world, coordinator, wrapper);
  mkdirSync(world.path('elsewhere'));
  touch(world, 'elsewhere/green');
  const first = await child(world, wrapper, 'first', { ownSession: false });
  await hook(first, 'SessionStart', { ...RESUME, cwd: world.path('elsewhere') });
  await kill(first.pid);
  const second = await child(world, wrapper, 'second', { ownSession: false });
  await hook(second, 'SessionStart', { source: 'startup', session_id: 'session-2', cwd });
  await isCheckedInClone(world, second);
});

test('a process that saidso started is checked where it was started, whatever it resumes', async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.start(coordinator, 'api', '--check', 'test -e green');
  mkdirSync(world.path('clone'));
  touch(world, 'clone/green');
  await hook(api, 'SessionStart', { ...RESUME, cwd: world.path('clone') });
  await api.refused('check_failed', 'done');
});

test('a fork never takes over, and is told once who holds the dispatch and how to get it', async ({ world }) => {
  const [coordinator, api] = await adoptedWithSession(world);
  await suspend(world, api);
  const fork = await world.atPrompt('fork', api.pane);
  const forked = { source: 'fork', session_id: 'session-2' };
  const text = await context(fork, 'SessionStart', forked);
  process.kill(api.pid, 'SIGCONT');
  expect(text).toMatch(new RegExp(`pid ${api.pid}, session session-1, started \\d{4}-.*, pane ${api.pane}\\.`));
  expect(text).not.toContain('task of api');
  for (const name of ['SessionStart', 'PostToolUse', 'Stop']) expect(await hook(fork, name, forked)).toBeUndefined();
  await fork.refused('worker_identity_changed', 'heartbeat');

  expect((await coordinator.run(['sh', '-c', /saidso rebind.*/.exec(text)[0]])).status).toBe(0);
  expect(await context(fork, 'PostToolUse', forked)).toContain('task of api');
  expect(await agentOf(coordinator, 'api')).toMatchObject({ session: 'session-2' });
  await kill(api.pid);
});

test('the id grants nothing in another pane, in the background, to a nested agent or on a command line', async ({ world }) => {
  const [coordinator, api] = await adoptedWithSession(world);
  await kill(api.pid);
  expect(await hook(await world.atPrompt('elsewhere'), 'SessionStart', RESUME)).toBeUndefined();
  world.type(api.pane, `${world.standIn('behind').map(quote).join(' ')} < /dev/null &`);
  await hook(await world.player('behind'), 'SessionStart', RESUME);
  world.type(api.pane, world.standIn('other', '--resume', 'session-1').map(quote).join(' '));
  const other = await world.player('other');
  await hook(other, 'SessionStart', { ...RESUME, session_id: 'session-2' });
  await hook(await child(world, other, 'nested'), 'SessionStart', RESUME);
  expect(await coordinator.events('rebound')).toEqual([]);
});

test('no two live workers hold one session, and a cleared session is followed', async ({ world }) => {
  const [coordinator, api] = await adoptedWithSession(world);
  const docs = await world.adopt(coordinator, 'docs');
  expect(await context(docs, 'SessionStart', RESUME)).toContain('task of docs');
  expect(await agentOf(coordinator, 'docs')).toMatchObject({ session: null });

  await kill(api.pid);
  await coordinator.sees(api, 'exited');
  await hook(docs, 'PostToolUse');
  await hook(await world.atPrompt('resumed', api.pane), 'SessionStart', RESUME);
  expect(await coordinator.events('rebound')).toEqual([]);

  expect(await context(docs, 'SessionStart', { source: 'clear', session_id: 'session-3' })).toContain('task of docs');
  expect(await agentOf(coordinator, 'docs')).toMatchObject({ session: 'session-3' });
});

test('where two workers of a pane could match, neither is rebound', async ({ world }) => {
  const [coordinator, api] = await adoptedWithSession(world);
  await kill(api.pid);
  await coordinator.sees(api, 'exited');
  const docs = await world.atPrompt('docs', api.pane);
  await coordinator.saidso('adopt', 'docs', '--pid', docs.pid);
  await coordinator.saidso('dispatch', 'docs', 'task of docs');
  await hook(docs, 'SessionStart', RESUME);
  await kill(docs.pid);
  await coordinator.event('worker_exited', 2);
  await hook(await world.atPrompt('resumed', api.pane), 'SessionStart', RESUME);
  expect(await coordinator.events('rebound')).toEqual([]);
});
