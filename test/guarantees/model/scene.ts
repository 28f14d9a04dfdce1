import assert from 'node:assert/strict';
import { above, isActive, lineOf, Model } from './model.ts';

export const NAMES = ['api', 'docs', 'ui'];

/** One sequence: the daemon and the model side by side, and the dice that fill in each step. */
export class Scene {
  model = new Model();
  /** Earlier calls, to be sent again. */
  history = [];
  /** First results, by request id and party. */
  receipts = new Map();
  #dice = 0;
  #serial = 0;

  constructor(bench, tally) {
    this.bench = bench;
    this.kernel = bench.kernel;
    this.tally = tally;
  }

  seed(dice) {
    this.#dice = dice;
  }

  pick(choices) {
    this.#dice = (Math.imul(this.#dice, 1_664_525) + 1_013_904_223) >>> 0;
    return choices[Math.floor((this.#dice / 2 ** 32) * choices.length)];
  }

  oneIn(count) {
    return this.pick(Array.from({ length: count }, (_, at) => at === 0));
  }

  unique(prefix) {
    return `${prefix}-${this.#serial++}`;
  }

  count(what) {
    this.tally[what] = (this.tally[what] ?? 0) + 1;
  }

  /** Usually this process or a descendant; now and then anyone at all, living or dead. */
  near(process) {
    const below = this.kernel.living.filter((each) => lineOf(each).includes(process));
    return this.pick(below.length === 0 || this.oneIn(5) ? this.kernel.table : below);
  }

  /** A new agent: the root of a pane, or a job of that pane's shell. */
  newAgent() {
    const host = this.kernel.table[0];
    return this.oneIn(3)
      ? this.kernel.spawn(host, 'agent', true)
      : this.kernel.spawn(this.kernel.spawn(host, 'shell', true), 'agent');
  }

  /** Past the start timeout and the grace of a stop. */
  async elapse() {
    await this.bench.elapse(125_000);
    this.checkSignals();
    this.model.move(this.model.dispatches, { starting: 'start_unknown', stopping: 'stop_unknown' });
  }

  /** The same request id gives the same party its first result, and anyone else a fresh decision. */
  async once(caller, method, params, decide) {
    const { party } = this.model.who(caller);
    const key = `${params.requestId} ${party?.serial}`;
    this.history.push({ caller, again: (other) => this.once(other, method, params, decide) });
    if (this.receipts.has(key)) {
      this.count('replayed');
      const [again, first] = [await this.bench.call(caller, method, params), this.receipts.get(key)];
      if (!first.claim) return assert.deepEqual(again, first, 'a replay gives the first result');
      // It is told what has become of its claim, and makes no new one.
      const { dispatch, nth } = first.claim;
      const isLatest = dispatch?.check.claims.length === nth;
      if (again.code === 'check_failed' && isLatest && this.model.who(caller).worker === dispatch.worker)
        this.model.show(dispatch);
      if (again.result) assert.ok(isLatest && (again.result.checking ? dispatch.check.claim : dispatch.check.hasPassed));
      return this.count('claim replayed');
    }
    const reply = await decide(caller);
    const dispatch = reply.result?.checking && this.model.dispatches.find(({ id }) => id === reply.result.dispatch.id);
    if (party && reply.result)
      this.receipts.set(key, dispatch ? { claim: { dispatch, nth: dispatch.check.claims.length } } : reply);
  }

  /** A verb of a run: it must be fenced for all but the run's coordinator and operators, and for those never. */
  async coordinate(caller, run, method, params, isPossible) {
    const isOwner = this.model.who(caller).runs.includes(run);
    const reply = await this.bench.call(caller, method, { run: run.id, ...params });
    const isDone = reply.result !== undefined || (method === 'stop' && reply.code === 'cancelled');
    if (!isOwner) assert.equal(reply.code, 'consumer_fenced', `${method} by another than the coordinator`);
    else if (isPossible !== undefined) assert.equal(isDone, isPossible, `${method} gave ${reply.code ?? 'a result'}`);
    if (isDone) this.count(method);
    return { ...reply, isDone };
  }

  checkDispatches() {
    const stored = this.bench.rows(
      "SELECT id || ' ' || state || ' ' || (settledBy IS 'worker') AS line FROM dispatches ORDER BY id",
    );
    const expected = this.model.dispatches.map(({ id, state, settledBy }) => `${id} ${state} ${Number(settledBy === 'worker')}`);
    assert.deepEqual(
      stored.map(({ line }) => line),
      expected.sort(),
    );
  }

  /** The terms of a new task: every other one has a check. */
  terms() {
    return this.oneIn(2) ? { check: this.unique('check'), checkAttempts: this.pick([1, 2]), env: {} } : {};
  }

  checkClaims() {
    const checked = this.model.dispatches.filter(({ check }) => check);
    for (const dispatch of checked) {
      const { id, check, state, settledBy } = dispatch;
      if (!isActive(dispatch)) check.claim = undefined;
      if (state === 'succeeded' && settledBy === 'worker') assert.ok(check.hasPassed, 'no success without a passed check');
      const kept = this.bench.rows(
        `SELECT summary, state = 'open' AS isOpen, state = 'passed' OR id IN (SELECT id FROM refusals) AS isKept FROM submissions WHERE dispatchId = '${id}' ORDER BY rowid`,
      );
      assert.deepEqual(
        kept.map(({ summary }) => summary),
        check.claims,
        'each claim is stored once',
      );
      assert.deepEqual(
        kept.filter(({ isKept }) => !isKept),
        check.claim ? [{ summary: check.claim, isOpen: 1, isKept: 0 }] : [],
        'a claim waits, passes or is kept as a refusal',
      );
    }
    assert.equal(
      this.bench.checks.size,
      Math.min(4, checked.filter(({ check }) => check.claim).length),
      'a check runs only while its claim waits',
    );
  }

  /** The orphans of a launched worker could otherwise be inherited by another worker, and settle that one's task. */
  checkTrees() {
    const pinned = this.model.workers.filter(({ process }) => process?.isAlive);
    for (const { process } of pinned.filter(({ launched }) => launched)) {
      assert.ok(!pinned.some((other) => above(process).includes(other.process)), "no launched worker is in another's tree");
    }
  }

  checkSignals() {
    for (const process of this.kernel.signalled) {
      assert.notEqual(process.kind, 'host', 'a shared host is never signalled');
      assert.ok(process.wasStopped || process.wasBelowLaunched, 'only the tree of a stopped worker is signalled');
      this.count('signalled');
    }
    this.kernel.signalled.clear();
  }

  checkEvents() {
    const { dispatches } = this.model;
    const events = this.bench.rows('SELECT runId, action, dispatchId FROM journal WHERE isEvent AND dispatchId IS NOT NULL');
    for (const { runId, dispatchId } of events) {
      assert.equal(runId, dispatches.find(({ id }) => id === dispatchId).worker.run.id, "an event is in its dispatch's run");
    }
    assert.deepEqual(
      events
        .filter(({ action }) => action === 'worker_done')
        .map(({ dispatchId }) => dispatchId)
        .sort(),
      dispatches
        .filter(({ settledBy }) => settledBy === 'worker')
        .map(({ id }) => id)
        .sort(),
      'one worker_done for each dispatch that its worker settled',
    );
  }
}
