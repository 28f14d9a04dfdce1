import assert from 'node:assert/strict';
import fc from 'fast-check';
import { SaidsoError } from '../../../protocol/errors.ts';
import { checkOnBench } from './bench.ts';
import { PlanModel } from './plan-model.ts';
import { PLAN_STEPS } from './plan-steps.ts';
import { Scene } from './scene.ts';

class PlanScene extends Scene {
  model = new PlanModel();
  /** The launches that have stopped half-way. */
  held = [];
  isHolding = false;
  failures = 0;
  #dispatches = new Set();

  async open() {
    this.kernel.obeysSignals = true;
    this.coordinator = this.kernel.spawn(this.kernel.table[0], 'agent', true);
    this.bench.beforeLaunch = (name) => this.#hold(name);
    await this.steer('run_create', {});
  }

  #hold(name) {
    if (!this.isHolding) return undefined;
    const [{ turn }] = this.bench.rows(`SELECT turn FROM tasks WHERE name = '${name}'`);
    return new Promise((resolve, reject) => {
      this.held.push({ name, turn, resolve, reject: () => reject(new SaidsoError('launch_failed', 'No room.', 'Try again.')) });
    });
  }

  async steer(method, params) {
    const reply = await this.bench.call(this.coordinator, method, params);
    if (reply.result) this.count(method);
    return reply;
  }

  fail(task) {
    const isFinal = this.model.fail(task);
    this.count(isFinal ? 'failed' : 'retried by itself');
    this.failures += Number(isFinal);
    return isFinal;
  }

  /** By default, long enough for every finished worker to be closed. */
  async elapse(spans = [5100, 100, 100, 100]) {
    for (const ms of spans) await this.bench.elapse(ms);
  }

  /** The daemon chooses when to launch. The model only says whether it was allowed to. */
  checkLaunches() {
    const { model } = this;
    const sql =
      'SELECT dispatches.id, attempt, name, pid, createdAt FROM dispatches JOIN workers ON workers.id = workerId ORDER BY 1';
    for (const { id, attempt, name, pid, createdAt } of this.bench.rows(sql).filter(({ id }) => !this.#dispatches.has(id))) {
      const task = model.tasks.get(name);
      assert.equal(model.stateOf(task), 'queued', `${name} is launched only when all before it has succeeded`);
      assert.ok(model.inState('running').length < model.jobs, 'no task is launched past the limit');
      assert.equal(attempt, ++task.attempts, 'each attempt has one dispatch');
      assert.ok(!task.process?.isAlive, 'the attempt before it has ended');
      assert.ok(createdAt >= model.earliestLaunchOf(task), 'no task is launched during a wait');
      const delayMs = model.slow && Math.min(2 * model.slow.delayMs, 60_000);
      if (delayMs) model.slow = { delayMs, until: createdAt + delayMs };
      if (delayMs) this.count('launched slowly');
      Object.assign(task, {
        stage: 'running',
        launchedAt: createdAt,
        metLimit: false,
        dispatch: id,
        process: this.kernel.living.find((each) => each.pid === pid),
      });
      this.#dispatches.add(id);
      this.count('launched');
    }
  }

  checkStates() {
    const { model } = this;
    const rows = this.bench.rows('SELECT name, state, reason FROM tasks');
    const stored = Object.fromEntries(rows.map(({ name, state }) => [name, state]));
    const expected = Object.fromEntries(model.all.map((task) => [task.name, model.stateOf(task)]));
    assert.deepEqual(stored, expected, JSON.stringify({ rows, expected }));
    for (const state of Object.values(stored)) this.count(state);
    assert.deepEqual(
      this.bench.rows('SELECT state, n FROM taskCounts WHERE n != 0 ORDER BY state'),
      this.bench.rows('SELECT state, count(*) AS n FROM tasks GROUP BY state ORDER BY state'),
      'the counts that are kept are those of the tasks',
    );
    // A retry holds its place while the worker of the attempt before is being closed.
    const closing = this.bench.rows(
      "SELECT 1 FROM tasks JOIN workers ON workers.id = workerId WHERE state = 'queued' AND closure IS NOT 'closed'",
    );
    const places = model.jobs - model.inState('running').length - this.held.length - closing.length;
    const due = model.inState('queued').filter((task) => model.earliestLaunchOf(task) <= Date.now());
    const idle = due.length - this.held.length - closing.length;
    const isOneAtATime = model.slow && this.held.length + closing.length > 0;
    assert.ok(places <= 0 || idle <= 0 || isOneAtATime, 'no task waits while it could run');
  }

  async check() {
    await this.bench.settle();
    this.checkLaunches();
    if (this.model.unfinished.length === 0) this.model.slow = undefined;
    this.checkStates();
  }

  /** With a free place, open gates and workers that succeed, every task that can end does. */
  async finish() {
    const { model } = this;
    this.isHolding = false;
    for (const { resolve } of this.held.splice(0)) resolve();
    await this.check();
    await this.steer('run_jobs', { jobs: 5 });
    model.jobs = 5;
    for (let rounds = 0; model.unfinished.length > 0; rounds++) {
      assert.ok(rounds < 4 * model.all.length, 'the plan comes to an end');
      await this.check();
      await PLAN_STEPS[
        model.inState('running').length > 0 ? 'succeed' : model.inState('gated').length > 0 ? 'approve' : 'waitOut'
      ](this);
    }
    await this.check();
    const actions = this.bench.rows('SELECT action FROM journal ORDER BY seq').map(({ action }) => action);
    const times = (...wanted) => actions.filter((action) => wanted.includes(action)).length;
    assert.equal(times('started', 'rebound'), this.#dispatches.size, 'one process is pinned for each attempt');
    assert.equal(times('task_failed'), this.failures, 'each failure for good is announced once');
    assert.ok(actions.lastIndexOf('run_settled') > actions.lastIndexOf('dispatched'), 'the end is announced');
    assert.equal((await this.steer('results', {})).result.remaining, 0);
  }
}

const WEIGHTS = { succeed: 9, retry: 5, fail: 3, exit: 3, release: 3, crash: 1, overrun: 1, sleep: 1, limitRun: 1, waitOut: 1 };
const names = Object.keys(PLAN_STEPS).flatMap((name) => Array(WEIGHTS[name] ?? 2).fill(name));
const stepOf = (...choices) => fc.noBias(fc.tuple(fc.constantFrom(...choices), fc.noBias(fc.nat())));
const sequence = fc.tuple(stepOf('plan'), fc.array(stepOf(...names), { minLength: 1, maxLength: 30, size: 'max' }));

/** Throws at the first difference between the daemon and the model. Returns how often each thing was met. */
export function checkPlanSequences(options) {
  return checkOnBench(sequence, options, async (bench, tally, [first, rest]) => {
    const scene = new PlanScene(bench, tally);
    await scene.open();
    for (const [name, seed] of [first, ...rest]) {
      scene.seed(seed);
      await PLAN_STEPS[name](scene);
      await scene.check();
      scene.count('steps');
    }
    await scene.finish();
    scene.count('sequences');
  });
}
