// Identifies a caller from its chain of ancestor processes.

import type { Actor, Role } from '../../protocol/objects.ts';
import { type Ancestor, type Chain, isAgent, isEditor, paneRoot, programName } from './process.ts';

export interface WorkerRef {
  id: string;
  name: string;
  runId: string;
}

/** What one incarnation is pinned as. */
export interface Pins {
  worker: WorkerRef | null;
  /** The ids of the runs that the process may change, newest first. */
  runs: string[];
  /** The subset of `runs` that the process has joined as an operator. It owns the rest. */
  operates: string[];
  /** The workers whose pane has this process as its root, or that were once pinned to it. Newest first. */
  intrudes: WorkerRef[];
}

export interface Caller extends Pins {
  role: Role;
  /** Empty when the process that connected is gone, or cannot be seen. */
  chain: Chain;
  /** The process at which the walk up the chain stopped. */
  decidedBy: Ancestor | undefined;
}

export const UNPINNED: Pins = { worker: null, runs: [], operates: [], intrudes: [] };

/** Walks up from the peer. The first party, process with `intrudes`, or shared host decides the role. */
export function identify(chain: Chain, pinsOf: (process: Ancestor) => Pins): Caller {
  for (const process of chain) {
    // Tested before the pins, because a pinned process that execs into a shared host starts to run other people's commands.
    if (process.sharedHost) break;
    // Every orphan is handed to pid 1, so being its child proves nothing.
    if (process.pid === 1 && process.session !== chain[0]?.session) break;
    const { worker, runs, operates, intrudes } = pinsOf(process);
    const found = { chain, decidedBy: process };
    const role = worker ? 'worker' : runs.length > operates.length ? 'coordinator' : 'operator';
    if (worker || runs.length > 0) return { role, worker, runs, operates, intrudes: [], ...found };
    if (intrudes.length > 0) return { role: 'intruder', ...UNPINNED, intrudes, ...found };
  }
  return { role: 'stranger', ...UNPINNED, chain, decidedBy: chain.at(-1) };
}

export function isParty(caller: Caller): boolean {
  return caller.role === 'worker' || caller.role === 'coordinator' || caller.role === 'operator';
}

export function owns({ runs, operates }: Pins, runId: string): boolean {
  return runs.includes(runId) && !operates.includes(runId);
}

/** The worker that the caller is, or intrudes on. */
export function nearestWorker(caller: Caller): WorkerRef | undefined {
  return caller.worker ?? caller.intrudes[0];
}

/** The runs in which this caller's names are looked up: first the runs that it may change, then the run that it works in. */
export function ownRuns(caller: Caller): string[] {
  const workers = caller.worker ? [caller.worker] : caller.intrudes;
  return [...new Set([...caller.runs, ...workers.map((worker) => worker.runId)])];
}

/**
 * The topmost ancestor in the caller's session, up to the nearest coding agent. Stops below an editor, because pinning the editor
 * would cover all its terminals.
 */
function topOfSession(chain: Chain): Ancestor | undefined {
  let top: Ancestor | undefined;
  for (const process of chain) {
    if (isEditor(process)) break;
    if (!process.sharedHost && process.pid !== 1 && process.session === chain[0]?.session) top = process;
    if (isAgent(process)) break;
  }
  return top;
}

/** The ancestor that stays the same from one of a caller's commands to the next. */
export function stableAncestor(caller: Caller): Ancestor | undefined {
  return caller.role === 'stranger' ? (paneRoot(caller.chain) ?? topOfSession(caller.chain)) : caller.decidedBy;
}

export function actorOf(caller: Caller, peerPid: number): Actor {
  const peer = caller.chain[0];
  return {
    role: caller.role,
    worker: nearestWorker(caller)?.name ?? null,
    pid: peerPid,
    program: peer ? programName(peer) : 'unknown',
    under: (stableAncestor(caller) ?? caller.decidedBy)?.pid ?? null,
    host: null,
  };
}

/** Completes "You are …". */
export function describeCaller(caller: Caller): string {
  const { role, decidedBy } = caller;
  if (!decidedBy) return 'a stranger: the process that connected has exited, or is outside the PID namespace of the daemon';
  const where = `${programName(decidedBy)}, pid ${decidedBy.pid}`;
  if (role === 'worker') return `worker ${caller.worker?.name} (${where})`;
  if (role === 'coordinator') return `a coordinator (${where})`;
  if (role === 'operator') return `an operator (${where})`;
  if (role === 'intruder')
    return `an intruder on worker ${caller.intrudes[0]?.name}: under ${where}, but not under its pinned process`;
  if (decidedBy.sharedHost)
    return `a stranger: no worker or coordinator is above you before the shared host ${decidedBy.sharedHost.name} (pid ${decidedBy.pid})`;
  return 'a stranger: no worker or coordinator is among your ancestors';
}
