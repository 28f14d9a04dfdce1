// Creates a worker's worktree. The row is stored before git runs, so the next daemon can clean up whatever a crash leaves.

import { existsSync } from 'node:fs';
import { mkdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Launch } from '../../../protocol/placement.ts';
import type { Worktree } from '../../../protocol/proof.ts';
import { type Checkout, essentialVariables, historyOf } from '../../git/checkout.ts';
import { copyIncluded, includedPaths } from '../../git/included.ts';
import { noteIncluded } from '../../git/prepared.ts';
import { baseRefFor, branchFor, worktreeName } from '../../git/refs.ts';
import { allEnded, commitAt, git, tryGit, withoutGitLocation } from '../../git/run.ts';
import { shareKeys } from '../../git/scratch.ts';
import { tipsContaining, userBranches } from '../../git/trail.ts';
import { addDetached, addWorktree, addWorktreeAgain, deleteWorktree, fillWorktree, moveBranch } from '../../git/worktree.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import type { Context } from '../context.ts';
import { releaseEnvironment } from '../ledger/environments.ts';
import { commit } from '../ledger/transactions.ts';
import { worktreeErrors } from '../wording/worktrees.ts';
import { processesUsing } from './processes-using.ts';
import { removeWorktree } from './removing.ts';
import { checkoutAt, checkoutOf, folderFor, originOf, summaryOf, withWorktree } from './rows.ts';

export type Origin = Awaited<ReturnType<typeof checkoutAt>>;

/** How many rounds to wait for a git command that has outlived its daemon. */
const ORPHANED_GIT_ROUNDS = 300;
const ROUND_MS = 100;

async function baseIn(origin: Origin, revision: string): Promise<string> {
  const base = await commitAt(origin, revision);
  if (base) return base;
  throw worktreeErrors.noCommit(origin.directory, revision);
}

/** Finds the caller's checkout and resolves the base, or throws. Creates nothing. */
export async function planWorktree(
  ctx: Context,
  caller: CallerEnvironment,
  revision = 'HEAD',
): Promise<{ origin: Origin; base: string }> {
  const origin = await checkoutAt(ctx, caller);
  return { origin, base: await baseIn(origin, revision) };
}

async function build(ctx: Context, row: WorktreeRow, { env, umask }: Pick<Checkout, 'env' | 'umask'>): Promise<void> {
  const worktree = { ...checkoutOf(ctx, row), env, umask };
  const origin = originOf(worktree, row);
  const hasOrigin = existsSync(origin.directory) && existsSync(origin.gitDir);
  const repository = hasOrigin ? origin : { ...worktree, directory: row.commonDir, gitDir: row.commonDir };
  const kept = { head: row.keptHead ?? row.base, files: row.keptCommit ?? row.base };
  // git can fail on a worktree that another command has only half registered.
  await ctx.locks.withLock(row.commonDir, () =>
    row.kind === 'throwaway'
      ? addDetached(repository, row.path, kept.head)
      : row.keptCommit
        ? addWorktreeAgain(repository, row.path, row.branch, kept)
        : addWorktree(repository, row.path, row.branch, row.base),
  );
  await shareKeys(origin, row.gitDir);
  const [, , included] = await allEnded([
    fillWorktree(worktree, kept),
    row.kind === 'own' && git(repository, ['update-ref', baseRefFor(row.id), row.base]),
    hasOrigin ? includedPaths(origin) : [],
  ]);
  await noteIncluded(worktree, await copyIncluded(origin, row.path, included));
  await mkdir(join(row.path, row.subfolder), { recursive: true });
}

export async function newRow(
  ctx: Context,
  origin: Origin,
  { id, name }: Pick<WorkerRow, 'id' | 'name'>,
  base: string,
  branches: string[] = [],
): Promise<WorktreeRow> {
  const folder = worktreeName(name, id);
  return {
    ...{ id, kind: 'own', stage: 'making', base, branch: branchFor(folder, branches), branches: JSON.stringify(branches) },
    path: join(await folderFor(ctx, origin, 'worktrees'), folder),
    gitDir: join(origin.commonDir, 'worktrees', folder),
    ...{ commonDir: origin.commonDir, origin: origin.directory, originGitDir: origin.gitDir, subfolder: origin.subfolder },
    variables: JSON.stringify(essentialVariables(origin)),
    ...{ homeId: null, keptHead: null, keptCommit: null, teardown: null, ignored: null, yielded: null, landedOn: null },
    ...{ ahead: '[]', trail: '[]', superseded: '[]' },
  };
}

/** Resolves to the worker's directory. Always call `discardUnused` afterwards, even on failure. */
export async function addAndBuild(ctx: Context, row: WorktreeRow, origin: Origin): Promise<string> {
  // Remove what an earlier try left: after a crash, a remote host receives the same placement again.
  await discardUnused(ctx, row.id);
  await ctx.locks.withLock(row.path, async () => {
    await commit(ctx, () => ctx.store.worktrees.add(row));
    await build(ctx, row, origin);
  });
  return realpath(join(row.path, row.subfolder));
}

/** The columns for a worktree whose history is a single commit by its worker, `files`, on top of `base`. */
export function singleCommitColumns(
  files: string,
  base: string,
): Pick<WorktreeRow, 'base' | 'keptHead' | 'keptCommit' | 'trail'> {
  return {
    base,
    keptHead: files,
    keptCommit: files,
    trail: JSON.stringify([{ kind: 'committed', commit: files, parents: [base] }]),
  };
}

export async function makeWorktree(
  ctx: Context,
  caller: CallerEnvironment,
  worker: Pick<WorkerRow, 'id' | 'name'>,
  { base: revision = 'HEAD', files }: Pick<Launch, 'base' | 'files'>,
): Promise<string> {
  const origin = await checkoutAt(ctx, caller);
  const [base, branches, tips] = await Promise.all([
    baseIn(origin, revision),
    userBranches(origin),
    tipsContaining(origin, revision),
  ]);
  const ahead = JSON.stringify(tips.filter((tip) => tip !== base));
  return addAndBuild(
    ctx,
    { ...(await newRow(ctx, origin, worker, base, branches)), ahead, ...(files && singleCommitColumns(files, base)) },
    origin,
  );
}

/**
 * Recreates a missing worktree from its saved commits, and resolves to whether it was missing. Always call `discardUnused`
 * afterwards. Saved ignored files are not put back.
 */
export async function restoreWorktree(ctx: Context, { env, settings }: CallerEnvironment, workerId: string): Promise<boolean> {
  const before = ctx.store.worktrees.find(workerId);
  if (!before || (before.stage === 'ready' && existsSync(before.path))) return false;
  await discardUnused(ctx, workerId);
  const { reason } = await removeWorktree(ctx, workerId);
  if (reason) throw worktreeErrors.notRemade(before.path, reason);
  await withWorktree(ctx, workerId, async (row) => {
    if (existsSync(row.path)) throw worktreeErrors.inTheWay(row.path);
    await commit(ctx, () => ctx.store.worktrees.update(row.id, { stage: 'making' }));
    await build(ctx, row, { env: withoutGitLocation(env), umask: settings?.umask });
  });
  return true;
}

/**
 * Marks a worktree as ready, after which it may hold work. Call it in the transaction that pins the worker. Returns undefined for
 * a reviewer, which counts as having no worktree and so has no change to check, show or land.
 */
export function markWorktreeReady({ store }: Context, workerId: string): Worktree | undefined {
  const row = store.worktrees.find(workerId);
  if (row) store.worktrees.update(workerId, { stage: 'ready', homeId: store.workers.get(workerId).remoteId });
  return row?.kind === 'own' ? summaryOf({ ...row, stage: 'ready' }) : undefined;
}

/** Removes a worktree in which no worker was started. If that fails, the row stays and the next daemon retries. */
export async function discardUnused(ctx: Context, workerId: string, { isLeftByCrash = false } = {}): Promise<void> {
  const { worktrees } = ctx.store;
  if (worktrees.find(workerId)?.stage !== 'making') return;
  const discard = async (row: WorktreeRow): Promise<void> => {
    if (row.stage !== 'making') return;
    for (
      let round = 0;
      isLeftByCrash && round < ORPHANED_GIT_ROUNDS && (await processesUsing(ctx, row.path, { byArgument: true })).length > 0;
      round++
    )
      await sleep(ROUND_MS);
    const worktree = checkoutOf(ctx, row);
    await deleteWorktree(worktree);
    const history = row.kind === 'own' && existsSync(row.commonDir) ? historyOf(worktree) : undefined;
    if (history && row.keptCommit) await moveBranch(history, row.branch, row.keptCommit);
    else if (history)
      for (const ref of [`refs/heads/${row.branch}`, baseRefFor(row.id)])
        await tryGit(history, ['update-ref', '-d', ref, row.base]);
    await commit(ctx, () => {
      if (row.keptCommit && ctx.store.workers.find(row.id)) worktrees.update(row.id, { stage: 'removed' });
      else worktrees.remove(row.id);
      releaseEnvironment(ctx, row.id);
    });
  };
  await withWorktree(ctx, workerId, (row) => ctx.locks.withLock(row.commonDir, () => discard(row))).catch((err) =>
    ctx.log.error({ err }, 'an unused worktree could not be removed'),
  );
}

/** Cleans up the worktrees that the previous daemon was creating or removing. */
export function recoverWorktrees(ctx: Context): void {
  for (const { id } of ctx.store.worktrees.at('making')) discardUnused(ctx, id, { isLeftByCrash: true });
  for (const { id } of ctx.store.worktrees.at('removing')) removeWorktree(ctx, id);
}
