import type { Restart } from '../../../protocol/objects.ts';
import { pidIn } from '../../identity/kernel.ts';
import { type Caller, identify, UNPINNED } from '../../rules/caller.ts';
import { refuseWorkerPin } from '../../rules/pinning.ts';
import type { Ancestor, Chain } from '../../rules/process.ts';
import type { StoredLaunch } from '../../store/launches.ts';
import type { WorkerPin, WorkerRow } from '../../store/workers.ts';
import { lineageOf, workersAmong } from '../access/lineage.ts';
import { type Actor, type Context, isRequester } from '../context.ts';
import { updateCheckDirectory } from '../dispatches/directories.ts';
import { publish } from '../ledger/publish.ts';
import { record } from '../ledger/record.ts';
import { handOver } from '../ledger/runs.ts';
import { processErrors } from '../wording/workers.ts';
import { markWorktreeReady } from '../worktrees/making.ts';
import type { LaunchedAgent } from './agent-command.ts';
import { markSandboxed, runsSandboxed } from './sandboxes.ts';

/** A process that is ready to be pinned. */
export interface PinCandidate extends Pick<WorkerPin, 'paneRoot' | 'paneServer'> {
  chain: Chain;
  pane: string | null;
  launched: boolean;
  logFile: string | null;
  agent?: LaunchedAgent | undefined;
  launch?: StoredLaunch | undefined;
  restart?: Restart;
  isSettingUp?: boolean;
  isSandboxed?: boolean;
}

const NOBODY = identify([], () => UNPINNED);

/**
 * Refuses nested workers, because a subreaper inherits orphans from its whole tree, even past a shared host. The exception is a
 * worker that adopts one of its own descendants.
 */
function requireNotNested(ctx: Context, caller: Caller, { pid, incarnation }: Ancestor): void {
  const [above] = workersAmong(ctx, lineageOf(ctx, pid).slice(1));
  if (above && above.id !== caller.worker?.id) throw processErrors.nested(pid, 'under', above);
  const isBelow = (worker: WorkerRow): boolean =>
    lineageOf(ctx, worker.pid as number).some((each) => each.incarnation === incarnation);
  const below = ctx.store.workers.launchedHere().find(isBelow);
  if (below) throw processErrors.nested(pid, 'above', below);
}

export function checkPinnable(ctx: Context, actor: Actor, { chain }: PinCandidate): void {
  const { caller, pid } = isRequester(actor) ? actor : { caller: NOBODY, pid: process.pid };
  const candidate = chain[0] as Ancestor;
  const lineage = new Set(lineageOf(ctx, pid).map(({ incarnation }) => incarnation));
  const refusal = refuseWorkerPin(
    caller,
    lineage,
    identify(chain, ({ incarnation }) => ctx.store.pins.of(incarnation)),
  );
  if (refusal) throw refusal;
  requireNotNested(ctx, caller, candidate);
  if (ctx.processes.kernel.details(candidate.pid).uid !== process.geteuid?.()) throw processErrors.otherUser(candidate.pid);
}

/** Pins a worker to a process, in place of any other. */
export function pinWorker(ctx: Context, actor: Actor, worker: WorkerRow, candidate: PinCandidate): void {
  if (!candidate.launched) checkPinnable(ctx, actor, candidate);
  writePin(ctx, actor, worker, candidate);
}

/** Pins without the checks of `checkPinnable`. */
export function writePin(ctx: Context, actor: Actor, worker: WorkerRow, candidate: PinCandidate): void {
  const { chain, pane, paneRoot, paneServer, launched, logFile, agent, launch, restart } = candidate;
  const { workers, runs } = ctx.store;
  const pinned = chain[0] as Ancestor;
  const paneServerPid = paneServer === null ? null : pidIn(paneServer);
  const resumed = restart?.resumed ? ctx.store.agents.of(worker.id) : null;
  if (worker.pid !== null) publish(ctx, 'repinned', worker, restart !== undefined);
  workers.pin(worker, { incarnation: pinned.incarnation, paneRoot, paneServer, paneServerPid });
  record(ctx, actor, worker.id, {
    type: 'pinned',
    pid: pinned.pid,
    pane,
    launched,
    logFile: logFile ?? worker.logFile,
    restart,
    worktree: launched ? markWorktreeReady(ctx, worker.id) : undefined,
    isSettingUp: candidate.isSettingUp,
  });
  if (launch) ctx.store.launches.set(worker.id, launch);
  if (candidate.isSandboxed ?? runsSandboxed(ctx, pinned)) markSandboxed(ctx, actor, worker.id);
  if (worker.pid !== null) updateCheckDirectory(ctx, worker.id);
  if (agent)
    record(ctx, actor, worker.id, {
      type: 'agent_seen',
      agent: agent.name,
      session: agent.session,
      verified: resumed?.sessionVerified === 1,
    });
  // Keep the session's details, so that it can be resumed again even if this process exits before its first hook.
  if (resumed) ctx.store.agents.set(worker.id, { sessionDirectory: resumed.sessionDirectory, transcript: resumed.transcript });
  for (const run of runs.coordinatedBy(worker.id)) if (run.owner === worker.incarnation) handOver(ctx, run.id, pinned, worker.id);
}
