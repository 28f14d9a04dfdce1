// Decides whether a worker's report, heartbeat, question or escalation is accepted, and for which dispatch.

import type { Outcome, State } from '../../protocol/states.ts';
import { type Caller, isParty, nearestWorker, ownRuns, type WorkerRef } from './caller.ts';
import { admitsCalls } from './states.ts';

export interface DispatchFacts {
  id: string;
  workerId: string;
  state: State;
  taskDigest: string;
  settledBy: 'worker' | 'coordinator' | 'check' | 'limit' | null;
}

/**
 * What a message states about its sender and dispatch. These values can select a dispatch or cause a refusal, but grant nothing.
 */
export interface Target {
  from?: string | undefined;
  dispatch?: string | undefined;
  taskDigest?: string | undefined;
  /** Set only by `worker_done`. */
  outcome?: Outcome | undefined;
}

export interface Directory<D extends DispatchFacts> {
  dispatchById(idOrPrefix: string): D | undefined;
  newestDispatch(workerId: string): D | undefined;
  /** Whether the process has had any other dispatch, under any name or run. False if it is pinned as a different worker. */
  hasHadAnother(incarnation: string, dispatch: D): boolean;
  workerNamed(name: string, runId: string): WorkerRef | undefined;
  isWorkerInAnyRun(name: string): boolean;
}

/** The reason for a refusal. */
export type RefusalReason =
  | 'unknown_dispatch'
  | 'another_worker'
  | 'coordinator'
  | 'intruder'
  | 'unverified'
  | 'no_dispatch'
  | 'other_task'
  | 'which_dispatch'
  | 'inactive';

export type Refused<D> = { verdict: 'refused'; ground: RefusalReason; target: D | undefined };
export type Admitted<D> = { verdict: 'accepted' | 'duplicate'; target: D; unknownFrom: boolean };
type Verified<D> = { verdict: 'verified'; target: D | undefined };

function workerMeantBy<D extends DispatchFacts>(caller: Caller, from: string, directory: Directory<D>): WorkerRef | undefined {
  const own = caller.worker ? [caller.worker] : caller.intrudes;
  let worker = own.find(({ name }) => name === from);
  for (const runId of worker ? [] : ownRuns(caller)) worker ??= directory.workerNamed(from, runId);
  return worker;
}

/** The first half of `admit`: is the caller the worker that it speaks for? */
export function verify<D extends DispatchFacts>(
  caller: Caller,
  stated: Target,
  directory: Directory<D>,
): Verified<D> | Refused<D> {
  const { from } = stated;
  const named = stated.dispatch ? directory.dispatchById(stated.dispatch) : undefined;
  const workerId = named?.workerId ?? ((from && workerMeantBy(caller, from, directory)) || nearestWorker(caller))?.id;
  const target = named ?? (workerId === undefined ? undefined : directory.newestDispatch(workerId));
  const refuse = (ground: RefusalReason): Refused<D> => ({ verdict: 'refused', ground, target });

  if (stated.dispatch && !named) return refuse('unknown_dispatch');
  if (isParty(caller)) {
    if (from && from !== caller.worker?.name && directory.isWorkerInAnyRun(from)) return refuse('another_worker');
    if (named && named.workerId !== caller.worker?.id) return refuse('another_worker');
    // A coordinator or an operator.
    if (!caller.worker) return refuse('coordinator');
  }
  if (caller.intrudes.some(({ id }) => id === workerId)) return refuse('intruder');
  if (!isParty(caller)) return refuse('unverified');
  return { verdict: 'verified', target };
}

/** The admission rule for all five lifecycle messages. The first check that matches decides. */
export function admit<D extends DispatchFacts>(
  caller: Caller,
  stated: Target,
  directory: Directory<D>,
): Admitted<D> | Refused<D> {
  const verified = verify(caller, stated, directory);
  if (verified.verdict === 'refused') return verified;
  const { target } = verified;
  const refuse = (ground: RefusalReason): Refused<D> => ({ verdict: 'refused', ground, target });
  const unknownFrom = Boolean(stated.from) && stated.from !== caller.worker?.name;

  if (!target) return refuse('no_dispatch');
  if (stated.taskDigest && stated.taskDigest.toLowerCase() !== target.taskDigest) return refuse('other_task');
  // A report that names no dispatch could be a late one for an earlier dispatch. The whole chain is checked, because an agent and
  // its wrapper may each have been pinned in turn.
  const isAmbiguous = (): boolean => caller.chain.some(({ incarnation }) => directory.hasHadAnother(incarnation, target));
  if (stated.outcome && !stated.dispatch && isAmbiguous()) return refuse('which_dispatch');
  if (stated.outcome === target.state && target.settledBy === 'worker') return { verdict: 'duplicate', target, unknownFrom };
  if (!admitsCalls(target.state)) return refuse('inactive');
  return { verdict: 'accepted', target, unknownFrom };
}

export const CODE_OF_REFUSAL = {
  unknown_dispatch: 'not_found',
  another_worker: 'consumer_fenced',
  coordinator: 'consumer_fenced',
  intruder: 'worker_identity_changed',
  unverified: 'caller_unverified',
  no_dispatch: 'not_found',
  other_task: 'dispatch_mismatch',
  which_dispatch: 'dispatch_mismatch',
  inactive: 'dispatch_inactive',
} as const satisfies Record<RefusalReason, string>;
