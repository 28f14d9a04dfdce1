// Makes a worker of a new name, or gives an old one a new process. The slow part comes first, and then one change.

import { SaidsoError } from '../../../protocol/errors.ts';
import type { Placement } from '../../../protocol/placement.ts';
import { newId } from '../../store/ids.ts';
import type { RemoteRow } from '../../store/remotes.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { commandOn } from '../access/advice.ts';
import { requireIdle, requireOpen, requirePresent } from '../access/lookup.ts';
import type { Actor, Context } from '../context.ts';
import { enqueue } from '../ledger/outbox.ts';
import { record } from '../ledger/record.ts';
import { makeWorktree, restoreWorktree } from '../worktrees/making.ts';
import { sharingWarning } from '../worktrees/sharing.ts';
import { findProcess } from './finding.ts';
import { type Asker, launchProcess, settlePlacement } from './launching.ts';
import { type Candidate, pinWorker } from './pinning.ts';
import { planRelaunch } from './relaunching.ts';

/** How a worker gets its process: on this host, or on one behind a link. */
export interface Placer {
  link: Pick<RemoteRow, 'id' | 'name'> | null;
  /** Finds or starts the process. */
  prepare(worker: Pick<WorkerRow, 'id' | 'name'>): Promise<Prepared>;
}

export interface Prepared {
  /** Completes the placement, inside a change. */
  place(actor: Actor, worker: WorkerRow): void;
  warning: string | undefined;
}

export function placementWarning(ctx: Context, { cwd }: Asker, placement: Placement): string | undefined {
  return 'launch' in placement && !placement.launch.worktree ? sharingWarning(ctx, cwd) : undefined;
}

async function candidateFor(
  ctx: Context,
  asker: Asker,
  placement: Placement,
  worker: Pick<WorkerRow, 'id' | 'name'>,
): Promise<Candidate> {
  if ('existing' in placement) return findProcess(ctx, asker, placement.existing, worker.id);
  if ('launch' in placement) {
    const { launch } = placement;
    const cwd = launch.worktree ? await makeWorktree(ctx, asker, launch.base, worker) : asker.cwd;
    return launchProcess(ctx, { ...asker, cwd }, launch, worker);
  }
  const needsSetup = (await restoreWorktree(ctx, asker, worker.id)) || ctx.store.workers.get(worker.id).setup !== null;
  const plan = planRelaunch(ctx, asker, worker.id, placement.relaunch);
  const candidate = await launchProcess(ctx, plan.asker, needsSetup ? plan.launch : { ...plan.launch, setup: undefined }, worker);
  // The first launch stays the stored one, so that a detour to another session does not become the rule.
  return { ...candidate, launch: undefined, restart: plan.restart };
}

export function localPlacer(ctx: Context, asker: Asker, placement: Placement): Placer {
  return {
    link: null,
    async prepare(worker) {
      const candidate = await candidateFor(ctx, asker, placement, worker);
      return { place: (actor, row) => pinWorker(ctx, actor, row, candidate), warning: placementWarning(ctx, asker, placement) };
    },
  };
}

export function requireFreeName({ store }: Context, actor: Actor, runId: string, name: string): void {
  const holder = store.workers.named(name, runId);
  const active = holder && store.dispatches.activeOf(holder.id);
  if (holder?.presence === 'present') {
    const next = active
      ? 'Choose another name.'
      : `Choose another name, or give it a task: ${commandOn(actor, 'dispatch', holder, ' TEXT')}`;
    throw new SaidsoError('conflict', `Worker ${name} is still running.`, next);
  }
  if (active)
    throw new SaidsoError(
      'conflict',
      `Worker ${name} has exited, and its dispatch is still active.`,
      holder?.launched ? `To launch it again: ${commandOn(actor, 'restart', holder)}` : `saidso abandon ${active.id}`,
    );
}

/** Lets each host of the run refuse a claim to a new worker's name. */
function announceName(ctx: Context, actor: Actor, worker: WorkerRow): void {
  const { id, name } = ctx.store.runs.get(worker.runId);
  for (const linkId of ctx.store.workers.linksOf(id)) {
    if (linkId !== worker.remoteId)
      enqueue(ctx, actor, linkId, worker.id, { type: 'named', run: { id, name }, name: worker.name });
  }
}

/** Adds the worker to a run. It must be called inside a change. */
export type Enlist = (actor: Actor, runId: string) => WorkerRow;

/**
 * Finds or starts a process, then hands `finish` the means to make a worker of it. `finish` makes the change, because only it
 * knows who is asking by then, and for which run. A launched process runs if it was enlisted, and exits if not.
 */
export async function hire<T>(
  ctx: Context,
  name: string,
  placer: Placer,
  finish: (enlist: Enlist, warning: string | undefined) => Promise<T>,
): Promise<T> {
  const { workers, remotes } = ctx.store;
  const { link } = placer;
  const id = newId();
  try {
    const { place, warning } = await placer.prepare({ id, name });
    return await finish((actor, runId) => {
      requireFreeName(ctx, actor, runId, name);
      if (link && !remotes.find(link.id))
        throw new SaidsoError('not_found', `The link ${link.name} has been removed.`, 'saidso link list');
      const worker = workers.add({ id, runId, name, remoteId: link?.id ?? null, host: link?.name ?? null });
      announceName(ctx, actor, worker);
      place(actor, worker);
      return workers.get(id);
    }, warning);
  } finally {
    await settlePlacement(ctx, id);
  }
}

/** The workers that each daemon is launching again. Two launches of one would share its ticket. */
const restarts = new WeakMap<Context, Set<string>>();

/** As `hire`, for a worker that has exited. */
export async function relaunch<T>(
  ctx: Context,
  worker: WorkerRow,
  placer: Placer,
  finish: (place: Prepared['place']) => Promise<T>,
): Promise<T> {
  const restarting = restarts.get(ctx) ?? new Set();
  if (restarting.has(worker.id)) throw new SaidsoError('conflict', `Worker ${worker.name} is being restarted.`, 'saidso status');
  restarts.set(ctx, restarting.add(worker.id));
  try {
    return await finish((await placer.prepare(worker)).place);
  } finally {
    await settlePlacement(ctx, worker.id).finally(() => restarting.delete(worker.id));
  }
}

export function requireRebindable({ store }: Context, actor: Actor, worker: WorkerRow): WorkerRow {
  if (requireOpen(actor, worker).presence === 'released') requirePresent(actor, worker);
  if (store.dispatches.activeOf(worker.id)?.state !== 'stopping') return worker;
  const next = 'Wait for the stop to end, then retry its dispatch on another worker.';
  throw new SaidsoError('conflict', `Worker ${worker.name} is being stopped.`, next);
}

export function releaseWorker(ctx: Context, actor: Actor, worker: WorkerRow): void {
  record(ctx, actor, requireIdle(ctx, requireOpen(actor, worker)).id, { type: 'released' });
}
