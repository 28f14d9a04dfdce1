// Works out which commands would help a caller that has been refused.

import { type Advice, type Command, saidso, type Word } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { nearestWorker, stableAncestor } from '../../rules/caller.ts';
import { coordinatorPin, suggestedPin } from '../../rules/pinning.ts';
import { type Ancestor, isInteractiveShell, paneRoot, paneServer } from '../../rules/process.ts';
import type { RunRow } from '../../store/runs.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context, Requester } from '../context.ts';
import { ownTaskAdvice } from '../wording/dispatches.ts';
import { workerMarkedBy } from './attribution.ts';
import { isUnderScript, workersAmong } from './lineage.ts';

/** Whether the worker's name still resolves to this worker, and not to a newer worker of the same name. */
export function holdsItsName({ store }: Context, worker: WorkerRow): boolean {
  return store.workers.named(worker.name, worker.runId)?.id === worker.id;
}

export function adviceForWorker({ store }: Context, { caller }: Requester): Advice {
  return ownTaskAdvice(caller.worker !== null && store.dispatches.newestOf(caller.worker.id) !== undefined);
}

/** The value for `--pin`, if the caller has no pane or session that outlives the command. */
export function requiredPin({ caller }: Requester): Word | undefined {
  return coordinatorPin(caller, { transient: true }) instanceof SaidsoError ? suggestedPin(caller) : undefined;
}

export function pinFlag(actor: Requester): Word[] {
  const pin = requiredPin(actor);
  return pin === undefined ? [] : ['--pin', pin];
}

export function takeoverAdvice(ctx: Context, actor: Requester, run: RunRow, ...flags: string[]): Advice {
  const { caller } = actor;
  if (nearestWorker(caller) || workersAmong(ctx, caller.chain).length > 0) return adviceForWorker(ctx, actor);
  return saidso('run takeover', run.id, flags, pinFlag(actor));
}

/** Undefined for a caller that cannot join. */
export function joinCommand(ctx: Context, actor: Requester, run: RunRow): Command | undefined {
  return mayJoin(ctx, actor, run) ? saidso('run join', run.id, pinFlag(actor)) : undefined;
}

/** A worker, its orphans and other processes in its pane cannot join, even if they own another run. */
export function mayJoin(ctx: Context, { caller, pid }: Requester, run: RunRow): boolean {
  const { store, processes } = ctx;
  const isOrphan = caller.role === 'stranger' && workerMarkedBy(ctx, processes.kernel.environment(pid))?.presence === 'present';
  const pins = caller.chain.map(({ incarnation }) => store.pins.of(incarnation));
  const isBarred = pins.some(({ worker, intrudes }) => worker !== null || intrudes.some(({ runId }) => runId === run.id));
  return run.remoteId === null && caller.role !== 'intruder' && !isBarred && !isOrphan && !isUnderScript(ctx, pid);
}

/** The `rebind` command that would pin this worker to the caller's agent. Undefined if a rebind cannot work. */
export function rebindCommand(ctx: Context, { caller }: Requester, worker: WorkerRow): Command | undefined {
  const { store } = ctx;
  const isBeingStopped = store.dispatches.activeOf(worker.id)?.state === 'stopping';
  if (worker.presence === 'released' || isBeingStopped || !holdsItsName(ctx, worker)) return undefined;
  const { chain } = caller;
  const top = stableAncestor(caller);
  // The pane's root, which started the previous agent, is a shell or a wrapper and not an agent.
  const isAgent = (process: Ancestor): boolean => !isInteractiveShell(process) && process.incarnation !== worker.paneRoot;
  const agent = chain.slice(1, top ? chain.indexOf(top) + 1 : 0).findLast(isAgent);
  // Only a tmux pane is named by its id, because a herdr pane's id may have changed since the worker was pinned.
  const isOwnPane =
    caller.role === 'intruder' && top === paneRoot(chain) && worker.paneServer === paneServer(chain, 'tmux')?.incarnation;
  // There is nothing to pin if no agent is among the ancestors, as when a person typed the command.
  const process = agent && (isOwnPane ? ['--pane', worker.pane as string] : ['--pid', String(agent.pid)]);
  const run = store.runs.get(worker.runId);
  return process && saidso('rebind', worker.name, process, '--run', run.homeRunId ?? run.id);
}
