import assert from 'node:assert/strict';
import { admits } from './model.ts';
import { NAMES } from './scene.ts';

/** A caller in or near a worker's pane, and what it claims: mostly the truth, sometimes anything. */
function speaker(scene) {
  const { workers, dispatches } = scene.model;
  const worker = scene.pick(workers);
  const others = [worker?.root, ...(worker?.former ?? []), ...(worker?.run.operators.keys() ?? [])];
  const caller = scene.near(scene.oneIn(4) ? scene.pick(others) : worker?.process);
  const own = worker?.dispatches.at(-1);
  const from = scene.oneIn(6) ? scene.pick([...NAMES, 'nobody']) : scene.pick([undefined, worker?.name]);
  const dispatch = scene.oneIn(6) ? scene.pick([...dispatches, { id: 'Z'.repeat(26) }]) : scene.pick([undefined, own]);
  return { caller, own, claim: { from, dispatch: dispatch?.id } };
}

async function send(scene, caller, method, params) {
  const { row, code, target, ended } = scene.model.admit(caller, params);
  const reply = await scene.bench.call(caller, method, params);
  scene.count(`row ${row}`);
  const isToldOfFailure = ended?.settledBy === 'check' && params.outcome === 'succeeded' && scene.model.show(ended);
  if (code) assert.equal(reply.code, isToldOfFailure ? 'check_failed' : code, `${method} falls under row ${row}`);
  if (code) return reply;
  scene.model.called(target);
  const fate = params.outcome && scene.model.report(target, params);
  assert.equal(reply.result?.checking ? 'checking' : reply.code, fate, `${method} falls under row ${row}`);
  if (fate) scene.count(fate);
  if (reply.code) return reply;
  assert.equal(reply.result.dispatch?.id ?? reply.result.question.dispatch, target.id);
  if (params.outcome) assert.equal(reply.result.duplicate, row === 7);
  return reply;
}

function message(method, content) {
  return (scene) => {
    const { caller, claim, own } = speaker(scene);
    const params = { ...claim, ...content(scene, own), requestId: scene.unique('request') };
    return scene.once(caller, method, params, (sender) => send(scene, sender, method, params));
  };
}

export const WORKER_STEPS = {
  worker_done: message('worker_done', (scene, own) => ({
    outcome: scene.pick(['succeeded', 'succeeded', 'failed']),
    summary: scene.pick(['one', 'two']),
    timeoutMs: 0,
    taskDigest: scene.pick([undefined, undefined, undefined, own?.digest, own?.digest, '0'.repeat(64)]),
  })),
  heartbeat: message('heartbeat', () => ({ phase: 'working' })),
  escalation: message('escalation', () => ({ text: 'stuck' })),
  decision_gate: message('decision_gate', (scene) => ({ question: scene.pick(['this?', 'that?']) })),

  ask(scene) {
    const { caller, claim } = speaker(scene);
    return send(scene, caller, 'ask', { ...claim, question: 'this?', timeoutMs: 0 });
  },

  async brief(scene) {
    const { caller, claim } = speaker(scene);
    const params = { dispatch: claim.dispatch };
    const { row, code, target } = scene.model.admit(caller, params);
    assert.equal(
      (await scene.bench.call(caller, 'brief', params)).code,
      row <= 5 ? code : undefined,
      `brief falls under row ${row}`,
    );
    if (!target || !admits(target)) return;
    scene.model.called(target);
    scene.model.show(target);
  },

  async inbox(scene) {
    const { caller } = speaker(scene);
    const { worker } = scene.model.who(caller);
    const { result } = await scene.bench.call(caller, 'inbox', {});
    const told = result?.messages.map(({ text }) => text).filter((text) => text.startsWith('mail-'));
    assert.deepEqual(told, worker?.mail.splice(0), 'a worker reads its own mail, once');
  },

  async whoami(scene) {
    const { caller } = speaker(scene);
    const { party, worker, intrudes } = scene.model.who(caller);
    const { result } = await scene.bench.call(caller, 'whoami', {});
    assert.equal(
      result.role,
      worker
        ? 'worker'
        : party
          ? scene.model.runs.some(({ owner }) => owner === party)
            ? 'coordinator'
            : 'operator'
          : intrudes.length > 0
            ? 'intruder'
            : 'stranger',
    );
  },
};
