// When a task may run, and what the end of an attempt means for it.

import { DEFAULTS } from '../../protocol/limits.ts';
import type { State, TaskCause, TaskState } from '../../protocol/states.ts';
import { UNLAUNCHED_TASK_STATES } from '../../protocol/states.ts';

/** Counts of a task's direct dependencies that hold it back. With counts, ending a task costs the same in a plan of any size. */
export interface Holds {
  /** Dependencies that have not succeeded, are held, have yet to land, or themselves wait for another. */
  unmet: number;
  /** Dependencies that failed, were cancelled, are held or cannot land, or that depend on such a task. */
  broken: number;
}

export interface TaskStatus extends Holds {
  state: TaskState;
  /** The task has succeeded, and its work waits for approval. */
  isHeld: number;
  /** In a run with `land`: whether the work is on its way to the branch, or needs a person to get there. */
  landing: 'pending' | 'blocked' | null;
}

/** All that differs between a planned task, one that was given by hand, and a reviewer's. */
export interface Policy {
  /** The daemon queues, launches and retries the task unasked. */
  isScheduled: boolean;
  /** The task counts towards `jobs`, appears in `task list`, and raises task events. */
  isListed: boolean;
  /** The worker exists only for this task: it takes no other work, is closed after each attempt, and is restarted by a retry. */
  ownsWorker: boolean;
  /** After this many failed attempts a retry needs force. */
  failureLimit: number;
}

const PLANNED: Policy = { isScheduled: true, isListed: true, ownsWorker: true, failureLimit: Number.POSITIVE_INFINITY };
const BY_HAND: Policy = { isScheduled: false, isListed: false, ownsWorker: false, failureLimit: DEFAULTS.failedAttempts };
/** A reviewer runs in its author's job slot, so a run with `jobs: 1` cannot deadlock. */
const REVIEWER: Policy = { ...PLANNED, isListed: false };

type Kind = { isPlanned: number; reviewOf?: string | null };

export function policyOf({ isPlanned, reviewOf }: Kind): Policy {
  return isPlanned ? PLANNED : reviewOf ? REVIEWER : BY_HAND;
}

/** Whether the task is waiting for its first or next attempt. */
export function isUnlaunched(state: TaskState): boolean {
  return UNLAUNCHED_TASK_STATES.includes(state);
}

/**
 * What a task adds to the `Holds` of each direct dependent. A task that has succeeded still passes on its own holds, because one
 * of its dependencies may have been sent back since.
 */
export function holdOf({ state, unmet, broken, isHeld, landing }: TaskStatus): Holds {
  return {
    unmet: Number(state !== 'succeeded' || isHeld === 1 || landing !== null || unmet > 0),
    broken: Number(state === 'failed' || state === 'cancelled' || isHeld === 1 || landing === 'blocked' || broken > 0),
  };
}

export function stateBeforeLaunch({ unmet, broken }: Holds, isGateShut: boolean): TaskState {
  if (broken > 0) return 'blocked';
  if (unmet > 0) return 'waiting';
  return isGateShut ? 'gated' : 'queued';
}

export function freeSlots(jobs: number, running: number): number {
  return Math.max(0, jobs - running);
}

export interface AttemptFacts {
  state: State;
  /** Null for a dispatch that was given up because its command never ran. */
  settledBy: string | null;
  /** A far host has yet to relaunch the worker, so the recorded exit belongs to the previous attempt. */
  isBeingPlaced: boolean;
  wasAskedToStop: boolean;
}

/** The task's state, judging by this attempt alone. A `failed` task may still be retried. */
export function outcomeOf({ state, settledBy, isBeingPlaced, wasAskedToStop }: AttemptFacts): TaskState {
  if (state === 'succeeded') return state;
  if (state === 'stopped' || (state === 'abandoned' && settledBy !== null)) return 'cancelled';
  const hasFailed = state === 'failed' || state === 'abandoned' || (state === 'exited' && !isBeingPlaced);
  if (!hasFailed) return 'running';
  return wasAskedToStop ? 'cancelled' : 'failed';
}

export type RetryObjection = 'running' | 'unlaunched' | 'succeeded' | 'failed_often';

/** Why a task may not be retried now. `failures` counts its attempts that did not succeed. */
export function objectionToRetry(
  task: Kind & { state: TaskState; cause?: TaskCause | null },
  failures: number,
  { note, onto, force }: { note?: string | undefined; onto?: string | undefined; force?: boolean | undefined },
): RetryObjection | undefined {
  if (task.state === 'running') return 'running';
  // A retry ends the wait for a usage limit, as after a change of account.
  if (isUnlaunched(task.state)) return task.state === 'queued' && task.cause === 'usage_limit' ? undefined : 'unlaunched';
  if (force) return undefined;
  if (task.state === 'succeeded' && (note ?? onto) === undefined) return 'succeeded';
  return failures >= policyOf(task).failureLimit ? 'failed_often' : undefined;
}
