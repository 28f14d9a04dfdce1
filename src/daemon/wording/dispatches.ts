// Errors about a dispatch, its questions and its reports.

import { type Advice, type Command, ID, saidso, TEXT } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Exit } from '../../../protocol/objects.ts';
import type { Objection } from '../../../protocol/proof.ts';
import { listSome } from '../../git/paths.ts';
import { CODE_OF_REFUSAL, type RefusalReason } from '../../rules/admission.ts';
import { type Caller, describeCaller } from '../../rules/caller.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { RefusalRow } from '../../store/refusals.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Actor } from '../context.ts';
import type { Wording } from './commands.ts';
import {
  aboutDispatch,
  aboutWorker,
  commandOn,
  conflict,
  inactive,
  invalid,
  mergeByForce,
  notFound,
  overLimit,
  runFlag,
} from './commands.ts';

const NEXT_TASK = ['For the next task:', saidso('brief', '--wait')];
const STOP_WORK = ['Stop working on it.', ...NEXT_TASK];

/** What is known of a call that admission has refused. */
interface RefusedCall {
  ground: RefusalReason;
  caller: Caller;
  /** The id or the prefix that the call gave. */
  given: string | undefined;
  target: DispatchRow | undefined;
  /** The caller's own newest dispatch. */
  own: DispatchRow | undefined;
  /** The name of the worker that the call claimed to be from. */
  name: string | undefined;
  worker: WorkerRow | undefined;
  rebind: Command | undefined;
}

function explain({ ground, caller, given, target, own, name, worker, rebind }: RefusedCall): [message: string, advice: Advice] {
  const handOver = rebind ? [`If you are ${worker?.name} now, have the coordinator run:`, rebind] : saidso('whoami');
  const mayAbandon = target?.endedAt === null && caller.runs.includes(target.runId);
  const asCoordinator = mayAbandon ? ['To end the dispatch yourself:', saidso('abandon', target.id)] : saidso('status');
  switch (ground) {
    case 'unknown_dispatch':
      return [`No single dispatch has the id ${given}.${own ? ` Yours is ${own.id}.` : ''}`, saidso(own ? 'brief' : 'whoami')];
    case 'another_worker':
      return [`Only worker ${name} can speak for ${name}.`, caller.worker ? ownTaskAdvice(own !== undefined) : asCoordinator];
    case 'coordinator':
      return ['Only a worker can do that.', asCoordinator];
    case 'intruder':
      return [
        `Worker ${worker?.name} is pinned to pid ${worker?.pid}${worker?.presence === 'exited' ? ', which has exited' : ''}.`,
        handOver,
      ];
    case 'unverified':
      return [
        'Only the pinned process of a worker, and its descendants, can do that.',
        caller.decidedBy?.sharedHost?.cure ?? handOver,
      ];
    case 'no_dispatch':
      return ['You have no dispatch yet.', saidso('brief', '--wait')];
    case 'other_task':
      return [`That digest does not match the task of dispatch ${target?.id}.`, saidso('brief', '--dispatch', target?.id ?? '')];
    case 'which_dispatch':
      return ['Your process has had more than one dispatch, so a report must name its own with --dispatch.', saidso('brief')];
    case 'inactive':
      return [`Dispatch ${target?.id} is ${target?.state}.`, STOP_WORK];
  }
}

/** Advice for a worker, or another process in its pane, that tried something it may not do. */
export function ownTaskAdvice(hasTask: boolean): Advice {
  return hasTask ? ['For your own task, see:', saidso('brief')] : saidso('whoami');
}

/** Says whether a refused report was stored. Completes "Your report …". */
function describeRefusalRecord(refusalId: string | null): string {
  return refusalId
    ? `is kept as refusal ${refusalId}`
    : `was not kept: you are past the limit of ${LIMITS.refusalsPerCaller} refused reports`;
}

function ended(dispatch: DispatchRow, advice: Advice = saidso('show', dispatch.id)): SaidsoError {
  return inactive(`Dispatch ${dispatch.id} is already ${dispatch.state}.`, advice, aboutDispatch(dispatch));
}

type FailedAttempt = Objection & { attempt: number; attempts: number; exit: Exit | null };

function checkFailed({ endedAt, state }: DispatchRow, { next, ...details }: FailedAttempt, tail: string): SaidsoError {
  const { exit, attempt, attempts, ignored = [], log } = details;
  const count = `does not count (attempt ${attempt} of ${attempts})`;
  const output = tail === '' ? 'It printed nothing.' : `The end of its output:\n${tail}`;
  const message = [
    next
      ? `Your report ${count}.\n${tail}`
      : `The check failed${exit?.code ? ` with status ${exit.code}` : ''}, so your report ${count}. ${output}`,
    log && tail !== '' && `Its whole output is in ${log}`,
    ignored.length > 0 &&
      `It ran in a clean checkout, which lacks these ignored paths of yours: ${listSome(ignored)}. If one is part of your work, stop ignoring it, or stage it with git add -f.`,
  ];
  const advice = `${next ?? 'Fix that and report again.'} If you cannot, report with --outcome failed.`;
  return new SaidsoError(
    'check_failed',
    message.filter(Boolean).join('\n'),
    endedAt === null ? advice : [`The dispatch is ${state}.`, ...NEXT_TASK],
    details,
  );
}

export const dispatchErrors = {
  ended,
  exited: (dispatch: DispatchRow) => ended(dispatch, saidso('abandon', dispatch.id)),
  endedWithIdleWorker: (actor: Actor, dispatch: DispatchRow, worker: WorkerRow) =>
    ended(dispatch, ['To close its worker:', commandOn(actor, 'close', worker)]),
  endedWithWork: (dispatch: DispatchRow) => ended(dispatch, ['To take its work all the same:', mergeByForce(dispatch)]),
  noOpenQuestion: (actor: Actor, worker: WorkerRow) =>
    notFound(`Worker ${worker.name} has no open question.`, saidso('status', runFlag(actor, worker.runId)), aboutWorker(worker)),
  severalQuestions: ({ name }: WorkerRow, questions: string[]) =>
    conflict(
      `Worker ${name} has ${questions.length} open questions, so its name does not say which.`,
      ['To answer the oldest:', saidso('reply', questions[0] as string, TEXT)],
      { questions },
    ),
  questionClosed: (dispatch: DispatchRow) =>
    inactive(
      `The question closed when its dispatch became ${dispatch.state}.`,
      saidso('show', dispatch.id),
      aboutDispatch(dispatch),
    ),
  answeredAlready: (actor: Actor, worker: WorkerRow, dispatch: string) =>
    conflict(
      'That question already has another answer.',
      worker.presence === 'present' ? ['To correct it:', commandOn(actor, 'tell', worker, TEXT)] : saidso('show', dispatch),
    ),
} satisfies Wording;

export const reportErrors = {
  /** `refusal` is the stored report's id. Null if the report was not stored, and absent for a call with no report. */
  refused: (call: RefusedCall, refusal?: string | null) => {
    const [message, advice] = explain(call);
    const stored = refusal === undefined ? '' : ` Your report ${describeRefusalRecord(refusal)}.`;
    const details = { role: call.caller.role, refusal, ...(call.target && aboutDispatch(call.target)) };
    return new SaidsoError(
      CODE_OF_REFUSAL[call.ground],
      `${message} You are ${describeCaller(call.caller)}.${stored}`,
      advice,
      details,
    );
  },
  turnedDown: (error: SaidsoError, refusal: string | null) =>
    error.reworded(`${error.message} It settled nothing, and ${describeRefusalRecord(refusal)}.`, { refusal }),
  damaged: (error: SaidsoError, refusal: string | null) =>
    error.reworded(`${error.message} It settled nothing. What could be read ${describeRefusalRecord(refusal)}.`, { refusal }),
  schemaMismatch: (why: string) => invalid(why, ['Report again, with --data JSON. To see the schema:', saidso('brief')]),
  verdictPending: () =>
    conflict(
      'Your earlier report still waits for its verdict, and this one differs from it.',
      'To wait for that verdict, send the earlier report again, word for word.',
    ),
  checkFailed,
  earlierCheckFailed: (error: SaidsoError, refusal: string | null) =>
    error.reworded(
      `This is about your earlier report. The new one was not checked, and ${describeRefusalRecord(refusal)}. ${error.message}`,
      {
        refusal,
      },
    ),
  noVerdict: ({ id, reason }: RefusalRow) =>
    inactive(`${reason} Your report ${describeRefusalRecord(id)}.`, STOP_WORK, { refusal: id }),
  amendedTooOften: () =>
    overLimit(`This report has been amended ${LIMITS.amendmentsPerDispatch} times, and takes no more. This one was not kept.`, [
      'The dispatch is settled.',
      ...NEXT_TASK,
    ]),
  pruned: () => notFound('The run of that report has been pruned.', saidso('whoami')),
  notAReport: ({ id, method }: RefusalRow) =>
    invalid(`Refusal ${id} is a refused ${method} call, not a report.`, saidso('status', '--all'), { refusal: id }),
  unattributed: ({ id }: RefusalRow) =>
    invalid(`Refusal ${id} named no dispatch.`, saidso('accept', id, '--dispatch', ID), { refusal: id }),
  acceptedAlready: ({ id, dispatchId }: RefusalRow) =>
    conflict(`Refusal ${id} has settled a dispatch already.`, saidso('show', dispatchId as string), { refusal: id }),
} satisfies Wording;
