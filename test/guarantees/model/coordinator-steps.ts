import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { above, admits, isActive, lineOf } from './model.ts';
import { NAMES } from './scene.ts';

const isIdle = (worker) => !isActive(worker.dispatches.at(-1));
const isFree = (worker) => Boolean(worker.process?.isAlive) && isIdle(worker);

const isDaemonUnderWorker = ({ model, kernel }) => model.workers.some(({ process }) => above(kernel.table[0]).includes(process));

/** `attempts` is shared by all the attempts at one task. */
function addDispatch(worker, { id }, task, terms, attempts = []) {
  const check = terms.check && { attemptsLeft: terms.checkAttempts, claims: [] };
  worker.dispatches.push({ id, worker, task, terms, check, digest: hash('sha256', task), state: 'starting', attempts });
  attempts.push(worker.dispatches.at(-1));
  worker.process.had.push(worker.dispatches.at(-1));
}

/** Runs a step on one of these things, if there is one, as a caller near the coordinator or an operator of its run. */
function on(choices, runOf, step) {
  return (scene) => {
    const chosen = scene.pick(choices(scene));
    if (!chosen) return undefined;
    const { owner, operators } = runOf(chosen, scene);
    const caller = scene.near(scene.pick([owner, ...operators.keys()]));
    const call = (method, params, isPossible, sender = caller) =>
      scene.coordinate(sender, runOf(chosen, scene), method, params, isPossible);
    return step({ scene, caller, call }, chosen);
  };
}

const onRun = (step, choices = ({ model }) => model.runs) => on(choices, (run) => run, step);
const onDispatch = (step) =>
  on(
    ({ model }) => model.dispatches,
    ({ worker }) => worker.run,
    step,
  );
const onWorker = (step) =>
  on(
    ({ model }) => model.workers.filter((each) => model.named(each.name, each.run) === each),
    ({ run }) => run,
    step,
  );

/** For rows that belong to a dispatch, and that the model does not keep. */
function onRow(sql, step) {
  const rows = (scene) =>
    scene.bench.rows(sql).map((row) => ({ ...row, dispatch: scene.model.dispatches.find(({ id }) => id === row.dispatchId) }));
  return on(rows, ({ dispatch }) => dispatch.worker.run, step);
}

/** Chooses a process, and gives it back if the verb pinned it. */
async function tryToPin({ scene, caller, call }, method, name, usual) {
  const process = scene.oneIn(4) ? scene.pick(scene.kernel.living) : usual();
  const { party, worker } = scene.model.who(process);
  const isAllowed =
    process.kind !== 'host' &&
    party !== process &&
    !lineOf(caller).includes(process) &&
    (!worker || worker === scene.model.who(caller).worker);
  const { result } = await call(method, { name, pid: process.pid }, isAllowed ? undefined : false);
  return result && { process, id: result.worker.id };
}

function hire({ model }, run, name, { id, process }) {
  const worker = { id, name, run, former: [], dispatches: [], mail: [] };
  model.workers.push(worker);
  model.pin(worker, process);
  return worker;
}

const anyone = (scene) => (scene.model.runs.length === 0 || scene.oneIn(2) ? scene.newAgent() : scene.pick(scene.kernel.living));

async function becomeOwner(scene, method, params, caller = anyone(scene)) {
  const { model } = scene;
  const owner = scene.pick(lineOf(caller)) ?? caller;
  const { worker, intrudes } = model.who(caller);
  const { result } = await scene.bench.call(caller, method, { ...params, pin: owner.pid });
  if (!result) return undefined;
  scene.count(method);
  assert.ok(intrudes.every(isIdle), 'an intruder on a busy worker becomes no coordinator');
  return { id: result.run.id, owner, parent: worker };
}

async function createRun(scene, caller) {
  const run = await becomeOwner(scene, 'run_create', { name: scene.unique('run') }, caller);
  if (run) scene.model.runs.push({ ...run, operators: new Map() });
}

async function startWorker({ scene, call }, run) {
  const [name, task] = [scene.pick(NAMES), scene.unique('task')];
  const holder = scene.model.named(name, run);
  const isNameFree = !holder || (!holder.process?.isAlive && isIdle(holder));

  const params = { name, task, command: ['agent'], env: {}, background: true, ...scene.terms() };
  const { result, code } = await call('start', params, isNameFree && !isDaemonUnderWorker(scene));
  if (code === 'launch_failed') scene.count('daemon under a worker');
  if (!result) return;
  const worker = hire(scene, run, name, { id: result.worker.id, process: scene.bench.launched });
  addDispatch(Object.assign(worker, { launched: true }), result.dispatch, task, params);
}

export const COORDINATOR_STEPS = {
  run_create: (scene) => createRun(scene),

  /** A worker begins a run of its own and starts a worker in it, which random steps seldom achieve. */
  async nest(scene) {
    const busy = scene.model.workers.filter((worker) => worker.process?.isAlive && !isIdle(worker));
    await createRun(scene, scene.pick(busy)?.process);
    await onRun(startWorker, ({ model }) => model.runs.slice(-1))(scene);
  },

  run_takeover: onRun(async ({ scene }, run) => {
    const taken = await becomeOwner(scene, 'run_takeover', { run: run.id, force: scene.oneIn(2) });
    if (taken && taken.parent?.process !== run.owner)
      assert.notEqual(taken.parent?.run, run, "a run's worker never takes it over");
    Object.assign(run, taken);
    run.operators.delete(taken?.owner);
  }),

  run_join: onRun(async ({ scene }, run) => {
    const { model, kernel } = scene;
    const caller = scene.oneIn(2)
      ? scene.newAgent()
      : scene.near(scene.pick(model.workers)?.process ?? scene.pick(kernel.living));
    const operator = scene.pick(lineOf(caller)) ?? caller;
    const { party, intrudes } = model.who(caller);
    const isInWorker = lineOf(caller).some((process) => model.workers.some((worker) => worker.process === process));
    const { result, code } = await scene.bench.call(caller, 'run_join', { run: run.id, pin: operator.pid });
    if (party === run.owner) return;
    if (isInWorker || intrudes.length > 0) {
      scene.count('join refused');
      assert.equal(code, 'consumer_fenced', 'no worker or intruder becomes an operator');
    }
    if (!result || operator === run.owner) return;
    scene.count('run_join');
    if (!run.operators.has(operator)) run.operators.set(operator, { cursor: run.cursor });
  }),

  run_leave: onRun(async ({ scene, caller }, run) => {
    const { result } = await scene.bench.call(caller, 'run_leave', { run: run.id });
    assert.equal(result !== undefined, run.operators.delete(scene.model.who(caller).party), 'only an operator leaves');
    if (result) scene.count('run_leave');
  }),

  adopt: onRun(async (step, run) => {
    const name = step.scene.pick(NAMES);
    const { scene } = step;
    const released = scene.kernel.living.filter((each) => each.had.length > 0 && !scene.model.who(each).party);
    const pinned = await tryToPin(step, 'adopt', name, () => scene.pick(released) ?? scene.newAgent());
    if (!pinned) return;
    if (pinned.process.had.length > 0) scene.count('readopted');
    hire(scene, run, name, pinned);
  }),

  start: onRun(startWorker),

  rebind: onWorker(async (step, worker) => {
    const { scene } = step;
    const successor = () => (worker.root?.isAlive ? scene.kernel.spawn(worker.root, 'agent') : scene.newAgent());
    const pinned = await tryToPin(step, 'rebind', worker.name, successor);
    if (pinned) scene.model.pin(worker, pinned.process);
  }),

  release: onWorker(async ({ call }, worker) => {
    const { isDone } = await call('release', { name: worker.name }, isIdle(worker));
    if (isDone) Object.assign(worker, { process: undefined, root: undefined, former: [] });
  }),

  dispatch: onWorker(({ scene, caller, call }, worker) => {
    const params = {
      name: worker.name,
      task: scene.unique('task'),
      run: worker.run.id,
      requestId: scene.unique('request'),
      ...scene.terms(),
    };
    return scene.once(caller, 'dispatch', params, async (sender) => {
      const holder = scene.model.named(worker.name, worker.run);
      const { result } = await call('dispatch', params, isFree(holder), sender);
      if (result) addDispatch(holder, result.dispatch, params.task, params);
      return { result };
    });
  }),

  retry: onDispatch(async ({ scene, call }, named) => {
    const old = named.attempts.at(-1);
    const name = scene.oneIn(2) ? old.worker.name : scene.pick(NAMES);
    const worker = scene.model.named(name, old.worker.run);
    const hasEnded = !isActive(old) || old.state === 'exited';
    const isGone = worker === old.worker && worker.launched && worker.process?.isAlive === false;
    const isRelaunched = isGone && (isIdle(worker) || worker.dispatches.at(-1) === old) && !isDaemonUnderWorker(scene);
    const isPossible = hasEnded && worker !== undefined && (isFree(worker) || Boolean(isRelaunched));
    const { result } = await call('retry', { dispatch: named.id, worker: name, force: true, env: {} }, isPossible);
    if (!result) return;
    scene.model.move([old], { exited: 'abandoned' });
    if (isRelaunched) {
      scene.count('relaunched by a retry');
      scene.model.pin(worker, scene.bench.launched);
      worker.launched = true;
    }
    addDispatch(worker, result.dispatch, old.task, old.terms, old.attempts);
  }),

  stop: onDispatch(async ({ scene, call }, dispatch) => {
    const { worker, state } = dispatch;
    const { isDone } = await call(
      'stop',
      { dispatch: dispatch.id },
      admits(dispatch) || state === 'stopping' || state === 'stopped',
    );
    if (!isDone || !admits(dispatch)) return scene.checkSignals();
    if (worker.launched) scene.model.signalled(dispatch);
    else dispatch.state = 'stop_unknown';
    const isSignalled = dispatch.state === 'stopping';
    const cancelled = scene.model.cancelRunsOf(worker);
    if (isSignalled) {
      await scene.bench.elapse(20);
      assert.ok(scene.kernel.signalled.has(worker.process), 'a launched worker is signalled');
    }
    if (cancelled.size === 0) return scene.checkSignals();
    if (scene.model.workers.some(({ run }) => cancelled.has(run))) scene.count('run cancelled');
    // The model does not follow a close that is in progress.
    await scene.elapse();
  }),

  abandon: onDispatch(async ({ call }, dispatch) => {
    const { isDone } = await call('abandon', { dispatch: dispatch.id }, isActive(dispatch) || dispatch.state === 'abandoned');
    if (isDone) dispatch.state = 'abandoned';
  }),

  accept: onRow(
    'SELECT id, dispatchId, outcome FROM refusals WHERE outcome NOTNULL AND dispatchId NOTNULL',
    async ({ call }, row) => {
      if ((await call('accept', { refusal: row.id }, isActive(row.dispatch))).isDone) row.dispatch.state = row.outcome;
    },
  ),

  reply: onRow('SELECT id, dispatchId, answer FROM questions', ({ call }, { id, answer, dispatch }) =>
    call('reply', { question: id, answer: 'yes' }, isActive(dispatch) || answer !== null),
  ),

  tell: onWorker(async ({ scene, call }, worker) => {
    const text = scene.unique('mail');
    if ((await call('tell', { name: worker.name, text }, Boolean(worker.process?.isAlive))).isDone) worker.mail.push(text);
  }),

  wait: onRun(async ({ scene, caller, call }, run) => {
    const { result } = await call('wait', { timeoutMs: 0 }, true);
    if (!result) return;
    const own = scene.model.dispatches.filter(({ worker }) => worker.run === run).map(({ id }) => id);
    const reader = run.operators.get(scene.model.who(caller).party) ?? run;
    const [{ unread }] = scene.bench.rows(
      `SELECT count(*) AS unread FROM journal WHERE isEvent AND runId = '${run.id}' AND seq > ${reader.cursor ?? 0}`,
    );
    assert.equal(result.events.length, unread, 'no other reader has taken an event away');
    for (const { dispatch, seq } of result.events)
      assert.ok([null, ...own].includes(dispatch) && seq > (reader.cursor ?? 0), 'a new event of this run');
    reader.cursor = (await call('wait_ack', { cursor: result.cursor }, true)).result.cursor;
  }),

  status: onRun(async ({ scene, caller }, run) => {
    const { result } = await scene.bench.call(caller, 'status', { run: run.id });
    const own = scene.model.dispatches.filter(({ worker }) => worker.run === run);
    assert.deepEqual(
      result.dispatches.map(({ id }) => id),
      own.map(({ id }) => id).sort(),
    );
  }),

  async prune(scene) {
    const { model } = scene;
    const { result } = await scene.bench.call(scene.pick(scene.kernel.living), 'prune', { olderThanMs: 0 });
    for (const { id } of result?.runs ?? []) {
      assert.ok(model.workers.every((worker) => worker.run.id !== id || (isIdle(worker) && !worker.process?.isAlive)));
      model.runs = model.runs.filter((run) => run.id !== id);
      model.workers = model.workers.filter(({ run }) => run.id !== id);
      scene.history = [];
      scene.count('prune');
    }
  },
};
