import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { gone, isRunning, kill, until } from '../support/processes.ts';
import { Repository } from '../support/repository.ts';
import { activityOf, failureOf, historyOf, reachesTemporal, test, untilRetried } from './support.ts';

/** A Temporal worker, a workflow, and its saidso worker, whose first phase has reached the server. */
async function atWork(host, job = {}) {
  const temporal = await host.temporalWorker();
  const workflow = await host.submit('api', job);
  const worker = await host.player('api');
  await reachesTemporal(worker, workflow, 'begun');
  return { temporal, workflow, worker };
}

async function expectOneStart(host, workflow, worker) {
  const result = await workflow.result();
  expect(result.report.summary).toBe('Done');
  expect(host.starts()).toEqual([worker.pid]);
  expect(host.dispatches().map(({ id }) => id)).toEqual([result.dispatch]);
}

/** The Temporal worker that finished the activity, which must have been in a retry. */
async function expectRetriedBy(workflow, temporal) {
  const [{ attempt, identity }] = await historyOf(workflow, 'activityTaskStarted');
  expect([attempt > 1, parseInt(identity, 10)]).toEqual([true, temporal.pid]);
}

function frozen({ pid }) {
  return until(`pid ${pid} to freeze`, () => /\) T [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, 'utf8')));
}

/** It ends with an error, or with a result that Temporal no longer wants. */
function lateAttemptEnds(temporal) {
  return expect.poll(() => temporal.log + temporal.out).toMatch(/Activity failed|Activity not found on completion/);
}

describe('the result', () => {
  test('the starter prints a report that passed its check, or why it failed', async ({ host }) => {
    await host.temporalWorker();
    const job = ['--task', 'Write hello.txt', '--check', 'test -s hello.txt', '--', 'sh', '-c'];
    const failed = await host.starter(...job, 'saidso done "No ink" --outcome failed');
    expect(failed).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('failed: No ink') });
    const { status, stdout } = await host.starter(...job, 'echo hello >hello.txt; saidso done Written');
    expect([status, JSON.parse(stdout).report]).toMatchObject([0, { outcome: 'succeeded', summary: 'Written' }]);
  });

  test('a worker that fixes its work after a failed check succeeds, and is closed', async ({ world, host }) => {
    const { workflow, worker } = await atWork(host, { check: 'test -e fixed' });
    await worker.refused('check_failed', 'done', 'Too soon');
    await reachesTemporal(worker, workflow, 'mending');
    writeFileSync(world.path('fixed'), '');
    await worker.saidso('done', 'Done');
    await expectOneStart(host, workflow, worker);
    await gone(worker.pid);
  });

  test('the last failure of a check fails the activity for good', async ({ host }) => {
    const { workflow, worker } = await atWork(host, { check: 'echo 2 tests failed; exit 1', checkAttempts: 1 });
    // The worker may be closed before it hears the verdict.
    void worker.plain('done', 'All tests pass');
    expect(await failureOf(workflow)).toMatchObject({
      retryState: 'NON_RETRYABLE_FAILURE',
      cause: { type: 'check_failed', nonRetryable: true, message: expect.stringContaining('2 tests failed') },
    });
    expect([host.starts(), isRunning(worker.pid)]).toEqual([[worker.pid], false]);
  });

  test('a worker that dies without a report fails the activity for good', async ({ host }) => {
    const { workflow, worker } = await atWork(host);
    await kill(worker.pid);
    expect((await failureOf(workflow)).cause).toMatchObject({ type: 'exited', nonRetryable: true });
    expect([host.starts(), host.dispatches()]).toMatchObject([[worker.pid], [{ state: 'abandoned' }]]);
  });

  test('a worker that hangs fails the activity at its time limit', async ({ host }) => {
    await host.temporalWorker();
    const failure = await failureOf(await host.submit('api', { command: ['sleep', '600'], timeLimitMs: 500 }));
    expect(failure.cause).toMatchObject({ type: 'limit_reached', nonRetryable: true });
  });

  test("a worktree's change is in the result, and can be reported and merged", async ({ world, host }) => {
    const repo = Repository.create(world);
    await host.temporalWorker();
    const job = ['--task', 'Greet', '--check', 'test -s hello.txt', '--worktree', '--cwd', repo.path];
    const { stdout } = await host.starter(...job, '--', 'sh', '-c', 'echo hello >hello.txt; saidso done');
    const { run, commit } = JSON.parse(stdout);
    expect(repo.git('show', `${commit}:hello.txt`)).toBe('hello');
    const operator = await world.script('operator');
    expect((await operator.plain('report', '--run', run)).stdout).toContain('1 succeeded');
    await operator.saidso('run', 'join', run);
    await operator.saidso('merge', 'worker', { cwd: repo.path });
    expect(repo.read('hello.txt')).toBe('hello\n');
  });

  test('held work fails the activity, and is kept for a person to approve', async ({ world, host }) => {
    const repo = Repository.create(world, { 'test/old.sh': 'false\n' });
    await host.temporalWorker();
    const command = ['sh', '-c', 'rm test/old.sh; saidso done --because "It is obsolete"'];
    const { cause } = await failureOf(await host.submit('api', { command, worktree: true, cwd: repo.path }));
    expect(cause).toMatchObject({ type: 'held', nonRetryable: true, message: 'held: It is obsolete' });
    const operator = await world.script('operator');
    await operator.saidso('run', 'join', cause.details[0].run);
    await operator.saidso('task', 'approve', 'worker');
    await operator.saidso('merge', 'worker', { cwd: repo.path });
    expect(repo.git('ls-files')).toBe('');
  });

  test('a job that cannot start fails the activity for good', async ({ world, host }) => {
    await host.temporalWorker();
    for (const job of [{ command: [world.path('missing')] }, { command: [] }, { task: undefined }, { worktree: true }]) {
      const failure = await failureOf(await host.submit('api', job));
      expect(failure.retryState, failure.cause.message).toBe('NON_RETRYABLE_FAILURE');
    }
    expect(host.starts()).toEqual([]);
  });

  test("the worker's phase reaches Temporal's heartbeat details", async ({ host }) => {
    const { workflow, worker } = await atWork(host);
    await reachesTemporal(worker, workflow, 'testing');
    const [{ id, run }] = host.dispatches();
    expect((await activityOf(workflow)).details).toEqual({ run, dispatch: id, state: 'ready', phase: 'testing' });
  });

  test("neither a stranger's done nor another job's settles it", async ({ world, host }) => {
    const { workflow, worker } = await atWork(host);
    const [{ id }] = host.dispatches();
    await host.submit('sibling');
    await (await world.script('stranger')).refused('caller_unverified', 'done', 'Not mine', '--dispatch', id);
    await (await host.player('sibling')).refused('consumer_fenced', 'done', 'Not mine', '--dispatch', id);
    await reachesTemporal(worker, workflow, 'still at work');
    await worker.saidso('done', 'Done');
    expect(await workflow.result()).toMatchObject({ dispatch: id, report: { summary: 'Done' } });
  });
});

describe('one start, when the activity is retried', () => {
  test('in the same process', async ({ host }) => {
    const { temporal, workflow, worker } = await atWork(host);
    temporal.kill('SIGSTOP');
    await untilRetried(workflow);
    temporal.kill('SIGCONT');
    // The first attempt learns that it has timed out, and must leave the worker alone.
    await expect.poll(() => temporal.log).toContain('The worker runs on');
    await reachesTemporal(worker, workflow, 'retried');
    await worker.saidso('done', 'Done');
    await expectOneStart(host, workflow, worker);
    await expectRetriedBy(workflow, temporal);
  });

  test("in the same process, while the first attempt's start is held up", async ({ host }) => {
    const temporal = await host.temporalWorker({ interrupt: 'hold before start' });
    const workflow = await host.submit('api');
    const worker = await host.player('api');
    await worker.saidso('done', 'Done');
    await host.nameIsFree(worker);
    temporal.kill('SIGHUP');
    await lateAttemptEnds(temporal);
    await expectOneStart(host, workflow, worker);
    await expectRetriedBy(workflow, temporal);
  });

  test.for(['SIGKILL', 'SIGTERM'])('in a new process, after a %s', async (signal, { world, host }) => {
    const { temporal, workflow, worker } = await atWork(host);
    await kill(temporal.pid, signal);
    const next = await host.temporalWorker();
    await reachesTemporal(worker, workflow, 'retried');
    expect(JSON.parse(world.saidso(['run', 'list', '--json']).stdout).runs).toMatchObject([{ owner: { pid: next.pid } }]);
    await worker.saidso('done', 'Done');
    await expectOneStart(host, workflow, worker);
    await expectRetriedBy(workflow, next);
  });

  test.for(['before start', 'after start'])('after a kill just %s, with no heartbeat sent', async (point, { host }) => {
    const temporal = await host.temporalWorker({ interrupt: `SIGKILL ${point}` });
    const workflow = await host.submit('api');
    await gone(temporal.pid);
    await untilRetried(workflow);
    expect((await activityOf(workflow)).details).toBeUndefined();
    expect(host.dispatches()).toHaveLength(point === 'after start' ? 1 : 0);
    const next = await host.temporalWorker();
    const worker = await host.player('api');
    await reachesTemporal(worker, workflow, 'retried');
    await worker.saidso('done', 'Done');
    await expectOneStart(host, workflow, worker);
    await expectRetriedBy(workflow, next);
  });

  test('after the worker has finished and been closed', async ({ host }) => {
    const { temporal, workflow, worker } = await atWork(host);
    await kill(temporal.pid);
    await worker.saidso('done', 'Done');
    await host.nameIsFree(worker);
    const next = await host.temporalWorker();
    await expectOneStart(host, workflow, worker);
    await expectRetriedBy(workflow, next);
  });

  test.for(['run_create', 'start'])('while a process that stalled before %s wakes late', async (method, { host }) => {
    const stalled = await host.temporalWorker({ interrupt: `SIGSTOP before ${method}` });
    const workflow = await host.submit('api');
    await frozen(stalled);
    await host.temporalWorker();
    const worker = await host.player('api');
    await worker.saidso('done', 'Done');
    await workflow.result();
    await host.nameIsFree(worker);
    stalled.kill('SIGCONT');
    await lateAttemptEnds(stalled);
    await expectOneStart(host, workflow, worker);
  });
});

describe('cancelling the workflow', () => {
  test("ends the worker's process, from the activity", async ({ host }) => {
    const { workflow, worker } = await atWork(host);
    await workflow.cancel();
    expect((await failureOf(workflow)).name).toBe('CancelledFailure');
    const [{ state, changedAt }] = host.dispatches();
    expect([state, isRunning(worker.pid)]).toEqual(['stopped', false]);
    const [{ atMs }] = await historyOf(workflow, 'activityTaskCanceled');
    expect(Date.parse(changedAt)).toBeLessThanOrEqual(atMs);
  });

  test('ends it too if no attempt was running', async ({ host }) => {
    const { temporal, workflow, worker } = await atWork(host);
    await kill(temporal.pid);
    await workflow.cancel();
    await host.temporalWorker();
    expect((await failureOf(workflow)).name).toBe('CancelledFailure');
    expect([host.starts(), host.dispatches(), isRunning(worker.pid)]).toMatchObject([
      [worker.pid],
      [{ state: 'stopped' }],
      false,
    ]);
  });
});

describe('the limits that the README names', () => {
  test('another home that polls the same queue starts the job again', async ({ world, host }) => {
    const { temporal, workflow, worker } = await atWork(host);
    await kill(temporal.pid);
    world.homes.push(world.path('other-home'));
    await host.temporalWorker({ home: world.path('other-home') });
    await expect.poll(async () => (await host.player('api')).pid).not.toBe(worker.pid);
    const second = await host.player('api');
    await reachesTemporal(second, workflow, 'begun again');
    expect([host.starts(), isRunning(worker.pid)]).toEqual([[worker.pid, second.pid], true]);
  });

  test('terminating the workflow leaves the worker to an operator', async ({ world, host }) => {
    const { temporal, workflow, worker } = await atWork(host);
    await workflow.terminate();
    await expect.poll(() => temporal.log).toContain('The worker runs on');
    expect(isRunning(worker.pid)).toBe(true);
    const operator = await world.script('operator');
    await operator.saidso('run', 'join', host.dispatches()[0].run);
    await operator.saidso('close', '--all', '--force');
    expect(isRunning(worker.pid)).toBe(false);
  });
});
