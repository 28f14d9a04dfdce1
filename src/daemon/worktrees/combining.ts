// Builds a task's base from the work of earlier tasks, or moves it to a new base. Runs on the host that has the candidates.

import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import type { Params, Result } from '../../../protocol/methods.ts';
import { type Checkout, historyOf } from '../../git/checkout.ts';
import { combine, rebaseOwnChanges, type Work } from '../../git/combine.ts';
import { commitTree, newestAmong } from '../../git/commits.ts';
import { markedFiles, markersLeft } from '../../git/markers.ts';
import { listSome } from '../../git/paths.ts';
import { keepAll } from '../../git/preserve.ts';
import { baseRefFor, keepCommit } from '../../git/refs.ts';
import { commitAt, git } from '../../git/run.ts';
import type { Version } from '../../git/shared-work.ts';
import { holds } from '../../git/shared-work.ts';
import type { Snapshot } from '../../git/snapshot.ts';
import { trailOf } from '../../git/trail.ts';
import { moveBranch, moveInPlace, restartHistory } from '../../git/worktree.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import { supersededWith } from '../../store/worktrees.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { worktreeErrors } from '../wording/worktrees.ts';
import { boundedPaths } from './bounded-paths.ts';
import { planWorktree, singleCommitColumns } from './making.ts';
import { removeWorktree } from './removing.ts';
import { checkoutOf, originOf, withWorktree, worktreeLineageOf } from './rows.ts';
import { snapshotOf } from './snapshots.ts';

export type Beginning = Result<'relay_combine'>;
export type CombineRequest = Omit<Params<'relay_combine'>, 'cwd'>;

/** The candidates of the given dispatches, skipping any in another repository. */
function workIn(ctx: Context, commonDir: string, dispatchIds: string[]): Work[] {
  const { dispatches, workers, worktrees, snapshots } = ctx.store;
  return dispatchIds.toSorted().flatMap((id) => {
    const { workerId } = dispatches.get(id);
    const [{ name }, versions] = [workers.get(workerId), snapshots.versionsOf(workerId)];
    if (worktrees.find(workerId)?.commonDir !== commonDir) return [];
    const commit = versions.find(({ dispatchId }) => dispatchId === id)?.commit;
    if (commit) return { name, commit, versions };
    throw worktreeErrors.nothingToPassOn(name);
  });
}

async function markersIn(repository: Checkout, commit: string): Promise<Beginning['markers']> {
  const files = await markedFiles(historyOf(repository), commit);
  return files.length > 0 ? { commit, files: listSome(files) } : undefined;
}

/** The work that `root` has not merged. */
async function missingFrom(repository: Checkout, root: string, works: Work[]): Promise<Work[]> {
  const missing: Work[] = [];
  for (const work of works) if (!(await holds(repository, root, work.commit))) missing.push(work);
  return missing;
}

/** Resolves the REF of `--onto`. A branch wins over a tag of the same name, and HEAD means the user's checkout. */
export async function resolveOnto(ctx: Context, row: WorktreeRow, revision: string): Promise<string> {
  const worktree = checkoutOf(ctx, row);
  const origin = existsSync(row.origin) ? originOf(worktree, row) : historyOf(worktree);
  const found = (await commitAt(origin, `refs/heads/${revision}`)) ?? (await commitAt(origin, revision));
  if (found) return found;
  throw worktreeErrors.noOnto(row.origin, revision);
}

/** Saves a live worker's files and commits in refs, as removing the worktree would. Resolves to the commit of its files. */
async function saveLiveWorktree(row: WorktreeRow, worktree: Checkout, { tree, head }: Snapshot): Promise<string> {
  const history = historyOf(worktree);
  const files = await commitTree(history, tree, [head], `What was in ${basename(row.path)}`);
  await keepAll(history, row.path, row.branch, { head, files, trail: await trailOf(worktree, JSON.parse(row.trail)) }, []);
  return files;
}

/**
 * Moves a worker's change onto another base. A live worker's worktree is updated in place. Otherwise the worktree is removed, and
 * the next launch recreates it. Either way the files are saved in a ref first, so a crash loses nothing.
 */
async function moveOnto(
  ctx: Context,
  { id, path }: WorktreeRow,
  repository: Checkout,
  base: { commit: string; name: string },
): Promise<{ files: string; undone: Beginning['undone'] }> {
  const { name, presence } = ctx.store.workers.get(id);
  const { reason } = presence === 'present' ? {} : await removeWorktree(ctx, id);
  if (reason) throw worktreeErrors.notUpdated(path, reason);
  return withWorktree(ctx, id, async (row) => {
    const [worktree, isLive] = [checkoutOf(ctx, row), row.stage === 'ready'];
    const { merged, ...lineage } = worktreeLineageOf(ctx, worktree, row);
    // Earlier work that has landed is left out of the change only if the new base has it.
    const isHeld = merged && (await holds(repository, base.commit, merged.commit));
    const own = await snapshotOf(ctx, row, worktree, isHeld ? { ...lineage, merged } : lineage);
    const kept = isLive ? await saveLiveWorktree(row, worktree, own) : (row.keptCommit as string);
    const { commit: files, yielded } = await rebaseOwnChanges(repository, { ...own, name }, base);
    await keepCommit(repository, path, files);
    await git(repository, ['update-ref', baseRefFor(id), base.commit]);
    if (isLive) {
      await moveInPlace(worktree, own.tree, files);
      await restartHistory(worktree, row.branch, files);
    } else await moveBranch(repository, row.branch, files);
    const carried = yielded.length > 0 ? [] : [kept, ...ctx.store.snapshots.versionsOf(id).map((version) => version.commit)];
    const patch = {
      ...singleCommitColumns(files, base.commit),
      superseded: supersededWith(row, [...carried, files]),
      ...(yielded.length > 0 && { yielded: JSON.stringify({ commit: kept, paths: boundedPaths(yielded) }) }),
    };
    await commit(ctx, () => ctx.store.worktrees.update(id, patch));
    return { files, undone: yielded.length > 0 ? { commit: kept, files: listSome(yielded) } : undefined };
  });
}

/**
 * The conflict markers that a retry must resolve. Files that the last attempt resolved are not listed, but the retry's report is
 * still checked for their markers.
 */
async function markersForRetry(repository: Checkout, base: string, latest: string): Promise<Beginning['markers']> {
  const markers = (await markersIn(repository, latest)) ?? (await markersIn(repository, base));
  return markers && { ...markers, files: listSome(await markersLeft(historyOf(repository), markers.commit, latest)) };
}

/**
 * For a new worker that takes over from one whose worktree is unreachable. Returns as `files` the old candidate on the new base.
 */
export async function carryCandidate(
  repository: Checkout,
  { name, base, commit }: Pick<Version, 'base' | 'commit'> & { name: string },
  beginning: Beginning,
): Promise<{ beginning: Beginning; files: string }> {
  const onto = { commit: beginning.base, name: 'its new base' };
  const { commit: files, yielded } = await rebaseOwnChanges(repository, { name, base, tree: commit }, onto);
  const undone = yielded.length > 0 ? { commit, files: listSome(yielded) } : undefined;
  return {
    files,
    beginning: { ...beginning, markers: await markersForRetry(repository, beginning.base, files), isMoved: true, undone },
  };
}

/** The newest commit of a worker's files. A candidate from before a move to another base is out of date. */
function latestOf({ store }: Context, { id, base, stage, keptCommit, superseded }: WorktreeRow): string {
  const reported = stage === 'removed' ? undefined : store.snapshots.versionsOf(id).at(-1)?.commit;
  return (reported && !superseded.includes(reported) ? reported : keptCommit) ?? base;
}

/** If an earlier task has produced new work since the last attempt, combines the work again, because old clashes may be gone. */
export async function baseForRetry(
  ctx: Context,
  row: WorktreeRow,
  { base: revision = row.base, dispatches, isOnto }: CombineRequest,
): Promise<Pick<Beginning, 'root' | 'base'>> {
  const repository = historyOf(checkoutOf(ctx, row));
  const root = isOnto ? await resolveOnto(ctx, row, revision) : revision;
  const works = await missingFrom(repository, root, workIn(ctx, row.commonDir, dispatches));
  const newest = await newestAmong(repository, [row.base, ...works.map((work) => work.commit)]);
  const isCurrent = !isOnto && newest.every((each) => each === row.base);
  return { root, base: isCurrent ? row.base : (await combine(repository, { name: 'its base', commit: root }, works)).commit };
}

async function updateForRetry(ctx: Context, row: WorktreeRow, request: CombineRequest): Promise<Beginning> {
  const [repository, { isOnto }] = [historyOf(checkoutOf(ctx, row)), request];
  const { root, base } = await baseForRetry(ctx, row, request);
  if (base === row.base) return { root, base, markers: await markersForRetry(repository, base, latestOf(ctx, row)) };
  const { files, undone } = await moveOnto(ctx, row, repository, {
    commit: base,
    name: isOnto ? 'its new base' : 'the tasks before it',
  });
  return { root, base, markers: await markersForRetry(repository, base, files), isMoved: true, undone };
}

/** For a retry, `request.base` is the last attempt's `root`, or with `isOnto` the REF of `--onto`. */
export async function combineWork(ctx: Context, caller: CallerEnvironment, request: CombineRequest): Promise<Beginning> {
  const row = request.worker === undefined ? undefined : ctx.store.worktrees.find(request.worker);
  if (row) return updateForRetry(ctx, row, request);
  const { origin, base: root } = await planWorktree(ctx, caller, request.base);
  const works = await missingFrom(origin, root, workIn(ctx, origin.commonDir, request.dispatches));
  const combined = await combine(origin, { name: 'its base', commit: root }, works);
  return { root, base: combined.commit, markers: combined.hasMarkers ? await markersIn(origin, combined.commit) : undefined };
}
