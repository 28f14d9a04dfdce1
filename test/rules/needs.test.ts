import { expect, test } from 'vitest';
import { needRaisedBy, needsIn } from '../../src/rules/needs.ts';

const WORKER = {
  id: 'w',
  name: 'api',
  run: 'r',
  presence: 'present',
  liveness: 'alive',
  launched: true,
  logFile: '/log',
  pane: null,
  agent: null,
};
const DISPATCH = { id: 'd', workerId: 'w', state: 'ready', attempt: 1, questions: [], refusals: [], checks: [] };
const refusal = (code) => ({ id: 'x', code, outcome: 'succeeded', accepted: false });
const agent = (activity) => ({ agent: { name: 'codex', activity } });
const brief = (situation) => needsIn(situation).map(({ type, remedies }) => `${type}: ${remedies.join(' ')}`);

test.for([
  ['at work', {}, {}, []],
  ['with a question', {}, { questions: [{ open: true }, { open: false }] }, ['question: reply']],
  ['with a question, once it has ended', {}, { state: 'succeeded', questions: [{ open: true }] }, []],
  ['with a refused report', {}, { refusals: [refusal('caller_unverified')] }, ['report_refused: accept']],
  [
    "with an impostor's report, and one that failed its check",
    {},
    { refusals: [refusal('consumer_fenced'), refusal('check_failed')] },
    [],
  ],
  ['that has exited', { liveness: 'exited' }, { state: 'exited' }, ['exited: output restart reassign abandon']],
  [
    'that was adopted and has exited thrice',
    { launched: false, logFile: null },
    { state: 'exited', attempt: 3 },
    ['exited: rebind force_reassign abandon'],
  ],
  ['of a planned task, that has exited', { isTask: true }, { state: 'exited' }, []],
  ['that is idle in a pane', { ...agent('idle'), pane: '%1' }, {}, ['idle: output wake abandon']],
  ['that is idle while its check runs', agent('idle'), { checks: [{ state: 'running' }] }, []],
  ['that awaits permission', agent('awaiting_permission'), {}, ['permission: output attach']],
  ['that is silent', {}, { silent: true }, ['silent: output stop']],
  [
    'that was last seen idle, behind a link that is down',
    { ...agent('idle'), liveness: 'unverifiable' },
    {},
    ['link_down: link_list'],
  ],
])('a worker %s', ([, worker, dispatch, expected]) => {
  expect(brief({ workers: [{ ...WORKER, ...worker }], dispatches: [{ ...DISPATCH, ...dispatch }] })).toEqual(expected);
});

test.for([
  ['that runs', { counts: { queued: 1 } }, []],
  ['that is paused', { jobs: 0, counts: { queued: 1 } }, ['paused: resume']],
  ['that is paused with nothing queued', { jobs: 0 }, []],
  ['that cannot launch', { obstacle: 'The disk is full.' }, ['cannot_launch: task_list']],
  [
    'with more stuck tasks than are listed',
    { counts: { gated: 1, failed: 2 }, stuck: [{ state: 'gated' }, { state: 'failed', dispatch: 'd' }] },
    ['gate: approve cancel', 'task_failed: output task_retry', 'more_tasks: task_list'],
  ],
])('a plan %s', ([, plan, expected]) => {
  expect(brief({ plans: [{ run: 'r', jobs: 4, counts: {}, stuck: [], ...plan }] })).toEqual(expected);
});

test('a run needs a new coordinator only while it has work', () => {
  const runs = [{ id: 'r', owner: { alive: false } }];
  expect(brief({ runs, workers: [WORKER], dispatches: [DISPATCH] })).toEqual(['coordinator_lost: takeover']);
  expect(brief({ runs, workers: [WORKER], dispatches: [{ ...DISPATCH, state: 'succeeded' }] })).toEqual([]);
});

test('a loud worker shows its last three escalations, and hides no other', () => {
  const alarms = ['quiet', 'd', 'd', 'd', 'd'].map((dispatch, seq) => ({
    type: 'escalation',
    dispatch,
    seq,
    text: '\nfirst line\nsecond',
  }));
  expect(needsIn({ alarms }).map(({ seq, text }) => `${seq} ${text}`)).toEqual([0, 2, 3, 4].map((seq) => `${seq} first line`));
});

test("a planned task's failed attempt needs nobody, because it may be tried again", () => {
  const failed = { type: 'worker_done', report: { outcome: 'failed' } };
  expect([needRaisedBy(failed, false), needRaisedBy(failed, true), needRaisedBy({ type: 'task_failed' }, true)]).toEqual([
    'failure',
    false,
    'task_failed',
  ]);
});

test.for([
  [{}, 'show retry'],
  [{ presence: 'closed' }, 'show retry'],
  [{ presence: 'exited', launched: false }, 'show'],
  [{ presence: 'released' }, 'show'],
])('the failure of a worker that is %j offers: %s', ([worker, remedies]) => {
  const alarms = [{ type: 'failure', run: 'r', worker: 'api', dispatch: 'd', text: '' }];
  expect(brief({ alarms, workers: [{ ...WORKER, ...worker }], dispatches: [{ ...DISPATCH, state: 'failed' }] })).toEqual([
    `failure: ${remedies}`,
  ]);
});
