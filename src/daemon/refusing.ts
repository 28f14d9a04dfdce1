// What a refused caller is told, and what is kept of its call.
import { type ErrorCode, SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { Actor, Report } from '../../protocol/objects.ts';
import type { Hint } from '../../protocol/undelivered.ts';
import { type Claim, CODE_OF_GROUND, type Refused } from '../rules/admission.ts';
import { describeCaller, lastingProcess, nearestWorker, ownRuns } from '../rules/caller.ts';
import { type Ancestor, isInteractiveShell, paneRoot, tmuxServer } from '../rules/process.ts';
import type { DispatchRow } from '../store/dispatches.ts';
import { newId } from '../store/ids.ts';
import type { WorkerRow } from '../store/workers.ts';
import { quote } from '../text/quote.ts';
import { holdsItsName, ownTaskAdvice } from './advice.ts';
import { hintedWorker, hintFromKernel } from './attribution.ts';
import type { Call } from './call.ts';
import type { Daemon } from './daemon.ts';
import { record } from './ledger/record.ts';

export type HintedClaim = Claim & { hint?: Hint | undefined };

// Refusals with no dispatch go on for as long as their caller does, so their limit is by the hour.
const STRAY_WINDOW_MS = 3_600_000;

/** A refusal, and all that is needed to store it once its caller has gone. */
export interface Rejection {
  code: ErrorCode;
  method: string;
  actor: Actor;
  /** Groups the refusals of one caller, for the limit. */
  callerKey: string;
  report: Report | null;
  reason?: string | undefined;
  dispatchId: string | null;
  /** For one with no dispatch: the worker, or else the run, whose audit trail it belongs in. */
  workerId: string | undefined;
  runId: string | null;
}

/** Writes a refusal to the audit trail, and to its dispatch if it has one. Returns its id, unless the caller is past its limit. */
export function storeRefusal(daemon: Daemon, rejection: Rejection): string | null {
  const { code, method, actor, callerKey, report, reason, dispatchId, workerId, runId } = rejection;
  const { store } = daemon;
  const since = dispatchId ? 0 : Date.now() - STRAY_WINDOW_MS;
  if (store.refusals.countBy(callerKey, dispatchId, report !== null, since) >= LIMITS.refusalsPerCaller) return null;
  const id = newId();
  daemon.log.info({ code, method, peer: actor.pid, role: actor.role, dispatch: dispatchId }, 'refused');
  if (workerId) {
    const refused = { dispatch: dispatchId, refusal: id, code, method, report, caller: actor, callerKey, reason };
    record(daemon, workerId, { type: 'refused', ...refused }, actor);
  } else {
    store.refusals.add({ id, dispatchId: null, callerKey, code, method, caller: actor, reason: reason ?? null }, report);
    store.journal.add({ runId, action: 'refused', actor, detail: { refusal: id, code, method } }, false);
  }
  return id;
}

/** A report whose sender has gone can reach us more than once: as a request, sent again, and as a note. */
export function storeOnce(daemon: Daemon, rejection: Rejection & { report: Report }): string | null {
  const { dispatches, refusals } = daemon.store;
  const { dispatchId, report } = rejection;
  const isSame = ({ outcome, summary }: Report): boolean => outcome === report.outcome && summary === report.summary;
  if (dispatchId && (!dispatches.find(dispatchId) || dispatches.reports(dispatchId).some(isSame))) return null;
  return refusals.withReport(dispatchId, report) ?? storeRefusal(daemon, rejection);
}

/** A report from no worker's pane is listed on the dispatch that its hints point to. */
export function rejectionOf<R extends Report | null>(
  call: Call,
  code: ErrorCode,
  named: DispatchRow | undefined,
  report: R,
  hint: Hint = {},
): Rejection & { report: R } {
  const { daemon, store, caller, actor, method } = call;
  const guess = (): WorkerRow | undefined =>
    hintedWorker(daemon, hintFromKernel(daemon, caller.chain)) ?? hintedWorker(daemon, hint);
  const workerId = named?.workerId ?? (report ? (nearestWorker(caller) ?? guess())?.id : undefined);
  const target = named ?? (workerId && !nearestWorker(caller) ? store.dispatches.newestOf(workerId) : undefined);
  const callerKey = lastingProcess(caller)?.incarnation ?? 'unknown';
  const runId = call.refusedRunId ?? ownRuns(caller)[0] ?? null;
  return { code, method, actor, callerKey, report, dispatchId: target?.id ?? null, workerId, runId };
}

/** The command that would make the caller this worker, where that could work. */
export function rebindCommand(call: Call, worker: WorkerRow): string | undefined {
  const { caller, store } = call;
  const isBeingStopped = store.dispatches.activeOf(worker.id)?.state === 'stopping';
  if (worker.presence === 'released' || isBeingStopped || !holdsItsName(call, worker)) return undefined;
  const { chain } = caller;
  const top = lastingProcess(caller);
  // A root that held the former agent is a shell or a wrapper, and no agent.
  const isAgent = (process: Ancestor): boolean => !isInteractiveShell(process) && process.incarnation !== worker.paneRoot;
  const agent = chain.slice(1, top ? chain.indexOf(top) + 1 : 0).findLast(isAgent);
  const isOwnPane = caller.role === 'intruder' && top === paneRoot(chain) && worker.tmuxServer === tmuxServer(chain)?.incarnation;
  // With no agent there, as when a person typed the command, the pane has nothing to pin.
  const process = agent && (isOwnPane ? `--pane ${worker.pane}` : `--pid ${agent.pid}`);
  const run = store.runs.get(worker.runId);
  return process && `saidso rebind ${quote(worker.name)} ${process} --run ${run.homeRunId ?? run.id}`;
}

function explain(call: Call, { ground, target }: Refused<DispatchRow>, claim: Claim): [message: string, next: string] {
  const { caller, store } = call;
  const own = caller.worker && store.dispatches.newestOf(caller.worker.id);
  const workerId = target?.workerId ?? caller.intrudes[0]?.id;
  const worker = workerId === undefined ? undefined : store.workers.get(workerId);
  const rebind = worker && rebindCommand(call, worker);
  const handOver = rebind ? `If you are ${worker?.name} now, have the coordinator run: ${rebind}` : 'saidso whoami';
  const isItsToEnd = target?.endedAt === null && caller.runs.includes(target.runId);
  const asCoordinator = isItsToEnd ? `To end the dispatch yourself: saidso abandon ${target.id}` : 'saidso status';
  const claimed =
    claim.from && claim.from !== caller.worker?.name && store.workers.isNameKnown(claim.from) ? claim.from : worker?.name;

  switch (ground) {
    case 'unknown_dispatch':
      return [
        `No single dispatch has the id ${claim.dispatch}.${own ? ` Yours is ${own.id}.` : ''}`,
        own ? 'saidso brief' : 'saidso whoami',
      ];
    case 'another_worker':
      return [`Only worker ${claimed} can speak for ${claimed}.`, caller.worker ? ownTaskAdvice(call) : asCoordinator];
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
      return ['You have no dispatch yet.', 'saidso brief --wait'];
    case 'other_task':
      return [`That digest is not of the task of dispatch ${target?.id}.`, `saidso brief --dispatch ${target?.id}`];
    case 'which_dispatch':
      return ['Your process has had more than one dispatch, so a report must name its own with --dispatch.', 'saidso brief'];
    case 'inactive':
      return [`Dispatch ${target?.id} is ${target?.state}.`, 'Stop working on it. For the next task: saidso brief --wait'];
  }
}

export function refusalError(call: Call, refused: Refused<DispatchRow>, claim: Claim, postscript = ''): SaidsoError {
  const [message, next] = explain(call, refused, claim);
  return new SaidsoError(CODE_OF_GROUND[refused.ground], `${message} You are ${describeCaller(call.caller)}.${postscript}`, next);
}

/** What became of a refused report. */
export function fateOf(refusalId: string | null): string {
  return refusalId
    ? `is kept as refusal ${refusalId}`
    : `was not kept: you are past the limit of ${LIMITS.refusalsPerCaller} refused reports`;
}

/** Keeps the refusal, with the text of a report, and says so. */
export function refuse(call: Call, refused: Refused<DispatchRow>, claim: HintedClaim, report: Report | null = null): SaidsoError {
  const rejection = rejectionOf(call, CODE_OF_GROUND[refused.ground], refused.target, report, claim.hint);
  const id =
    report && call.caller.chain.length === 0
      ? storeOnce(call.daemon, { ...rejection, report })
      : storeRefusal(call.daemon, rejection);
  return refusalError(call, refused, claim, report ? ` Your report ${fateOf(id)}.` : '');
}
