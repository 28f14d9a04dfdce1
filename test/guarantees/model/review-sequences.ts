// Random steps on a plan whose tasks are reviewed, and perhaps land.
import './simulated-git.ts';
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { checkOnBench } from './bench.ts';
import { ReviewModel } from './review-model.ts';
import { Scene } from './scene.ts';

// Only now, because the bench replaces some of what these import.
const { requireMergeable } = await import('../../../src/daemon/landing/merging.ts');
const { recordLanded, recordSetback } = await import('../../../src/daemon/landing/outcomes.ts');

const ENV = { HOME: '/nonexistent', PATH: '/nonexistent' };

class ReviewScene extends Scene {
  model = new ReviewModel();
  #seen = new Set();

  async open(lands) {
    this.kernel.obeysSignals = true;
    this.coordinator = this.kernel.spawn(this.kernel.table[0], 'agent', true);
    this.model.lands = lands;
    await this.steer('run_set', { land: lands ? 'night' : undefined, env: ENV });
  }

  steer(method, params) {
    return this.bench.call(this.coordinator, method, params);
  }

  async elapse(spans = [5100, 100, 100, 100]) {
    for (const ms of spans) await this.bench.elapse(ms);
  }

  at(stage) {
    return this.model.all.filter((task) => task.stage === stage);
  }

  /** The tasks whose reviewer is at work. */
  get reviewed() {
    return this.at('in review').filter(({ reviewer }) => reviewer);
  }

  get queued() {
    return this.bench.rows(
      "SELECT landings.*, name FROM landings JOIN tasks ON tasks.id = taskId WHERE landings.state = 'queued'",
    );
  }

  checkLaunches() {
    const { model } = this;
    const sql = `SELECT dispatches.id, name, pid, launch ->> '$.subject.commit' AS subject
      FROM dispatches JOIN workers ON workers.id = dispatches.workerId JOIN launches USING (workerId) ORDER BY 1`;
    for (const { id, name, pid, subject } of this.bench.rows(sql).filter(({ id }) => !this.#seen.has(id))) {
      const [task, process] = [model.tasks.get(name.replace('.review', '')), this.kernel.living.find((each) => each.pid === pid)];
      this.#seen.add(id);
      if (subject) {
        assert.ok(task.stage === 'in review' && !task.reviewer, 'work has one reviewer, while it is in review');
        const [{ candidate }] = this.bench.rows(
          `SELECT totals ->> '$.commit' AS candidate FROM snapshots WHERE dispatchId = '${task.dispatch}'`,
        );
        assert.equal(subject, candidate, 'a reviewer reads the newest candidate');
        task.reviewer = { process, dispatch: id };
      } else {
        assert.equal(model.stateOf(task), 'queued', `${name} is launched only when all before it is approved`);
        assert.ok(model.inState('running').length < model.jobs, 'work in review keeps its place');
        Object.assign(task, { stage: 'running', dispatch: id, process });
      }
    }
  }

  async check() {
    const { model, bench } = this;
    await bench.settle();
    this.checkLaunches();
    const { tasks } = (await this.steer('task_list', {})).result;
    assert.deepEqual(
      tasks.map(({ state, held, reviews }) => [state, held !== null, reviews.map(({ verdict }) => verdict)]),
      model.all.map((task) => [model.stateOf(task), task.isHeld === true, task.verdicts]),
      JSON.stringify({ tasks, expected: model.all.map((task) => model.stateOf(task)) }),
    );
    for (const { dispatchId } of bench.rows('SELECT dispatchId FROM landings'))
      assert.ok(model.approved.has(dispatchId), 'no unapproved work joins the queue of a branch');
    for (const { dispatchId } of bench.rows('SELECT dispatchId FROM snapshots')) {
      const merge = () => requireMergeable(bench.ctx, bench.ctx.store.dispatches.get(dispatchId), false);
      if (model.approved.has(dispatchId)) merge();
      else assert.throws(merge, { code: 'conflict' }, 'no unapproved work can be merged');
    }
  }

  /** With one job at a time, the plan ends whatever the reviewers and the branch say. */
  async finish(reviewerStep, landingStep) {
    const { model } = this;
    await this.steer('run_jobs', { jobs: 1 });
    model.jobs = 1;
    for (let steps = 0; model.unfinished.length + this.queued.length > 0; steps++) {
      // Four landings, each after three rounds of an attempt, two reviewers and the waits for those.
      assert.ok(steps < 4 * 3 * 6 * model.all.length, 'the plan comes to an end');
      await this.check();
      const next = [
        [this.at('running'), 'succeed'],
        [this.reviewed, reviewerStep],
        [this.queued, landingStep],
      ].find(([some]) => some.length > 0);
      await STEPS[next?.[1] ?? 'waitOut'](this);
    }
    await this.check();
    assert.equal((await this.steer('results', {})).result.remaining, 0);
  }
}

async function report(scene, outcome) {
  const task = scene.pick(scene.at('running'));
  if (!task) return;
  // The call does not wait for its verdict, which comes all the same.
  await scene.bench.call(task.process, 'worker_done', { outcome, dispatch: task.dispatch });
  if (outcome === 'succeeded') scene.model.succeed(task);
  else scene.model.fail(task);
  if (scene.oneIn(2)) scene.kernel.exit(task.process);
}

/** `end` is given the reviewer, and returns its verdict if it has one. */
async function endReview(scene, end) {
  const task = scene.pick(scene.reviewed);
  if (!task) return;
  const verdict = await end(task.reviewer);
  task.reviewer = undefined;
  if (verdict) scene.model.review(task, verdict);
  else scene.model.failReview(task);
  scene.count(`${verdict ?? 'no verdict'}, then ${task.isHeld ? 'held' : task.stage}`);
}

const says = (scene, outcome, verdict) =>
  endReview(scene, async ({ process, dispatch }) => {
    const { result } = await scene.bench.call(process, 'worker_done', { outcome, dispatch, data: { verdict } });
    assert.equal(result?.dispatch.state, outcome);
    return outcome === 'succeeded' ? verdict : undefined;
  });

function endLanding(scene, write) {
  const landing = scene.pick(scene.queued);
  if (landing) scene.bench.ctx.store.db.change(() => write(scene.bench.ctx, landing.id, scene.model.tasks.get(landing.name)));
}

const STEPS = {
  async plan(scene) {
    const names = [...scene.model.tasks.keys()];
    const tasks = Array.from({ length: scene.pick([1, 2, 3]) }, () => {
      const after = names.filter(() => scene.oneIn(4));
      const review = scene.oneIn(5) ? undefined : { command: ['agent'], rounds: scene.pick([1, 2, 3]) };
      names.push(scene.unique('t'));
      return {
        name: names.at(-1),
        task: 't',
        command: ['agent'],
        background: true,
        worktree: true,
        retries: scene.pick([0, 1]),
        after,
        review,
      };
    });
    assert.ok((await scene.steer('plan', { tasks, env: ENV })).result);
    for (const spec of tasks) scene.model.add(spec);
  },

  succeed: (scene) => report(scene, 'succeeded'),
  fail: (scene) => report(scene, 'failed'),
  approve: (scene) => says(scene, 'succeeded', 'approve'),
  changes: (scene) => says(scene, 'succeeded', 'changes'),
  giveUp: (scene) => says(scene, 'failed', 'approve'),
  die: (scene) => endReview(scene, ({ process }) => void scene.kernel.exit(process)),

  async impersonate(scene) {
    const task = scene.pick(scene.reviewed.filter(({ process }) => process.isAlive));
    if (!task) return;
    const approval = { outcome: 'succeeded', dispatch: task.reviewer.dispatch, data: { verdict: 'approve' } };
    assert.equal((await scene.bench.call(task.process, 'worker_done', approval)).code, 'consumer_fenced');
    scene.count('impersonated');
  },

  async release(scene) {
    const task = scene.pick(scene.model.all.filter(({ isHeld, stage }) => isHeld || stage === 'in review'));
    if (!task) return;
    assert.equal((await scene.steer('task_approve', { name: task.name })).code, task.isHeld ? undefined : 'conflict');
    if (task.isHeld) scene.count('released');
    if (task.isHeld) scene.model.approve(task);
  },

  async retry(scene) {
    const task = scene.pick(scene.model.all);
    const hasEnded = ['succeeded', 'failed', 'cancelled'].includes(task.stage);
    assert.equal(
      (await scene.steer('task_retry', { name: task.name, note: 'Again', env: {} })).code,
      hasEnded ? undefined : 'conflict',
    );
    if (hasEnded) Object.assign(task, { stage: 'pending', isHeld: false, failures: 0, rounds: 0, sendBacks: 0 });
  },

  async cancel(scene) {
    const task = scene.pick(scene.at('in review'));
    if (!task) return;
    const isByReviewer = task.reviewer && scene.oneIn(2);
    await (isByReviewer
      ? scene.steer('stop', { dispatch: task.reviewer.dispatch })
      : scene.steer('task_cancel', { name: task.name }));
    if (isByReviewer) scene.model.hold(task);
    else task.stage = 'cancelled';
    task.reviewer = undefined;
    scene.count(isByReviewer ? 'reviewer stopped' : 'cancelled in review');
    await scene.elapse([100, 100]);
  },

  land: (scene) =>
    endLanding(scene, (ctx, id, task) => {
      recordLanded(ctx, id, { commit: null, checkedAt: null, candidates: [], isNew: true });
      Object.assign(task, { hasLanded: true, sendBacks: 0 });
      scene.count('landed');
    }),

  clash: (scene) =>
    endLanding(scene, (ctx, id, task) => {
      recordSetback(ctx, id, { is: 'clash', tip: 'tip', paths: ['a'], since: [] });
      scene.model.refuseLanding(task);
      scene.count(`clashed, then ${task.stage}`);
    }),

  async jobs(scene) {
    const jobs = scene.pick([0, 1, 1, 2, 5]);
    await scene.steer('run_jobs', { jobs });
    scene.model.jobs = jobs;
  },

  elapse: (scene) => scene.elapse(),
  waitOut: (scene) => scene.elapse([5100, 100, 100, 60_000, 100]),
  crash: (scene) => scene.bench.restart(() => {}),
};

const WEIGHTS = { succeed: 8, changes: 4, approve: 4, elapse: 5, land: 2 };
const names = Object.keys(STEPS).flatMap((name) => Array(WEIGHTS[name] ?? 1).fill(name));
const stepOf = (...choices) => fc.noBias(fc.tuple(fc.constantFrom(...choices), fc.noBias(fc.nat())));
const sequence = fc.tuple(
  fc.boolean(),
  stepOf('plan'),
  fc.array(stepOf(...names), { minLength: 1, maxLength: 30, size: 'max' }),
  fc.tuple(fc.constantFrom('approve', 'changes', 'giveUp', 'die'), fc.constantFrom('land', 'clash')),
);

/** Throws at the first difference between the daemon and the model. Returns how often each thing was met. */
export function checkReviewSequences(options) {
  return checkOnBench(sequence, options, async (bench, tally, [lands, first, rest, ending]) => {
    const scene = new ReviewScene(bench, tally);
    await scene.open(lands);
    for (const [name, seed] of [first, ...rest]) {
      scene.seed(seed);
      await STEPS[name](scene);
      await scene.check();
      scene.count('steps');
    }
    await scene.finish(...ending);
    scene.count('sequences');
  });
}
