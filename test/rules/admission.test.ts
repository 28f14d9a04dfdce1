import { describe, expect, test } from 'vitest';
import { admit, CODE_OF_REFUSAL } from '../../src/rules/admission.ts';

const api = { id: 'w-api', name: 'api', runId: 'run' };
const docs = { id: 'w-docs', name: 'docs', runId: 'run' };
const idle = { id: 'w-idle', name: 'idle', runId: 'run' };
const otherApi = { id: 'w-other-api', name: 'api', runId: 'other' };
const far = { id: 'w-far', name: 'far', runId: 'other' };
const WORKERS = [api, docs, idle, otherApi, far];

const nobody = { worker: null, runs: [], intrudes: [], chain: [] };
const worker = (ref, runs = []) => ({ ...nobody, role: 'worker', worker: ref, runs, chain: [{ incarnation: ref.id }] });
const intruder = (...refs) => ({ ...nobody, role: 'intruder', intrudes: refs });
const coordinator = { ...nobody, role: 'coordinator', runs: ['run'] };
const stranger = { ...nobody, role: 'stranger' };

/** `own` are the dispatches of api, oldest first. */
function decide(caller, claim, ...own) {
  const dispatch = (id, workerId, rest) => ({ id, workerId, state: 'ready', taskDigest: 'abc', settledBy: null, ...rest });
  const dispatches = [
    ...(own.length > 0 ? own : [{}]).map((each, at) => dispatch(`API${at + 1}`, api.id, each)),
    ...[dispatch('DOCS', docs.id), dispatch('OTHER', otherApi.id), dispatch('FAR', far.id)],
  ];
  const of = (workerId) => dispatches.filter((each) => each.workerId === workerId);
  const admission = admit(caller, claim, {
    dispatchById: (id) => dispatches.find((each) => each.id === id),
    newestDispatch: (workerId) => of(workerId).at(-1),
    hasHadAnother: (_incarnation, { workerId }) => of(workerId).length > 1,
    workerNamed: (name, runId) => WORKERS.find((each) => each.name === name && each.runId === runId),
    isWorkerInAnyRun: (name) => WORKERS.some((each) => each.name === name),
  });
  const answer = admission.verdict === 'refused' ? CODE_OF_REFUSAL[admission.ground] : admission.verdict;
  return `${answer} ${admission.target?.id ?? 'none'}${admission.unknownFrom ? ' warned' : ''}`;
}

// The rule sees one difference between the five messages: a report has an outcome.
describe.for([
  ['worker_done', { outcome: 'succeeded' }],
  ['heartbeat, ask, escalation and decision_gate', {}],
])('%s', ([, message]) => {
  test.for([
    ['1: an id that names nothing', worker(api), { dispatch: 'NOPE' }, 'not_found API1'],
    ['1 before 2', coordinator, { dispatch: 'NOPE', from: 'api' }, 'not_found API1'],
    ['1 before 4', stranger, { dispatch: 'NOPE' }, 'not_found none'],
    ['2: a sibling by name', worker(docs), { from: 'api' }, 'consumer_fenced API1'],
    ['2: a sibling by id', worker(docs), { dispatch: 'API1' }, 'consumer_fenced API1'],
    ["2: its own id with another's name", worker(api), { dispatch: 'API1', from: 'docs' }, 'consumer_fenced API1'],
    ["2: its own name with another's id", worker(api), { dispatch: 'DOCS', from: 'api' }, 'consumer_fenced DOCS'],
    ['2: a name in another run', worker(api), { from: 'far' }, 'consumer_fenced API1'],
    ["2: a namesake's id", worker(api), { dispatch: 'OTHER' }, 'consumer_fenced OTHER'],
    ['2: a coordinator with a claim', coordinator, { from: 'api' }, 'consumer_fenced API1'],
    ['2: a coordinator with none', coordinator, {}, 'consumer_fenced none'],
    ['2: a worker for its own worker', worker(api, ['other']), { from: 'far' }, 'consumer_fenced FAR'],
    ['2 before 5', worker(idle), { from: 'api' }, 'consumer_fenced API1'],
    ['3: an intruder with no claim', intruder(api), {}, 'worker_identity_changed API1'],
    ['3: an intruder on two workers', intruder(docs, api), { from: 'api' }, 'worker_identity_changed API1'],
    ['3 before 5', intruder(idle), {}, 'worker_identity_changed none'],
    ['4: an intruder on another worker', intruder(docs), { from: 'api' }, 'caller_unverified API1'],
    ['4: a stranger with an id', stranger, { dispatch: 'API1' }, 'caller_unverified API1'],
    ["4: a stranger's name resolves nowhere", stranger, { from: 'api' }, 'caller_unverified none'],
    ['5: no dispatch', worker(idle), {}, 'not_found none'],
    ['6: another task', worker(api), { taskDigest: 'def' }, 'dispatch_mismatch API1'],
    ['9: no claim', worker(api), {}, 'accepted API1'],
    ['9: true claims', worker(api), { from: 'api', dispatch: 'API1', taskDigest: 'ABC' }, 'accepted API1'],
    ['9: its own name always means itself', worker(api, ['other']), { from: 'api' }, 'accepted API1'],
    ['9: a name of nobody', worker(api), { from: 'gone' }, 'accepted API1 warned'],
  ])('row %s', ([, caller, claim, expected]) => {
    expect(decide(caller, { ...claim, ...message })).toBe(expected);
  });

  test.for(['starting', 'start_unknown', 'ready', 'stop_unknown'])('row 9: %s', (state) => {
    expect(decide(worker(api), message, { state })).toBe('accepted API1');
  });

  test.for(['stopping', 'exited', 'failed', 'stopped', 'abandoned'])('row 8: %s', (state) => {
    expect(decide(worker(api), message, { state, settledBy: state === 'failed' ? 'worker' : null })).toBe(
      'dispatch_inactive API1',
    );
  });
});

const reported = { state: 'succeeded', settledBy: 'worker' };

test('row 6: after a second dispatch only a report must name its own', () => {
  expect(decide(worker(api), { outcome: 'succeeded' }, reported, {})).toBe('dispatch_mismatch API2');
  expect(decide(worker(api), { outcome: 'succeeded', dispatch: 'API2' }, reported, {})).toBe('accepted API2');
  expect(decide(worker(api), {}, reported, {})).toBe('accepted API2');
});

test("row 7: only the worker's own outcome, for the same task, is a duplicate", () => {
  expect(decide(worker(api), { outcome: 'succeeded', dispatch: 'API1' }, reported, {})).toBe('duplicate API1');
  expect(decide(worker(api), { outcome: 'succeeded', taskDigest: 'def' }, reported)).toBe('dispatch_mismatch API1');
  expect(decide(worker(api), { outcome: 'succeeded' }, { ...reported, settledBy: 'coordinator' })).toBe('dispatch_inactive API1');
  expect(decide(worker(api), {}, reported)).toBe('dispatch_inactive API1');
});
