// One set of behaviours, for a worker on this host and for one behind a link.
import { describe, expect } from 'vitest';
import { linkedOverSsh } from '../../support/hosts.ts';
import { isRunning, kill } from '../../support/processes.ts';
import { test as base } from '../../support/world.ts';

const ignoreSigterm = () => void process.on('SIGTERM', () => {});

describe.for(['local', 'over ssh'])('%s', (where) => {
  const test = base.extend({
    async fleet({ world }, use) {
      const { coordinator, far } =
        where === 'local' ? { coordinator: await world.script('coordinator') } : await linkedOverSsh(world);
      const host = far ? ['--host', far.name] : [];
      const start = async (name, ...flags) => {
        const worker = await world.start(coordinator, name, ...host, ...flags);
        await arrives(worker);
        return worker;
      };
      const arrives = (worker, state = /./) =>
        expect.poll(async () => (await worker.dispatchOf(worker).catch(() => ({ state: '' }))).state).toMatch(state);
      const adopt = async (name) => {
        const pane = world.shell('-e', `SAIDSO_HOME=${far?.home ?? world.home}`);
        const worker = await world.atPrompt(name, pane);
        await coordinator.saidso('adopt', name, '--pid', worker.pid, ...host);
        worker.dispatch = (await coordinator.saidso('dispatch', name, `task of ${name}`)).dispatch.id;
        await arrives(worker);
        return worker;
      };
      await use({ coordinator, start, adopt, arrives, host, hostName: far?.name ?? null, workerHome: far?.home ?? world.home });
    },
  });

  test('a report settles, with its files and the digest of its task', async ({ fleet: { coordinator, start, hostName } }) => {
    const api = await start('api');
    const { dispatch } = await api.saidso('brief');
    await coordinator.sees(api, 'ready');
    expect(await api.saidso('done', 'red', '--outcome', 'failed', '--file', 'a', '--file', 'b')).toMatchObject({
      duplicate: false,
    });
    const report = { outcome: 'failed', summary: 'red', files: ['a', 'b'] };
    expect((await coordinator.saidso('wait')).events).toMatchObject([
      { type: 'worker_done', worker: 'api', report, taskDigest: dispatch.taskDigest },
    ]);
    expect(await coordinator.dispatchOf(api)).toMatchObject({ state: 'failed', settledBy: 'worker', run: dispatch.run });
    expect((await coordinator.saidso('status')).workers).toMatchObject([{ host: hostName, pid: api.pid, liveness: 'alive' }]);
  });

  test('heartbeats are state, and wake nobody', async ({ fleet: { coordinator, start } }) => {
    const api = await start('api');
    for (const phase of ['one', 'two', undefined]) await api.call('heartbeat', { phase });
    await expect
      .poll(() => coordinator.dispatchOf(api))
      .toMatchObject({ state: 'ready', phase: 'two', lastHeartbeatAt: expect.any(String) });
    await coordinator.exits(4, 'wait', '--timeout', '0');
  });

  test('siblings and the coordinator are fenced, and the coordinator sees it', async ({
    fleet: { coordinator, start, hostName },
  }) => {
    const [api, docs] = [await start('api'), await start('docs')];
    await docs.refused('consumer_fenced', 'done', 'forged', '--from', 'api');
    await expect
      .poll(async () => (await coordinator.dispatchOf(api)).refusals)
      .toMatchObject([{ text: 'forged', caller: { worker: 'docs', host: hostName } }]);
    await coordinator.refused('consumer_fenced', 'done', '--dispatch', api.dispatch);
    expect((await coordinator.saidso('status')).dispatches.map(({ state }) => state)).toEqual(['starting', 'starting']);
  });

  test('a subagent reports early and the real result follows: both are kept', async ({ fleet: { coordinator, start } }) => {
    const api = await start('api');
    await api.saidso('done', 'early');
    for (const text of ['real', 'real', 'early', '']) expect((await api.saidso('done', text)).duplicate).toBe(true);
    await api.refused('dispatch_inactive', 'done', 'no', '--outcome', 'failed');
    await coordinator.event('report_refused');
    expect((await coordinator.events()).map(({ type, report }) => [type, report?.summary])).toEqual([
      ['worker_done', 'early'],
      ['report_amended', 'real'],
      ['report_refused', undefined],
    ]);
    expect(await coordinator.dispatchOf(api)).toMatchObject({ report: { summary: 'early' }, amendments: [{ summary: 'real' }] });
  });

  test('a question outlives its timeout, and an answer given between two tries is heard', async ({
    fleet: { coordinator, start },
  }) => {
    const api = await start('api');
    const { question } = await api.exits(4, 'ask', 'port?', '--options', '80, 8080', '--timeout', '0');
    expect((await api.exits(4, 'ask', 'port?', '--timeout', '0')).question.id).toBe(question.id);
    expect((await coordinator.saidso('wait')).events).toMatchObject([{ question: { id: question.id, options: ['80', '8080'] } }]);
    expect((await coordinator.plain('wait', '--timeout', '0')).stdout).toContain(`next: saidso reply ${question.id}`);
    expect((await coordinator.saidso('tell', 'api', '8080')).warning).toContain(`blocked on question ${question.id}`);

    for (const _ of [1, 2]) await coordinator.saidso('reply', question.id, '8080');
    await coordinator.refused('conflict', 'reply', question.id, '80');
    expect((await api.saidso('ask', 'port?')).question).toMatchObject({ id: question.id, answer: '8080' });
    expect((await api.exits(4, 'ask', 'port?', '--timeout', '0')).question.id).not.toBe(question.id);
  });

  test('heartbeats announce mail, and a report made with mail unread is flagged', async ({ fleet: { coordinator, start } }) => {
    const [api, docs] = [await start('api'), await start('docs')];
    expect((await coordinator.refused('not_found', 'tell', 'apy', 'x')).message).toContain('Did you mean api?');
    await coordinator.saidso('tell', '--all', 'use 8080');
    for (const worker of [api, docs]) await expect.poll(async () => (await worker.call('heartbeat')).unread).toBe(1);
    expect((await api.saidso('inbox')).messages).toMatchObject([{ text: 'use 8080' }]);
    expect((await api.saidso('inbox')).messages).toEqual([]);
    for (const worker of [api, docs]) await worker.saidso('done');
    await coordinator.event('worker_done', 2);
    expect(await coordinator.events()).toMatchObject([
      { worker: 'api', unread: 0 },
      { worker: 'docs', unread: 1 },
    ]);
    await coordinator.refused('consumer_fenced', 'inbox');
  });

  test('a stop in flight refuses, and ends in SIGKILL', async ({ fleet: { coordinator, start, arrives } }) => {
    const [api, docs] = [await start('api'), await start('docs')];
    for (const worker of [api, docs]) await worker.evaluate(ignoreSigterm);
    expect((await coordinator.saidso('stop', 'docs', '--grace', '100ms')).dispatch.state).toBe('stopped');
    expect(isRunning(docs.pid)).toBe(false);

    const stopping = coordinator.saidso('stop', 'api', '--grace', '10m');
    await arrives(api, /stopping/);
    await api.refused('dispatch_inactive', 'done', 'too late');
    expect((await api.saidso('inbox')).messages).toMatchObject([{ text: expect.stringContaining('asks you to stop') }]);
    await kill(api.pid);
    expect((await stopping).dispatch).toMatchObject({ state: 'stopped', report: null, refusals: [{ text: 'too late' }] });
  });

  test('a stop that is abandoned does not kill the worker at its next task', async ({
    fleet: { coordinator, start, arrives },
  }) => {
    const [api, clock] = [await start('api'), await start('clock')];
    for (const worker of [api, clock]) await worker.evaluate(ignoreSigterm);
    const stopping = coordinator.call('stop', { dispatch: 'api', graceMs: 3000 });
    await arrives(api, /stopping/);
    await coordinator.call('abandon', { dispatch: 'api' });
    const { dispatch } = await coordinator.call('dispatch', { name: 'api', task: 'next' });
    expect((await stopping).dispatch.state).toBe('abandoned');
    // A later stop with the same grace shows that the first one's has run out.
    await coordinator.call('stop', { dispatch: 'clock', graceMs: 3000 });
    await api.saidso('done', '--dispatch', dispatch.id);
  });

  test('a report from a worker with no task is kept for the coordinator', async ({ fleet: { coordinator, host } }) => {
    await coordinator.saidso('start', 'idle', '--background', ...host, '--', 'saidso', 'done', 'unasked');
    await expect
      .poll(async () => (await coordinator.call('status', { all: true })).unattributed)
      .toMatchObject([{ text: 'unasked' }]);
  });

  test("rebind --pane means the worker's own pane, in whichever server", async ({
    world,
    fleet: { coordinator, adopt, workerHome },
  }) => {
    const api = await adopt('api');
    await kill(api.pid);
    const heir = await world.atPrompt('heir', api.pane);
    expect((await coordinator.saidso('rebind', 'api', '--pane', api.pane)).worker.pid).toBe(heir.pid);
    await heir.saidso('done', '--home', workerHome);
  });

  test('a restart turns a stop in flight into stop_unknown, and a report then settles', async ({ world, fleet }) => {
    const api = await fleet.start('api');
    await api.evaluate(ignoreSigterm);
    const stopping = fleet.coordinator.saidso('stop', 'api', '--grace', '10m');
    await fleet.arrives(api, /stopping/);
    await world.killDaemon(fleet.workerHome);
    expect((await stopping).dispatch.state).toBe('stop_unknown');
    await api.saidso('done');
    await fleet.coordinator.sees(api, 'succeeded');
  });

  test('an adopted worker is never signalled: it may report, or exit', async ({ fleet: { coordinator, adopt, arrives } }) => {
    const [api, docs] = [await adopt('api'), await adopt('docs')];
    for (const worker of [api, docs]) {
      expect((await coordinator.saidso('stop', worker.name)).dispatch.state).toBe('stop_unknown');
      await arrives(worker, /stop_unknown/);
    }
    await api.saidso('done');
    await coordinator.sees(api, 'succeeded');
    await kill(docs.pid);
    expect(await coordinator.event('worker_exited')).toMatchObject({ worker: 'docs', state: 'stopped' });
  });

  test('timers raise events and end nothing', async ({ fleet: { coordinator, start } }) => {
    const api = await start('api', '--start-timeout', '1ms', '--silent-after', '100ms');
    await coordinator.event('start_unknown');
    await api.call('heartbeat');
    await coordinator.event('silent');
    await expect.poll(() => coordinator.dispatchOf(api)).toMatchObject({ state: 'ready', silent: true });
    await api.call('heartbeat');
    await coordinator.event('silent', 2);

    // With a question open it is not silent. The start timeout of another worker shows that the timer has run.
    await api.call('decision_gate', { question: 'well?' });
    await start('docs', '--start-timeout', '1s');
    await coordinator.event('start_unknown', 2);
    await api.saidso('done');
    await coordinator.event('worker_done');
    expect((await coordinator.events()).map(({ type }) => type)).toEqual([
      'start_unknown',
      'silent',
      'silent',
      'question',
      'start_unknown',
      'worker_done',
    ]);
  });

  test('abandon ends a waiting ask, and the worker takes the next task', async ({ fleet: { coordinator, start } }) => {
    const api = await start('api');
    const asking = api.refused('dispatch_inactive', 'ask', 'anyone?');
    const { question } = await coordinator.event('question');
    expect((await coordinator.saidso('abandon', 'api', '--reason', 'moot')).dispatch).toMatchObject({
      report: null,
      reason: 'moot',
    });
    await asking;
    await coordinator.refused('dispatch_inactive', 'reply', question.id, 'late');

    const briefing = api.saidso('brief', '--wait');
    const { dispatch } = await coordinator.saidso('dispatch', 'api', 'next');
    expect((await briefing).dispatch.id).toBe(dispatch.id);
    await api.refused('dispatch_mismatch', 'done', 'which?');
    await api.saidso('done', '--dispatch', dispatch.id);
    expect((await coordinator.event('worker_done')).dispatch).toBe(dispatch.id);
  });

  test('retry moves a task to a live worker, and refuses after three failures unless forced', async ({
    fleet: { coordinator, start },
  }) => {
    const [api, spare] = [await start('api'), await start('spare')];
    await coordinator.refused('conflict', 'retry', 'api');
    await kill(api.pid);
    await coordinator.sees(api, 'exited');
    await coordinator.refused('conflict', 'tell', 'api', 'hello?');
    await coordinator.refused('conflict', 'retry', 'api', '--worker', 'spare');
    expect((await coordinator.dispatchOf(api)).state).toBe('exited');

    await coordinator.saidso('abandon', 'spare');
    for (const attempt of [2, 3]) {
      const { dispatch } = await coordinator.saidso('retry', api.dispatch, '--worker', 'spare');
      expect(dispatch).toMatchObject({ task: 'task of api', attempt });
      await expect.poll(() => spare.call('worker_done', { outcome: 'failed', dispatch: dispatch.id })).toBeTruthy();
      await coordinator.sees({ dispatch: dispatch.id }, 'failed');
    }
    expect((await coordinator.dispatchOf(api)).state).toBe('abandoned');
    expect((await coordinator.refused('conflict', 'retry', 'spare')).message).toContain('failed 3 times');
    expect((await coordinator.saidso('retry', 'spare', '--force')).dispatch.attempt).toBe(4);
  });

  test('after a rebind the old process is refused, and its exit touches nothing', async ({
    world,
    fleet: { coordinator, start },
  }) => {
    const old = await start('api');
    const asking = old.refused('worker_identity_changed', 'ask', 'still me?');
    await coordinator.event('question');
    const heir = await world.atPrompt('heir');
    expect((await coordinator.saidso('rebind', 'api', '--pid', heir.pid)).worker).toMatchObject({
      pid: heir.pid,
      pane: heir.pane,
    });
    await asking;
    await kill(old.pid);
    await heir.saidso('done', '--home', old.env.SAIDSO_HOME);
    await coordinator.event('worker_done');
    expect((await coordinator.events()).map(({ type }) => type)).toEqual(['question', 'rebound', 'worker_done']);
  });

  test("what the coordinator accepts is never shown as the worker's report", async ({
    world,
    fleet: { coordinator, start, arrives, workerHome },
  }) => {
    const api = await start('api');
    await (await world.script('helper')).refused(
      'caller_unverified',
      'done',
      'real work',
      '--dispatch',
      api.dispatch,
      '--home',
      workerHome,
    );
    const { refusal } = await coordinator.event('report_refused');
    expect((await coordinator.saidso('accept', refusal.id)).dispatch).toMatchObject({
      settledBy: 'coordinator',
      report: { summary: 'real work' },
    });
    await arrives(api, /succeeded/);
    await api.refused('dispatch_inactive', 'done', 'my own');
    expect(await coordinator.events('worker_done')).toEqual([]);
    expect((await coordinator.plain('show', 'api')).stdout).toContain('accepted by the coordinator');
    expect((await coordinator.plain('status')).stdout).toContain('by coordinator');
  });

  test('a worker in a named tmux session is typed to only when asked', async ({ world, fleet: { coordinator, host } }) => {
    const session = ['--tmux-session', 'fleet', '--tmux-socket', world.tmuxSocket()];
    world.need('tmux');
    const { worker } = await coordinator.saidso('start', 'api', ...host, ...session, '--', ...world.standIn('api'));
    const api = await world.player('api');
    expect(world.tmux('display', '-p', '-t', worker.pane, '#{session_name}')).toBe('fleet');
    await coordinator.saidso('dispatch', 'api', 'quiet');
    await coordinator.saidso('abandon', 'api');
    const { dispatch } = await coordinator.saidso('dispatch', 'api', 'secret task', '--inject');
    await expect
      .poll(() => api.typed())
      .toBe(`You have a new task. Read it with: saidso brief --dispatch ${dispatch.id} --home ${api.env.SAIDSO_HOME}\n`);
    expect((await coordinator.saidso('show', 'api')).dispatch.state).toBe('starting');
  });
});
