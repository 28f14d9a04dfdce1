// Applies a remote host's observations. A host may speak only for its own workers, and cannot overrule the home's decisions.

import type { Observation } from '../../../../protocol/changes.ts';
import type { SaidsoError } from '../../../../protocol/errors.ts';
import { LIMITS } from '../../../../protocol/limits.ts';
import type { RelayedActivity, UpItem } from '../../../../protocol/relay.ts';
import { newId } from '../../../store/ids.ts';
import type { RemoteRow } from '../../../store/remotes.ts';
import type { Store } from '../../../store/store.ts';
import type { WorkerRow } from '../../../store/workers.ts';
import { type Context, DAEMON, type Signature } from '../../context.ts';
import { publish } from '../../ledger/publish.ts';
import { record } from '../../ledger/record.ts';
import { audit, raiseInRun } from '../../ledger/runs.ts';
import { isChecked, takesSubmissions } from '../../views/submissions.ts';

/** A host may not reuse an id, name another worker's dispatch, or add rows without bound. */
function isPermittedObservation(ctx: Context, worker: WorkerRow, change: Observation): boolean {
  const { store } = ctx;
  if ('dispatch' in change && change.dispatch !== null && store.dispatches.find(change.dispatch)?.workerId !== worker.id)
    return false;
  // A host may not close an adopted worker unasked, because that unpins it, and only the home may decide that.
  if (change.type === 'closed') return worker.closure === 'closing' || worker.launched === 1;
  if (change.type === 'claimed') {
    const isNew = !store.submissions.find(change.claim) && store.refusals.startingWith(change.claim).length === 0;
    const hasRoom = store.submissions.of(change.dispatch).length <= 2 * LIMITS.checkAttempts;
    return (
      isNew &&
      hasRoom &&
      takesSubmissions(ctx, store.dispatches.get(change.dispatch)) &&
      !store.submissions.openOf(change.dispatch)
    );
  }
  if (change.type === 'judged') return store.submissions.find(change.claim)?.dispatchId === change.dispatch;
  if (change.type === 'asked') return !store.questions.find(change.question);
  if (change.type === 'refused') return store.refusals.startingWith(change.refusal).length === 0;
  if (change.type === 'reported') return store.dispatches.reports(change.dispatch).length <= LIMITS.amendmentsPerDispatch;
  return true;
}

/** Tags a refusal with its host, and turns a report that the home cannot accept into a refusal. */
function acceptedForm(store: Store, change: Observation, caller: Signature): Observation {
  if (change.type === 'refused')
    return { ...change, caller: { ...change.caller, host: caller.host }, callerKey: `${caller.host} ${change.callerKey}` };
  if (change.type !== 'reported') return change;
  const { dispatch, report } = change;
  const row = store.dispatches.get(dispatch);
  const acceptsReport = row.endedAt === null || (row.settledBy === 'worker' && row.state === report.outcome);
  // If the task has a check, a success counts only after the host has sent a passing verdict.
  const isProven =
    !isChecked(row, report) ||
    store.submissions.of(dispatch).some(({ state, outcome }) => state === 'passed' && outcome === 'succeeded');
  if (acceptsReport && isProven && change.taskDigest === row.taskDigest) return change;
  const code = change.taskDigest !== row.taskDigest ? 'dispatch_mismatch' : acceptsReport ? 'conflict' : 'dispatch_inactive';
  return {
    type: 'refused',
    dispatch,
    refusal: newId(),
    code,
    method: 'worker_done',
    report,
    caller,
    callerKey: `${caller.host}`,
    reason: code === 'conflict' ? 'Its host has shown no passed run of its check.' : undefined,
  };
}

/** Whether the observation would settle a dispatch whose candidate must be fetched first. */
function needsCandidate({ store }: Context, workerId: string, change: Observation): boolean {
  const isSettling = change.type === 'reported' || (change.type === 'judged' && (change.verdict === 'passed' || change.isLast));
  return Boolean(
    isSettling && store.dispatches.activeOf(workerId)?.id === change.dispatch && store.worktrees.find(workerId)?.kind === 'far',
  );
}

/** From a report on, holds a worker's observations in order until its candidate is fetched. Other workers are not held up. */
export function takeObservation(ctx: Context, link: RemoteRow, item: UpItem): void {
  const { arrivals, workers } = ctx.store;
  const isOwn = workers.find(item.worker)?.remoteId === link.id;
  if (isOwn && (arrivals.waitOf(item.worker) || needsCandidate(ctx, item.worker, item.change))) {
    arrivals.add(item);
    publish(ctx, 'arriving', item.worker);
  } else applyObservation(ctx, link, item);
}

export function applyObservation(ctx: Context, link: RemoteRow, { worker: workerId, change, actor }: UpItem): void {
  const { store } = ctx;
  const worker = store.workers.find(workerId);
  if (worker?.remoteId !== link.id || !isPermittedObservation(ctx, worker, change)) {
    audit(ctx, DAEMON, null, 'link_overreach', { link: link.name, change: change.type });
    return;
  }
  if (worker.presence === 'released' && ['pinned', 'set_up', 'exited', 'closed', 'placement_failed'].includes(change.type))
    return;
  const caller: Signature = {
    role: 'worker',
    worker: worker.name,
    pid: 0,
    program: 'unknown',
    under: null,
    ...actor,
    host: link.name,
  };
  // For a placement that the home ordered, the remote caller is just the relay, so the daemon is recorded as the actor.
  const isOwnOrder = change.type === 'pinned' && worker.placing === 1;
  record(
    ctx,
    (actor || change.type === 'claimed') && !isOwnOrder ? { signature: caller } : DAEMON,
    worker.id,
    acceptedForm(store, change, caller),
  );
}

export function applySignOfLife({ store, heartbeats }: Context, link: RemoteRow, sign: RelayedActivity): void {
  const dispatch = store.dispatches.find(sign.dispatch);
  if (!dispatch || store.workers.get(dispatch.workerId).remoteId !== link.id) return;
  const ago = (ageMs: number | null): number | null => (ageMs === null ? null : Date.now() - ageMs);
  heartbeats.set(dispatch, { phase: sign.phase, lastCallAt: ago(sign.callAgeMs), lastHeartbeatAt: ago(sign.heartbeatAgeMs) });
  // The silence began and ended while the link was down.
  if (!sign.silent && dispatch.silentSince !== null) store.dispatches.update(dispatch.id, { silentSince: null });
}

/** Raises `link_down` or `link_up`, once per change, in each run with a worker on the link. No `failure` means up. */
export function announceLink(ctx: Context, linkId: string, failure: SaidsoError | undefined): void {
  const { store } = ctx;
  const link = store.remotes.find(linkId);
  if (!link || (link.runsToldDown !== null) === Boolean(failure)) return;
  const workers = store.workers.presentAt(linkId);
  // Every run that got `link_down` gets `link_up`, even if its workers have exited meanwhile.
  const runIds: string[] = failure ? [...new Set(workers.map(({ runId }) => runId))] : JSON.parse(link.runsToldDown as string);
  store.remotes.update(linkId, { runsToldDown: failure ? JSON.stringify(runIds) : null });
  for (const runId of runIds.filter((id) => store.runs.find(id))) {
    raiseInRun(ctx, runId, failure ? 'link_down' : 'link_up', { link: link.name, reason: failure?.message });
  }
  for (const { id } of failure ? workers : []) {
    const dispatch = store.dispatches.activeOf(id);
    if (dispatch?.state === 'stopping') record(ctx, DAEMON, id, { type: 'stop_unproven', dispatch: dispatch.id });
  }
}
