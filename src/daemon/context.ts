// What every operation is given: the daemon's parts, and the actor. No operation knows whether a client is connected.

import type { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { Change, ChangeOf } from '../../protocol/changes.ts';
import type { Exit, Actor as Signature } from '../../protocol/objects.ts';
import type { Home } from '../home/paths.ts';
import type { Processes } from '../identity/processes.ts';
import type { Terminals } from '../panes/terminal.ts';
import type { Confinement } from '../process/confinement/policy.ts';
import type { CallerEnvironment } from '../process/environments.ts';
import type { Ports } from '../process/ports.ts';
import type { Caller } from '../rules/caller.ts';
import type { SharedHost } from '../rules/process.ts';
import type { DispatchRow } from '../store/dispatches.ts';
import type { Store } from '../store/store.ts';
import type { TaskRow } from '../store/tasks.ts';
import type { WorkerRow } from '../store/workers.ts';
import type { Locks } from './locks.ts';

export type { Signature };

export interface Actor {
  /** The actor's name in the audit trail. Null for the daemon itself. */
  signature: Signature | null;
}

export const DAEMON: Actor = { signature: null };

/** A process on this host that has made a request, as identified by the kernel. */
export interface Requester extends Actor {
  signature: Signature;
  caller: Caller;
  pid: number;
}

export function isRequester(actor: Actor): actor is Requester {
  return 'caller' in actor;
}

/** The id of a run, a worker or a link, an agent's incarnation, or `any` for every commit. */
export type Topic = string;

/** What the ledger publishes after a commit. A change comes with its worker's row from before the change. */
export type Notices = { [Type in Change['type']]: [worker: WorkerRow, change: ChangeOf<Type>] } & {
  /** An active dispatch has a new state or sign of life, and so perhaps a new deadline. */
  moved: [dispatchId: string];
  stopping: [worker: WorkerRow, dispatchId: string, graceMs: number];
  /** A dispatch has become final. */
  settled: [worker: WorkerRow, dispatchId: string];
  /** A worker has a new process. `worker` is its row from before the change. */
  repinned: [worker: WorkerRow, isRestart: boolean];
  /** A run has been marked as pruned, so its rows can be deleted. */
  pruned: [];
  /** One of the run's tasks or options has changed. */
  tasks: [runId: string];
  /** A run has begun to work, has used more tokens, or is to be cancelled. */
  spent: [runId: string];
  /** Work has joined or left a branch's queue. */
  landings: [queue: string];
  /** A link has come up, or been removed. */
  links: [];
  /** A far worker has reported, and its candidate has yet to arrive. */
  arriving: [workerId: string];
  /** A link's outbox has a new item. */
  queued: [remoteId: string];
  /** Waiters on this topic should check their condition again. */
  news: [topic: Topic];
  /** The only notice that is published without waiting for a commit. */
  heartbeat: [dispatch: DispatchRow];
};

export type SignOfLife = Pick<DispatchRow, 'lastCallAt' | 'lastHeartbeatAt' | 'phase'>;

export interface Heartbeats {
  of(dispatch: DispatchRow): SignOfLife;
  isSilent(dispatch: DispatchRow): boolean;
  set(dispatch: DispatchRow, sign: SignOfLife): void;
}

export interface Waiters {
  /** Returns a function that unsubscribes. */
  listen(topics: readonly Topic[], listener: () => void): () => void;
  wake(topic: Topic): void;
}

/** The scheduler's in-memory state of queued tasks. */
export interface Queue {
  isLaunching(task: TaskRow): boolean;
  /** Why a run's queued tasks cannot be launched on a host. The limit on jobs does not count as an obstacle. */
  obstacleTo(task: Pick<TaskRow, 'runId' | 'host'>): string | undefined;
}

/** Measures what the workers on this host spend. */
export interface Meters {
  /** Reads a worker's usage files to the end, and records any usage limit that they show. Never rejects. */
  finish(workerId: string): Promise<void>;
  /** Notes that a worker is blocked in `ask` for as long as `waiting` lasts. */
  whileAsking<T>(dispatchId: string, waiting: Promise<T>): Promise<T>;
  /** When the worker was last blocked in `ask`. Zero if that has not happened since this daemon started. */
  lastAskingAt(dispatchId: string): number;
}

export interface Script extends Omit<CallerEnvironment, 'chain'> {
  line: string;
  timeoutMs: number;
  /** The worker in whose directory the script runs, if any. */
  workerId?: string | undefined;
  /** The file for the script's whole output. Without one, only the tail is kept. */
  logFile?: string | undefined;
  confinement?: Confinement | undefined;
}

export interface ScriptResult {
  exit: Exit | null;
  tail: string;
  /** Why `exit` is null. */
  reason: string | null;
}

/** Runs the shell lines of checks, set-ups and teardowns. */
export interface Scripts {
  run(script: Script, signal?: AbortSignal): Promise<ScriptResult>;
  /** Starts the process for the next script with this log. That is slow, so the caller can prepare meanwhile. */
  warmUp(logFile: string): void;
  /** Resolves once every script that the previous daemon started has ended. */
  whenRecovered(): Promise<unknown>;
}

export interface Context {
  readonly home: Home;
  readonly store: Store;
  readonly log: Logger;
  readonly processes: Processes;
  readonly terminals: Terminals;
  readonly notices: EventEmitter<Notices>;
  readonly waiters: Waiters;
  readonly heartbeats: Heartbeats;
  readonly locks: Locks;
  readonly queue: Queue;
  readonly meters: Meters;
  readonly scripts: Scripts;
  readonly ports: Ports;
  sharedHosts(): readonly SharedHost[];
  /** Whether the other end of a link is reachable. That may be a far host, or a home that has linked to this daemon. */
  isLinked(remoteId: string): boolean;
}
