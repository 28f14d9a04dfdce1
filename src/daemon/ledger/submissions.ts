import type { ChangeOf } from '../../../protocol/changes.ts';
import { checkView, proofView } from '../views/proof.ts';
import { isChecked } from '../views/submissions.ts';
import { describeFailedCheck } from '../wording/verdicts.ts';
import { canBeWoken, raiseIdle } from './agents.ts';
import type { Appliers, Entry } from './entry.ts';
import { closeSubmission } from './verdicts.ts';
import { moveForExit } from './workers.ts';

function failDispatch(entry: Entry, { dispatch: id, claim: submission, changes }: ChangeOf<'judged'>): void {
  const { ctx, store, worker } = entry;
  const check = checkView(ctx, store.submissions.get(submission));
  const reason = describeFailedCheck(check.tail);
  if (!entry.move(id, 'accepted_failed', { settledBy: 'check', reason })) return;
  if (changes) store.snapshots.add(worker.runId, id, changes);
  entry.raise('check_failed', id, { check, reason, proof: proofView(ctx, store.dispatches.get(id), changes) });
}

/** Raises `worker_idle` if the agent ended its turn during the check and no hook can wake it to see the failure. */
function raiseIfUnwakeable(entry: Entry, dispatchId: string): void {
  const agent = entry.store.agents.of(entry.worker.id);
  if (agent?.activity === 'idle' && !canBeWoken(entry)) raiseIdle(entry, dispatchId, { cause: 'check_failed' });
}

export const submissionAppliers: Appliers<'claimed' | 'judged'> = {
  claimed(entry, { dispatch, claim: id, report, cwd }) {
    const { store, worker, actor } = entry;
    // Store the directory with the submission, so that the check runs there even if the worker moves meanwhile.
    const { directory } = store.dispatches.get(dispatch);
    store.submissions.add(
      worker.runId,
      { id, dispatchId: dispatch, caller: JSON.stringify(actor.signature), cwd, directory },
      report,
    );
    entry.note('claimed', dispatch, { claim: id, outcome: report.outcome });
    // A remote host admitted the report before it learned that the home had ended the dispatch.
    if (store.dispatches.get(dispatch).endedAt !== null) entry.endSubmission(dispatch);
  },

  judged(entry, change) {
    const { ctx, store, worker } = entry;
    const { dispatch: id, verdict, exit } = change;
    const [dispatch, submission] = [store.dispatches.get(id), store.submissions.get(change.claim)];
    if (submission.state !== 'open') return;
    closeSubmission(ctx, submission, change);
    if (isChecked(dispatch, submission)) entry.note('checked', id, { claim: submission.id, verdict, exit });
    if (verdict === 'passed') return;
    if (verdict === 'failed')
      store.dispatches.update(id, { lastCause: describeFailedCheck(checkView(ctx, store.submissions.get(submission.id)).tail) });
    if (change.isLast) failDispatch(entry, change);
    else if (worker.presence === 'exited')
      moveForExit(entry, dispatch, { reason: null, exit: JSON.parse(worker.exit ?? 'null'), tail: '' });
    else if (verdict === 'failed') raiseIfUnwakeable(entry, id);
  },
};
