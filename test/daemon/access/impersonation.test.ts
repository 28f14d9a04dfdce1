import { describe, expect } from 'vitest';
import { kill } from '../../support/processes.ts';
import { test } from '../../support/world.ts';

const MESSAGES = [
  ['done', 'not mine'],
  ['heartbeat', '--phase', 'forged'],
  ['ask', 'may I?', '--timeout', '0'],
  ['escalate', 'not mine'],
  ['send', '--type', 'decision_gate', '--subject', 'may I?'],
];
const UNTOUCHED = { state: 'starting', report: null, phase: null, questions: [], lastHeartbeatAt: null, lastCallAt: null };

async function refusesEveryMessage(caller, code, ...claim) {
  await Promise.all(MESSAGES.map((message) => caller.refused(code, ...message, ...claim)));
}

describe.for(['all', 'open', 'none'])('with SAIDSO_PIDFD=%s', (use) => {
  test('only the worker settles its dispatch', async ({ world }) => {
    world.env.SAIDSO_PIDFD = use;
    const [coordinator, api, docs] = await world.tmuxTeam('api', 'docs');
    const stranger = await world.inPane('stranger');
    if (use !== 'all') expect(world.daemon().identity).toBe('pid and start ticks');

    await refusesEveryMessage(coordinator, 'consumer_fenced', '--from', 'api');
    await coordinator.refused('consumer_fenced', 'done', '--dispatch', api.dispatch, { env: api.env });
    await refusesEveryMessage(docs, 'consumer_fenced', '--dispatch', api.dispatch);
    await refusesEveryMessage(stranger, 'caller_unverified', '--dispatch', api.dispatch, { env: api.env });
    expect(await coordinator.dispatchOf(api)).toMatchObject({ ...UNTOUCHED, refusals: { length: 16 } });
    expect(await coordinator.dispatchOf(docs)).toMatchObject(UNTOUCHED);

    await api.saidso('done', 'mine', { env: world.env });
    expect(await coordinator.dispatchOf(api)).toMatchObject({
      state: 'succeeded',
      settledBy: 'worker',
      report: { summary: 'mine' },
    });
    await kill(docs.pid);
    expect(await coordinator.event('worker_exited')).toMatchObject({ dispatch: docs.dispatch, state: 'exited' });
  });
});

test('a refusal is audited with the real caller, and keeps the text of a report only', async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  const { message } = await docs.refused('consumer_fenced', 'done', 'wrong payload', '--from', 'api');
  await docs.refused('consumer_fenced', 'escalate', 'secret', '--from', 'api');

  const caller = { role: 'worker', worker: 'docs', under: docs.pid };
  expect(message).toContain(`You are worker docs (stand-in, pid ${docs.pid})`);
  expect((await coordinator.dispatchOf(api)).refusals).toMatchObject([
    { code: 'consumer_fenced', method: 'worker_done', text: 'wrong payload', caller },
    { code: 'consumer_fenced', method: 'escalation', text: null, caller },
  ]);
  const { entries } = await coordinator.saidso('log');
  expect(entries.filter(({ action }) => action === 'refused')).toMatchObject([{ actor: caller }, { actor: caller }]);
  expect(await coordinator.events()).toEqual([]);
});

test('a refused report raises one event for each text', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const stranger = await world.script('stranger');
  for (const text of ['one', 'one', 'two']) await stranger.refused('caller_unverified', 'done', text, '--dispatch', api.dispatch);
  expect((await coordinator.events('report_refused')).map(({ refusal }) => refusal.text)).toEqual(['one', 'two']);
});

test('a restarted agent is an intruder, and is given a rebind command that works', async ({ world }) => {
  const [coordinator] = await world.tmuxTeam();
  const api = await world.adopt(coordinator, 'api');
  await kill(api.pid);
  const successor = await world.atPrompt('successor', api.pane);
  await refusesEveryMessage(successor, 'worker_identity_changed');
  await successor.refused('consumer_fenced', 'run', 'create', 'mine');

  const { next } = await successor.refused('worker_identity_changed', 'brief');
  await coordinator.saidso(...next.slice(next.indexOf('rebind')).split(' '));
  expect((await successor.saidso('done')).dispatch).toMatchObject({ id: api.dispatch, state: 'succeeded' });
});

test('a respawned pane holds an intruder', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  world.tmux('respawn-pane', '-k', '-t', api.pane, ...world.standIn('respawned'));
  const respawned = await world.player('respawned');
  expect(await respawned.saidso('whoami')).toMatchObject({ role: 'intruder', worker: 'api' });
  await respawned.refused('worker_identity_changed', 'done');
  await coordinator.sees(api, 'exited');
});

test('whoami shows the chain, and marks the process that decided', async ({ world }) => {
  const [, api] = await world.tmuxTeam('api');
  const { stdout } = await api.run(['sh', '-c', 'saidso whoami; true']);
  expect(stdout.replace(/ *\d+ {2}/g, 'N ')).toBe(
    `You are worker api (stand-in, pid ${api.pid}). Run: run-1.\nN saidso\nN sh\nN stand-in  <- decided: worker\nN tmux  (shared host)\n`,
  );
});

test('a --from that names nobody only adds a warning', async ({ world }) => {
  const [, api] = await world.team('api');
  const { status, stderr } = await api.plain('done', '--from', 'term_17');
  expect([status, stderr]).toEqual([0, expect.stringMatching(/^warning: No worker is named term_17/)]);
});

test('a mistyped dispatch id names the real one, and the report is kept there', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  expect((await api.refused('not_found', 'done', 'my work', '--dispatch', 'ZZZ')).message).toContain(api.dispatch);
  expect(await coordinator.event('report_refused')).toMatchObject({ dispatch: api.dispatch, refusal: { text: 'my work' } });
  await api.saidso('done', 'my work', '--dispatch', ` ${api.dispatch.toLowerCase()} `);
});
