// From a worktree's row to the places in which git runs, and the turns that are taken in them.

import { relative } from 'node:path';
import type { Worktree } from '../../../protocol/proof.ts';
import { type Checkout, findCheckout, withIdentity } from '../../git/checkout.ts';
import { refFor } from '../../git/refs.ts';
import { withoutGitLocation } from '../../git/run.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { realDirectory } from '../../process/ticket-for.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import type { Context } from '../context.ts';
import { worktreeErrors } from '../wording/worktrees.ts';

/** Runs `work` in the worktree's turn, with its row as it is by then. Work that needs the repository's turn too takes this one first. */
export async function withWorktree<T>(ctx: Context, workerId: string, work: (row: WorktreeRow) => Promise<T>): Promise<T> {
  const current = (): WorktreeRow => {
    const row = ctx.store.worktrees.find(workerId);
    if (!row) throw worktreeErrors.pruned();
    return row;
  };
  return ctx.locks.inTurn(current().path, async () => work(current()));
}

export function checkoutOf({ path, gitDir, commonDir, variables }: WorktreeRow): Checkout {
  return { directory: path, gitDir, commonDir, env: JSON.parse(variables) };
}

export function originOf(row: WorktreeRow): Checkout {
  return { ...checkoutOf(row), directory: row.origin, gitDir: row.originGitDir };
}

export function summaryOf({ path, branch, base, commonDir, stage, keptCommit }: WorktreeRow): Worktree {
  return {
    path,
    branch,
    base,
    repository: commonDir,
    ...(stage === 'removed' && keptCommit && { keptAt: refFor(path, keptCommit) }),
  };
}

/** The checkout that a caller's folder is in, with the caller's variables. In a worker's worktree `.git` is not believed. */
export async function checkoutAt(
  { store }: Context,
  { cwd, env, settings }: CallerEnvironment,
): Promise<Checkout & { subfolder: string }> {
  const directory = realDirectory(cwd);
  const own = { env: withoutGitLocation(env), umask: settings?.umask };
  const row = store.worktrees.holding(directory);
  const checkout = row ? { ...checkoutOf(row), ...own } : await findCheckout({ directory, ...own });
  return withIdentity({ ...checkout, subfolder: relative(checkout.directory, directory) });
}
