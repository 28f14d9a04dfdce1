// Applies the change of a dispatch to a caller's checkout.

import type { Result } from '../../../protocol/methods.ts';
import type { Changes } from '../../../protocol/proof.ts';
import type { Checkout } from '../../git/checkout.ts';
import { mergeInto } from '../../git/merge.ts';
import { nameSome } from '../../git/paths.ts';
import { commitAt } from '../../git/run.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { joinWarnings } from '../../text/warning.ts';
import type { Context } from '../context.ts';
import { changesView, describeLaterEdits, heldView } from '../views/proof.ts';
import { worktreeView } from '../views/rows.ts';
import { mergeErrors, worktreeErrors } from '../wording/worktrees.ts';
import { checkoutAt } from './rows.ts';
import { subjectOf } from './snapshots.ts';

function requireMergeable(ctx: Context, dispatch: DispatchRow, force: boolean): Changes {
  const snapshot = ctx.store.snapshots.of(dispatch.id);
  const worker = requireWorktree(ctx.store.workers.get(dispatch.workerId));
  const held = heldView(ctx, dispatch, 'short');
  if (held && !force) throw mergeErrors.held(worker, dispatch, held);
  if (snapshot && (dispatch.state === 'succeeded' || force)) return changesView(ctx, snapshot, 'short');
  if (snapshot) throw mergeErrors.notSucceeded(worker, dispatch);
  if (dispatch.endedAt === null) throw mergeErrors.notReported(worker, dispatch);
  throw mergeErrors.noSnapshot(worker, dispatch, worktreeView(worker)?.keptAt);
}

export function requireWorktree(worker: WorkerRow): WorkerRow {
  if (worker.worktree !== null) return worker;
  throw worktreeErrors.none(worker);
}

/**
 * Refuses to merge a far worker's snapshot until the caller has fetched it. The daemon does not fetch it, because a link's
 * command need not be ssh, and the person may want to look first.
 */
async function requireFetched(
  checkout: Checkout,
  worker: WorkerRow,
  dispatchId: string,
  { commit, ref }: Changes,
): Promise<void> {
  const fetched = `refs/saidso/fetched/${dispatchId}`;
  if ((await commitAt(checkout, fetched)) === commit) return;
  // The far host chose these words, and they become an argument of git.
  if (!ref.startsWith('refs/saidso/')) throw mergeErrors.foreignRef(worker);
  throw mergeErrors.notFetched(worker, worktreeView(worker)?.repository, `${ref}:${fetched}`);
}

function describeSentBack({ store }: Context, { name }: WorkerRow, dispatch: DispatchRow): string | undefined {
  const task = store.tasks.find(dispatch.taskId);
  if (!task || dispatch.state !== 'succeeded') return undefined;
  if (task.state !== 'succeeded') return `Task ${name} has been sent back, and this is the work that it had before.`;
  return task.unmet > 0 ? `A task before ${name} has been sent back, and this brings in the work that it had before.` : undefined;
}

function describeNested(worker: WorkerRow, { nested }: Changes): string | false {
  return (
    nested.length > 0 &&
    `Any files and commits that ${worker.name} made in ${nameSome(nested)} are not merged. They are only in ${worktreeView(worker)?.path}.`
  );
}

/** The workers whose work a dispatch may hold: its own, and those of the tasks before it. */
function sourcesOf({ store }: Context, { taskId, workerId }: DispatchRow): WorkerRow[] {
  const ids = store.tasks.allBefore(taskId).flatMap((task) => (task.hasWorktree && task.workerId) || []);
  return [...ids, workerId].map((id) => store.workers.get(id));
}

export type Merge = Result<'merge'> & {
  /** The dispatches whose work the checkout now has from this one. */
  dispatchIds: string[];
};

export async function mergeWork(ctx: Context, caller: CallerEnvironment, dispatch: DispatchRow, force: boolean): Promise<Merge> {
  const [worker, changes] = [ctx.store.workers.get(dispatch.workerId), requireMergeable(ctx, dispatch, force)];
  const checkout = await checkoutAt(ctx, caller);
  if (whereIs(worker).is === 'far') await requireFetched(checkout, worker, dispatch.id, changes);
  else if (!(await commitAt(checkout, changes.commit))) {
    throw mergeErrors.otherRepository(worker, worktreeView(worker)?.repository, checkout.directory);
  }
  const { snapshots, dispatches, texts } = ctx.store;
  const histories = sourcesOf(ctx, dispatch).map(({ id }) => snapshots.versionsOf(id));
  const subject = subjectOf(worker.name, texts.read(dispatches.reports(dispatch.id)[0]?.summary ?? null, 'short') ?? '');
  return ctx.locks.inTurn(checkout.commonDir, async () => {
    const merged = await mergeInto(checkout, changes.commit, histories, subject);
    if ('clashes' in merged) {
      if (merged.with === 'edits') throw mergeErrors.clashWithEdits(worker, merged.clashes);
      throw mergeErrors.clash(worker, dispatch, merged.clashes, (await commitAt(checkout, 'HEAD')) as string);
    }
    const { candidates, ...result } = merged;
    const dispatchIds = histories.flat().flatMap(({ commit, dispatchId }) => (candidates.includes(commit) ? dispatchId : []));
    const later = dispatchIds.map((id) => describeLaterEdits(ctx, dispatches.get(id)));
    return {
      ...result,
      dispatchIds,
      warning: joinWarnings(describeSentBack(ctx, worker, dispatch), describeNested(worker, changes), ...later),
    };
  });
}
