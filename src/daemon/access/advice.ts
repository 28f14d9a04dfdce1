// Parts of the next steps that errors give. Each command must work for whoever is told it, in the state that it is in.

import { SaidsoError } from '../../../protocol/errors.ts';
import { lastingProcess, nearestWorker } from '../../rules/caller.ts';
import { coordinatorPin, lastingParent } from '../../rules/pinning.ts';
import { type Ancestor, isInteractiveShell, paneRoot, paneServer } from '../../rules/process.ts';
import type { RunRow } from '../../store/runs.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { quote } from '../../text/quote.ts';
import { type Actor, type Context, isRequester, type Requester } from '../context.ts';
import { workerMarkedBy } from './attribution.ts';
import { isUnderJob, workersAmong } from './lineage.ts';

/** The flag that a name in this run needs, if it needs one. */
export function runFlag(actor: Actor, runId: string): string {
  return isRequester(actor) && actor.caller.runs[0] === runId ? '' : ` --run ${runId}`;
}

export function commandOn(actor: Actor, verb: string, { name, runId }: Pick<WorkerRow, 'name' | 'runId'>, rest = ''): string {
  return `saidso ${verb} ${quote(name)}${rest}${runFlag(actor, runId)}`;
}

/** Whether a command that names this worker would reach it, and not a later one of that name. */
export function holdsItsName({ store }: Context, worker: WorkerRow): boolean {
  return store.workers.named(worker.name, worker.runId)?.id === worker.id;
}

/** What a worker, or whoever is in its pane, can do in place of something that is not theirs to do. */
export function ownTaskAdvice({ store }: Context, { caller }: Requester): string {
  return caller.worker && store.dispatches.newestOf(caller.worker.id) ? 'For your own task, see: saidso brief' : 'saidso whoami';
}

function pinFlag({ caller }: Requester): string {
  return coordinatorPin(caller, { transient: true }) instanceof SaidsoError ? ` --pin ${lastingParent(caller)}` : '';
}

export function takeoverAdvice(ctx: Context, actor: Requester, run: RunRow, flags = ''): string {
  const { caller } = actor;
  if (nearestWorker(caller) || workersAmong(ctx, caller.chain).length > 0) return ownTaskAdvice(ctx, actor);
  return `saidso run takeover ${run.id}${flags}${pinFlag(actor)}`;
}

/** No worker can become an operator, nor its orphan, nor anyone in its pane. Owning some other run does not lift that. */
export function mayJoin(ctx: Context, { caller, pid }: Requester, run: RunRow): boolean {
  const { store, processes } = ctx;
  const isOrphan = caller.role === 'stranger' && workerMarkedBy(ctx, processes.kernel.environment(pid))?.presence === 'present';
  const marks = caller.chain.map(({ incarnation }) => store.pins.of(incarnation));
  const isBarred = marks.some(({ worker, intrudes }) => worker !== null || intrudes.some(({ runId }) => runId === run.id));
  return run.remoteId === null && caller.role !== 'intruder' && !isBarred && !isOrphan && !isUnderJob(ctx, pid);
}

/** Undefined for a caller that cannot join. */
export function joinCommand(ctx: Context, actor: Requester, run: RunRow): string | undefined {
  return mayJoin(ctx, actor, run) ? `saidso run join ${run.id}${pinFlag(actor)}` : undefined;
}

/** The command that would make the caller this worker, where that could work. */
export function rebindCommand(ctx: Context, { caller }: Requester, worker: WorkerRow): string | undefined {
  const { store } = ctx;
  const isBeingStopped = store.dispatches.activeOf(worker.id)?.state === 'stopping';
  if (worker.presence === 'released' || isBeingStopped || !holdsItsName(ctx, worker)) return undefined;
  const { chain } = caller;
  const top = lastingProcess(caller);
  // A root that held the former agent is a shell or a wrapper, and no agent.
  const isAgent = (process: Ancestor): boolean => !isInteractiveShell(process) && process.incarnation !== worker.paneRoot;
  const agent = chain.slice(1, top ? chain.indexOf(top) + 1 : 0).findLast(isAgent);
  // Only a tmux pane is named by its id, because a herdr pane's id may have changed since the worker was pinned.
  const isOwnPane =
    caller.role === 'intruder' && top === paneRoot(chain) && worker.paneServer === paneServer(chain, 'tmux')?.incarnation;
  // With no agent there, as when a person typed the command, the pane has nothing to pin.
  const process = agent && (isOwnPane ? `--pane ${worker.pane}` : `--pid ${agent.pid}`);
  const run = store.runs.get(worker.runId);
  return process && `saidso rebind ${quote(worker.name)} ${process} --run ${run.homeRunId ?? run.id}`;
}
