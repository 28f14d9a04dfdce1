// Each step acts on the daemon, and says what the model expects of it.

import assert from 'node:assert/strict';
import { vi } from 'vitest';

/** No sequence lasts this long by itself, so only the steps that move the clock reach a limit. */
const LIMIT_MS = 100 * 3_600_000;

const ENV = { HOME: '/nonexistent', PATH: '/nonexistent' };

function randomSpec(scene, name, candidates) {
  return {
    name,
    task: scene.unique('task'),
    after: candidates.filter(() => scene.oneIn(3)),
    gate: scene.oneIn(6) ? 'Go?' : undefined,
    retries: scene.pick([0, 0, 1, 2]),
    ...(scene.oneIn(3) ? { agent: 'claude' } : { command: ['agent'] }),
    timeLimitMs: scene.oneIn(3) ? LIMIT_MS : undefined,
    background: true,
  };
}

async function report(scene, outcome) {
  const task = scene.pick(scene.model.inState('running'));
  if (!task) return;
  const { result } = await scene.bench.call(task.process, 'worker_done', { outcome, dispatch: task.dispatch });
  assert.equal(result?.dispatch.state, outcome);
  scene.model.slow = undefined;
  if (outcome === 'succeeded') task.stage = outcome;
  else scene.fail(task);
  if (scene.oneIn(2)) scene.kernel.exit(task.process);
}

function exitSome(scene) {
  const task = scene.pick(scene.model.all.filter(({ process }) => process?.isAlive));
  if (!task) return;
  scene.kernel.exit(task.process);
  if (task.stage !== 'running') return;
  if (Date.now() - task.launchedAt < 60_000) scene.model.slow ??= { until: Date.now() + 1000, delayMs: 1000 };
  task.hasExited = scene.fail(task);
}

export const PLAN_STEPS = {
  /** New tasks in any order, and now and then a new version of one of them. */
  async plan(scene) {
    const { model } = scene;
    const names = [...model.tasks.keys()];
    const specs = [];
    const changed = scene.oneIn(3) && scene.pick(model.all);
    if (changed) {
      const free = model.all.filter((task) => task !== changed && !model.before(task).includes(changed));
      specs.push(
        randomSpec(
          scene,
          changed.name,
          free.map(({ name }) => name),
        ),
      );
    }
    for (let count = scene.pick([1, 2, 3, 5]); count > 0; count--) {
      const spec = randomSpec(scene, scene.unique('t'), names);
      names.push(spec.name);
      specs.splice(scene.pick([0, specs.length]), 0, spec);
    }
    const { code } = await scene.steer('plan', { tasks: specs, env: ENV });
    assert.equal(code, changed?.attempts > 0 && changed.stage !== 'failed' ? 'conflict' : undefined);
    if (code) return;
    const { stage, process, attempts } = changed || {};
    for (const spec of specs) model.add(spec);
    if (stage === 'cancelled') Object.assign(model.tasks.get(changed.name), { stage, process });
    if (stage === 'failed') Object.assign(model.tasks.get(changed.name), { process, attempts });
    if (changed) scene.count(attempts > 0 ? 'changed after a failure' : 'changed');
  },

  succeed: (scene) => report(scene, 'succeeded'),
  fail: (scene) => report(scene, 'failed'),
  exit: exitSome,

  async approve(scene) {
    const task = scene.pick(scene.model.all.filter(({ isShut, stage }) => isShut && stage === 'pending'));
    if (!task) return;
    assert.ok((await scene.steer('task_approve', { name: task.name })).result);
    task.isShut = false;
  },

  async retry(scene) {
    const task = scene.pick(scene.oneIn(4) ? scene.model.all : scene.model.inState('failed', 'cancelled', 'succeeded'));
    if (!task) return;
    const note = scene.oneIn(4) ? undefined : 'Again';
    const { result, code } = await scene.steer('task_retry', { name: task.name, note, env: {} });
    const isSentBack = task.stage === 'succeeded' && note !== undefined;
    const endsPause = task.metLimit && scene.model.stateOf(task) === 'queued';
    assert.equal(code, isSentBack || endsPause || task.stage === 'failed' || task.stage === 'cancelled' ? undefined : 'conflict');
    if (code) return;
    scene.model.slow = undefined;
    if (endsPause) scene.model.pause = undefined;
    const begun = scene.model.all.filter((each) => isSentBack && each.attempts > 0 && scene.model.before(each).includes(task));
    assert.deepEqual(result.begun.toSorted(), begun.map(({ name }) => name).sort());
    const unbegun = scene.model.all.filter((each) => each.attempts === 0 && scene.model.before(each).includes(task));
    if (isSentBack) for (const each of unbegun) each.isShut = each.hasGate;
    if (isSentBack) scene.count(begun.length > 0 ? 'sent back, with begun' : 'sent back');
    Object.assign(task, { stage: 'pending', failures: 0, hasExited: false, metLimit: false });
  },

  async cancel(scene) {
    const task = scene.pick(scene.model.all);
    if (!task) return;
    const byDispatch = task.stage === 'running' ? ['stop', 'abandon', 'close'] : task.hasExited ? ['abandon'] : [];
    const method = scene.pick(['task_cancel', ...byDispatch]);
    const target = { task_cancel: { name: task.name }, close: { names: [task.name], force: true } }[method];
    const { code } = await scene.steer(method, target ?? { dispatch: task.dispatch });
    assert.equal(code === 'conflict', task.stage === 'succeeded');
    if (task.stage === 'succeeded') return;
    Object.assign(task, { stage: 'cancelled', hasExited: false, metLimit: false });
    await scene.elapse([100, 100]);
  },

  /** The worker's orphan reports, is refused, and the coordinator takes its word. */
  async accept(scene) {
    const task = scene.pick(scene.model.all.filter(({ hasExited }) => hasExited));
    if (!task) return;
    const report = { outcome: 'succeeded', summary: scene.unique('late'), dispatch: task.dispatch };
    await scene.bench.call(scene.kernel.spawn(null, 'agent'), 'worker_done', report);
    const [{ id }] = scene.bench.rows(`SELECT id FROM refusals WHERE text = '${report.summary}'`);
    assert.ok((await scene.steer('accept', { refusal: id })).result);
    Object.assign(task, { stage: 'succeeded', hasExited: false });
  },

  async jobs(scene) {
    const jobs = scene.pick([0, 1, 1, 2, 3, 5]);
    await scene.steer('run_jobs', { jobs });
    scene.model.jobs = jobs;
  },

  /** From now on a launch stops half-way, so that other steps can come in between; or no longer. */
  hold(scene) {
    scene.isHolding = !scene.isHolding;
  },

  release(scene) {
    scene.held.shift()?.resolve();
  },

  /** A launch that was overtaken has no say in what becomes of the task. */
  async launch_fails(scene) {
    const launch = scene.held.shift();
    if (!launch) return;
    const task = scene.model.tasks.get(launch.name);
    const [{ turn }] = scene.bench.rows(`SELECT turn FROM tasks WHERE name = '${launch.name}'`);
    launch.reject();
    if (turn !== launch.turn) return;
    scene.fail(task);
    scene.count('launch failed');
  },

  elapse: (scene) => scene.elapse(),

  /** Workers are closed first, because the daemon's commits do not keep pace with one long leap of the clock. */
  async waitOut(scene) {
    const { pause, slow } = scene.model;
    await scene.elapse();
    await scene.elapse([Math.max(0, (pause?.until ?? 0) - Date.now(), (slow?.until ?? 0) - Date.now()), 100]);
  },

  /** The agent's hook tells of a usage limit with no time, and the agent exits. That is no failure. */
  async usageLimit(scene) {
    const { model } = scene;
    const task = scene.pick(model.inState('running').filter(({ isAgent }) => isAgent));
    if (!task) return;
    await scene.bench.call(task.process, 'agent_hook', {
      agent: 'claude',
      moment: 'at_prompt',
      cause: 'rate_limit',
    });
    const delayMs = Math.min(Math.max(2 * (model.pause?.delayMs ?? 0), 60_000), 3_600_000);
    if (!(model.pause?.until > Date.now())) model.pause = { until: Date.now() + delayMs, delayMs };
    Object.assign(task, { stage: 'pending', metLimit: true });
    scene.kernel.exit(task.process);
    await scene.elapse([0, 0, 100]);
    scene.count(delayMs > 60_000 ? 'usage limit again' : 'usage limit');
  },

  async limitRun(scene) {
    assert.ok((await scene.steer('run_set', { timeLimitMs: LIMIT_MS })).result);
    scene.model.hasTimeLimit = true;
  },

  /** The time of every limit passes while no daemon runs. */
  async overrun(scene) {
    const { model } = scene;
    const isRunOver = model.hasTimeLimit && model.unfinished.length > 0;
    const [overdue, unended] = [
      model.inState('running').filter(({ isTimed }) => isTimed),
      model.all.filter(({ stage }) => ['pending', 'running'].includes(stage)),
    ];
    if (isRunOver) for (const task of unended) Object.assign(task, { stage: 'cancelled', metLimit: false });
    // An attempt that has begun meanwhile has its own time, so the queue stands still until the old ones have ended.
    await scene.steer('run_jobs', { jobs: 0 });
    scene.held.splice(0);
    await scene.bench.restart(() => vi.setSystemTime(Date.now() + LIMIT_MS));
    await scene.elapse([1000, 100, 100, 100]);
    if (isRunOver) {
      assert.equal((await scene.steer('task_retry', { all: true, env: ENV })).code, 'limit_exceeded');
      await scene.steer('run_set', { timeLimitMs: null });
      model.hasTimeLimit = false;
      scene.count('run over its limit');
    } else for (const task of overdue) scene.count(scene.fail(task) ? 'failed at its limit' : 'retried after its limit');
    if (model.unfinished.length === 0) model.slow = undefined;
    await scene.steer('run_jobs', { jobs: model.jobs });
  },

  /** The machine sleeps for as long, which costs no attempt its time. */
  async sleep(scene) {
    if (scene.model.hasTimeLimit) return;
    // The sleep may begin between a tick and the measuring that the tick has scheduled.
    if (scene.oneIn(2)) vi.advanceTimersByTime(1000);
    vi.setSystemTime(Date.now() + LIMIT_MS);
    await scene.bench.settle();
    await scene.elapse();
    await scene.elapse([60_000, 100]);
    if (scene.model.inState('running').some(({ isTimed }) => isTimed)) scene.count('slept');
  },

  async crash(scene) {
    if (scene.held.splice(0).length > 0) scene.count('crash in a launch');
    await scene.bench.restart(() => scene.oneIn(2) && exitSome(scene));
  },
};
