// A check runs in the surroundings of whoever gave the task. They may hold secrets, so they are in a file, not the database.

import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { SaidsoError } from '../../../protocol/errors.ts';
import { withoutGitLocation } from '../../git/run.ts';
import { replaceFile } from '../../home/files.ts';
import type { Home } from '../../home/paths.ts';
import type { Settings } from '../../rules/surroundings.ts';
import type { ClaimRow } from '../../store/claims.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';

export interface JobSurroundings {
  cwd: string;
  env: Record<string, string>;
  settings?: Settings | undefined;
}

interface Saved extends JobSurroundings {
  /** A report that was waiting when the worker moved. It is checked in the directory that it was made in. */
  earlier?: { claimId: string; cwd: string } | undefined;
}

function pathOf(home: Home, dispatchId: string): string {
  return join(home.checks, `${dispatchId}.json`);
}

/** Where a worker of this host works. Null where the kernel will not say. */
export function directoryOf({ store, processes }: Context, { id, pid, launched, worktree }: WorkerRow): string | null {
  const stored = launched || worktree ? store.launches.of(id)?.cwd : store.agents.of(id)?.resumedIn;
  return stored ?? (pid === null ? null : processes.kernel.details(pid).cwd);
}

export function saveSurroundings(
  ctx: Context,
  dispatchId: string,
  worker: WorkerRow,
  { env, settings }: Omit<JobSurroundings, 'cwd'>,
): void {
  const cwd = directoryOf(ctx, worker);
  // The check is to judge the worker's files, and no repository that the coordinator's variables point to.
  const saved = { cwd, env: worker.worktree ? withoutGitLocation(env) : env, settings };
  replaceFile(pathOf(ctx.home, dispatchId), JSON.stringify(saved));
}

function readSaved(path: string): Saved {
  return JSON.parse(readFileSync(path, 'utf8'));
}

export function savedSurroundings({ home }: Context, claim: ClaimRow): JobSurroundings {
  const path = pathOf(home, claim.dispatchId);
  if (!existsSync(path)) throw new SaidsoError('not_found', `Its environment, ${path}, is gone.`, 'Retry the dispatch.');
  const { earlier, ...saved } = readSaved(path);
  return earlier?.claimId === claim.id ? { ...saved, cwd: earlier.cwd } : saved;
}

/** A worker's new process or resumed session may work in another directory, so the reports that it makes are checked there. */
export function followWorker(ctx: Context, workerId: string): void {
  const { dispatches, workers, claims } = ctx.store;
  const dispatch = dispatches.activeOf(workerId);
  const path = dispatch && pathOf(ctx.home, dispatch.id);
  if (!path || !existsSync(path)) return;
  const saved = readSaved(path);
  const cwd = directoryOf(ctx, workers.get(workerId)) ?? saved.cwd;
  if (cwd === saved.cwd) return;
  const claim = claims.openOf(dispatch.id);
  const earlier = claim && claim.id !== saved.earlier?.claimId ? { claimId: claim.id, cwd: saved.cwd } : saved.earlier;
  replaceFile(path, JSON.stringify({ ...saved, cwd, earlier } satisfies Saved));
}

export function forgetSurroundings({ home }: Context, dispatchId: string): void {
  rmSync(pathOf(home, dispatchId), { force: true });
}

/** Deletes the files that belong to no active dispatch. A crash, or a commit that failed, can leave one behind. */
export function forgetUnneededSurroundings({ home, store }: Context): void {
  for (const file of existsSync(home.checks) ? readdirSync(home.checks) : []) {
    if (store.dispatches.find(basename(file, '.json'))?.endedAt !== null) rmSync(join(home.checks, file), { force: true });
  }
}
