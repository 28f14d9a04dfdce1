// A worker that reports again after its success may have gone on editing. Those edits are in no candidate.

import { isDeepStrictEqual } from 'node:util';
import type { Report } from '../../../protocol/objects.ts';
import type { Context, Requester } from '../context.ts';
import { record } from '../ledger/record.ts';
import { commit } from '../ledger/transactions.ts';
import { changesView, describeLaterEdits } from '../views/proof.ts';
import { takesSubmissions } from '../views/submissions.ts';
import { editedSince } from '../worktrees/snapshots.ts';

const GENERIC_WARNING =
  'Your earlier report settled this dispatch. Whatever you have edited since is not checked, and is not in its change.';

/** Records which files differ from the candidate, for `results` and `merge`. Resolves to a warning for the worker. */
export async function noteLaterEdits(
  ctx: Context,
  actor: Requester,
  dispatchId: string,
  { files }: Report,
): Promise<string | undefined> {
  const { dispatches, snapshots } = ctx.store;
  const dispatch = dispatches.find(dispatchId);
  if (!dispatch || !takesSubmissions(ctx, dispatch)) return undefined;
  const snapshot = snapshots.of(dispatchId);
  if (!snapshot || dispatch.state !== 'succeeded' || dispatches.newestOf(dispatch.workerId)?.id !== dispatchId)
    return GENERIC_WARNING;
  const changes = changesView(ctx, snapshot);
  try {
    const paths = await editedSince(ctx, dispatch.workerId, changes, files, ctx.processes.kernel.details(actor.pid).cwd);
    if (!isDeepStrictEqual(paths, changes.later ?? []))
      await commit(ctx, () => record(ctx, actor, dispatch.workerId, { type: 'edited_later', dispatch: dispatchId, paths }));
    return describeLaterEdits(ctx, dispatch, { isForWorker: true });
  } catch {
    return GENERIC_WARNING;
  }
}
