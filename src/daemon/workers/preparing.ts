// Finds or starts the process of a worker on this host, ready to be pinned.

import { isDeepStrictEqual } from 'node:util';
import type { Launch, Placement, ReviewSubject } from '../../../protocol/placement.ts';
import type { Install } from '../../conventions/installs.ts';
import { noteBeforeSetup } from '../../git/prepared.ts';
import { type CallerEnvironment, writeEnvironment } from '../../process/environments.ts';
import type { StoredLaunch } from '../../store/launches.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { beginsOnConfinedWork, teardownFor } from '../worktrees/confinement.ts';
import { describeInstall, installAt, wantsInstall } from '../worktrees/installs.ts';
import { makeWorktree, restoreWorktree } from '../worktrees/making.ts';
import { makeReviewCheckout } from '../worktrees/review-checkouts.ts';
import { checkoutOf, originOf } from '../worktrees/rows.ts';
import { sharingWarning } from '../worktrees/sharing.ts';
import { variablesFor } from '../worktrees/variables.ts';
import type { LaunchOrder } from './agent-command.ts';
import { findProcess } from './finding.ts';
import { launchProcess } from './launching.ts';
import type { PinCandidate } from './pinning.ts';
import { placeFor, planRelaunch } from './relaunching.ts';

type Worker = Pick<WorkerRow, 'id' | 'name'>;
type Prepared = PinCandidate & { warning?: string | undefined };

export function placementWarning(
  ctx: Context,
  { cwd }: CallerEnvironment,
  placement: Placement,
  install?: Install,
): string | undefined {
  if (!('launch' in placement)) return undefined;
  return placement.launch.worktree ? install && describeInstall(install) : sharingWarning(ctx, cwd);
}

async function installIn(ctx: Context, workerId: string, launch: Launch): Promise<Install | undefined> {
  const row = wantsInstall(launch) ? ctx.store.worktrees.find(workerId) : undefined;
  return row && installAt(originOf(checkoutOf(ctx, row), row), row.keptCommit ?? row.base, row.subfolder);
}

/** Saves the environment and the teardown with the worktree, which may outlive its run, and then launches the worker. */
async function launchInPlace(
  ctx: Context,
  caller: CallerEnvironment,
  launch: LaunchOrder,
  worker: Worker,
  { isFilled, isSetUp }: { isFilled: boolean; isSetUp: boolean },
): Promise<PinCandidate> {
  const isSettingUp = !isSetUp && Boolean(launch.setup ?? launch.install);
  const row = launch.worktree ? ctx.store.worktrees.find(worker.id) : undefined;
  if (row) {
    writeEnvironment(ctx.home, row.id, {
      ...caller,
      chain: [],
      env: variablesFor(caller.env, launch.extraEnv, launch.port, row),
    });
    const teardown = teardownFor(ctx, row, launch);
    if (teardown !== row.teardown) await commit(ctx, () => ctx.store.worktrees.update(row.id, { teardown }));
    if (isSettingUp) await noteBeforeSetup(checkoutOf(ctx, row), row.base, isFilled ? (row.keptCommit ?? row.base) : undefined);
  }
  return launchProcess(ctx, caller, launch, worker, isSettingUp);
}

/** A reviewer opens in the same kind of terminal as the author, with the same `--env` variables. */
async function prepareReviewer(
  ctx: Context,
  caller: CallerEnvironment,
  launch: Launch,
  subject: ReviewSubject,
  worker: Worker,
): Promise<PinCandidate> {
  const author: Omit<StoredLaunch, 'cwd'> = ctx.store.launches.of(subject.worker) ?? {};
  const { background, split, tmuxSession, tmuxSocket, extraEnv } = author;
  const order = { ...launch, background, split, tmuxSession, tmuxSocket, extraEnv, ...placeFor(caller, author) };
  const cwd = await makeReviewCheckout(ctx, caller, worker, launch, subject);
  return launchProcess(ctx, { ...caller, cwd }, { ...order, port: ctx.ports.take() }, worker, false);
}

/** A newly started process waits at its latch. Always call `settlePlacement` afterwards, even on failure. */
export async function prepareProcess(
  ctx: Context,
  caller: CallerEnvironment,
  placement: Placement,
  worker: Worker,
): Promise<Prepared> {
  if ('existing' in placement) return findProcess(ctx, caller, placement.existing, worker.id);
  if ('launch' in placement) {
    const { launch } = placement;
    if (launch.subject) return prepareReviewer(ctx, caller, launch, launch.subject, worker);
    const cwd = launch.worktree ? await makeWorktree(ctx, caller, worker, launch) : caller.cwd;
    const install = await installIn(ctx, worker.id, launch);
    const row = launch.worktree && launch.confine === undefined ? ctx.store.worktrees.find(worker.id) : undefined;
    const confine = (row && (await beginsOnConfinedWork(ctx, row))) || launch.confine;
    const order = { ...launch, confine, install: install?.line, port: ctx.ports.take() };
    const candidate = await launchInPlace(ctx, { ...caller, cwd }, order, worker, { isFilled: true, isSetUp: false });
    return { ...candidate, warning: placementWarning(ctx, caller, placement, install) };
  }
  const { workers, launches } = ctx.store;
  const isFilled = await restoreWorktree(ctx, caller, worker.id);
  const { launch, kept, restart } = planRelaunch(ctx, caller, worker.id, placement.relaunch);
  const before = launches.of(worker.id);
  const found = { install: (await installIn(ctx, worker.id, launch))?.line, port: ctx.ports.take(before?.port) };
  const isAsPrepared =
    (before?.setup ?? before?.install) === (launch.setup ?? found.install) &&
    isDeepStrictEqual(before?.extraEnv, launch.extraEnv);
  const isSetUp = !isFilled && workers.get(worker.id).setup === null && isAsPrepared;
  const candidate = await launchInPlace(ctx, { ...caller, cwd: kept.cwd }, { ...launch, ...found }, worker, {
    isFilled,
    isSetUp,
  });
  return { ...candidate, launch: { ...kept, ...found }, restart };
}
