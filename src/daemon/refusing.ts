// What a refused caller is told, and what is kept of its call.
import { type ErrorCode, SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { Report } from '../../protocol/objects.ts';
import { type Claim, CODE_OF_GROUND, type Refused } from '../rules/admission.ts';
import { describeCaller, lastingProcess, nearestWorker, ownRuns } from '../rules/caller.ts';
import { type Ancestor, isInteractiveShell, paneRoot, tmuxServer } from '../rules/process.ts';
import type { DispatchRow } from '../store/dispatches.ts';
import { newId } from '../store/ids.ts';
import type { WorkerRow } from '../store/workers.ts';
import { quote } from '../text/quote.ts';
import type { Call } from './call.ts';
import { record } from './ledger/record.ts';

// Refusals with no dispatch go on for as long as their caller does, so their limit is by the hour.
const STRAY_WINDOW_MS = 3_600_000;

/** Writes a refusal to the audit trail, and to its dispatch if it has one. Returns its id, unless the caller is past its limit. */
export function keepRefusal(call: Call, code: ErrorCode, target?: DispatchRow, report: Report | null = null): string | null {
  const { daemon, store, caller, actor, method } = call;
  const callerKey = lastingProcess(caller)?.incarnation ?? 'unknown';
  const since = target ? 0 : Date.now() - STRAY_WINDOW_MS;
  if (store.refusals.countBy(callerKey, target?.id ?? null, report !== null, since) >= LIMITS.refusalsPerCaller) return null;
  const id = newId();
  daemon.log.info({ code, method, peer: actor.pid, role: actor.role, dispatch: target?.id }, 'refused');
  const workerId = target?.workerId ?? (report && nearestWorker(caller)?.id);
  if (workerId) {
    record(
      daemon,
      workerId,
      { type: 'refused', dispatch: target?.id ?? null, refusal: id, code, method, report, caller: actor, callerKey },
      actor,
    );
  } else {
    store.refusals.add({ id, dispatchId: null, callerKey, code, method, caller: actor }, report);
    const runId = call.refusedRunId ?? ownRuns(caller)[0] ?? null;
    store.journal.add({ runId, action: 'refused', actor, detail: { refusal: id, code, method } }, false);
  }
  return id;
}

/** The command that would make the caller this worker, where that could work. */
export function rebindCommand({ caller, store }: Call, worker: WorkerRow): string | undefined {
  const { chain } = caller;
  const top = lastingProcess(caller);
  // A root that held the former agent is a shell or a wrapper, and no agent.
  const isAgent = (process: Ancestor): boolean => !isInteractiveShell(process) && process.incarnation !== worker.paneRoot;
  const agent = chain.slice(1, top ? chain.indexOf(top) + 1 : 0).findLast(isAgent);
  const isOwnPane = caller.role === 'intruder' && top === paneRoot(chain) && worker.tmuxServer === tmuxServer(chain)?.incarnation;
  const process = isOwnPane ? `--pane ${worker.pane}` : agent && `--pid ${agent.pid}`;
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
  const asCoordinator = 'To end a dispatch yourself, use `saidso abandon` or `saidso stop`.';
  const claimed =
    claim.from && claim.from !== caller.worker?.name && store.workers.isNameKnown(claim.from) ? claim.from : worker?.name;

  switch (ground) {
    case 'unknown_dispatch':
      return [
        `No single dispatch has the id ${claim.dispatch}.${own ? ` Yours is ${own.id}.` : ''}`,
        own ? 'saidso brief' : 'saidso whoami',
      ];
    case 'another_worker':
      return [
        `Only worker ${claimed} can speak for ${claimed}.`,
        caller.worker ? 'For your own task, see: saidso brief' : asCoordinator,
      ];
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
      return ['You have had more than one dispatch, so a report must name its own with --dispatch.', 'saidso brief'];
    case 'inactive':
      return [`Dispatch ${target?.id} is ${target?.state}.`, 'Stop working on it. For the next task: saidso brief --wait'];
  }
}

export function refusalError(call: Call, refused: Refused<DispatchRow>, claim: Claim, postscript = ''): SaidsoError {
  const [message, next] = explain(call, refused, claim);
  return new SaidsoError(CODE_OF_GROUND[refused.ground], `${message} You are ${describeCaller(call.caller)}.${postscript}`, next);
}

/** Keeps the refusal, with the text of a report, and says so. */
export function refuse(call: Call, refused: Refused<DispatchRow>, claim: Claim, report: Report | null = null): SaidsoError {
  const id = keepRefusal(call, CODE_OF_GROUND[refused.ground], refused.target, report);
  const fate = id
    ? `is kept as refusal ${id}`
    : `was not kept: you are past the limit of ${LIMITS.refusalsPerCaller} refused reports`;
  return refusalError(call, refused, claim, report ? ` Your report ${fate}.` : '');
}
