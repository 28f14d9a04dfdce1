// Turns a worktree's row into the checkouts in which git runs, and locks the worktree.

import { mkdir, realpath } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Worktree, WorktreeBackup } from '../../../protocol/proof.ts';
import type { Lineage } from '../../git/change.ts';
import { type Checkout, findCheckout } from '../../git/checkout.ts';
import { isWithin } from '../../git/paths.ts';
import { refFor } from '../../git/refs.ts';
import { withoutGitLocation } from '../../git/run.ts';
import { userHome } from '../../home/paths.ts';
import { type CallerEnvironment, savedEnvironment } from '../../process/environments.ts';
import { realDirectory } from '../../process/ticket-for.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import type { Context } from '../context.ts';
import { worktreeErrors } from '../wording/worktrees.ts';

/** Runs `work` under the worktree's lock, with a fresh row. Lock order: the worktree first, then its repository. */
export async function withWorktree<T>(ctx: Context, workerId: string, work: (row: WorktreeRow) => Promise<T>): Promise<T> {
  const current = (): WorktreeRow => {
    const row = ctx.store.worktrees.find(workerId);
    if (!row) throw worktreeErrors.pruned();
    return row;
  };
  return ctx.locks.withLock(current().path, async () => work(current()));
}

/**
 * git gets the environment of the worker's launch, overlaid with that of its newest task, because a filter may need a key. Once
 * both are deleted, the few variables in the row remain, which suffice for reading commits.
 */
export function checkoutOf({ home, store }: Context, row: WorktreeRow): Checkout {
  const task = store.tasks.find(store.dispatches.newestOf(row.id)?.taskId ?? '');
  const [launched, given] = [row.id, task?.environment ?? null].map((id) => savedEnvironment(home, id));
  const variables = { ...(launched?.env ?? JSON.parse(row.variables)), ...given?.env, ...store.launches.of(row.id)?.extraEnv };
  const { path: directory, gitDir, commonDir, origin: userCheckout } = row;
  return {
    directory,
    gitDir,
    commonDir,
    userCheckout,
    scratch: home.scratch,
    env: withoutGitLocation(variables),
    umask: (given ?? launched)?.settings?.umask,
  };
}

/** The user's checkout that a worktree was made from. */
export function originOf(worktree: Checkout, row: WorktreeRow): Checkout {
  return { ...worktree, directory: row.origin, gitDir: row.originGitDir };
}

export function worktreeLineageOf({ store }: Context, worktree: Checkout, row: WorktreeRow): Lineage {
  const merged = store.snapshots.versionsOf(row.id).findLast(({ isMerged }) => isMerged);
  return {
    origin: originOf(worktree, row),
    base: row.base,
    branches: JSON.parse(row.branches),
    ahead: JSON.parse(row.ahead),
    merged,
  };
}

export function worktreeRemainsOf({ path, kind, stage, keptCommit, ignored }: WorktreeRow): WorktreeBackup {
  return stage === 'removed' && kind !== 'throwaway' && keptCommit
    ? { keptAt: refFor(path, keptCommit), ...JSON.parse(ignored ?? '{}') }
    : {};
}

export function summaryOf(row: WorktreeRow): Worktree {
  const { path, branch, base, commonDir, origin, subfolder } = row;
  return {
    path,
    branch,
    base,
    repository: commonDir,
    checkout: origin,
    ...(subfolder && { folder: subfolder }),
    ...worktreeRemainsOf(row),
  };
}

/** The checkout that contains the caller's cwd, with the caller's environment. A worker's `.git` file is not trusted. */
export async function checkoutAt(
  ctx: Context,
  { cwd, env, settings }: CallerEnvironment,
): Promise<Checkout & { subfolder: string }> {
  const directory = realDirectory(cwd);
  const own = { env: withoutGitLocation(env), umask: settings?.umask };
  const row = ctx.store.worktrees.holding(directory);
  const checkout = row
    ? { ...checkoutOf(ctx, row), ...own }
    : await findCheckout({ directory, scratch: ctx.home.scratch, ...own });
  return { ...checkout, subfolder: relative(checkout.directory, directory) };
}

/** The folder for saidso's checkouts: in the home, or under XDG_STATE_HOME if the home is inside the user's checkout. */
export async function folderFor(
  { home }: Context,
  { directory, env }: Checkout,
  name: 'worktrees' | 'checkouts',
): Promise<string> {
  const state = join(env.XDG_STATE_HOME || join(userHome(env), '.local/state'), 'saidso');
  const isInside = isWithin(directory, await realpath(home.directory)) && !isWithin(directory, state);
  const folder = join(isInside ? state : home.directory, name);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  return realpath(folder);
}

export function requireWorktree(worker: WorkerRow): WorkerRow {
  if (worker.worktree !== null) return worker;
  throw worktreeErrors.none(worker);
}
