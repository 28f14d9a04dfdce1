import { setTimeout as sleep } from 'node:timers/promises';
import { LONGEST_TIMER_MS } from '../../protocol/limits.ts';
import { sendSignal } from '../identity/signals.ts';
import type { WorkerRow } from '../store/workers.ts';
import { insist } from './background.ts';
import type { Daemon } from './daemon.ts';

const PROOF_AFTER_KILL_MS = 3000;
const PROOF_FROM_AFAR_MS = 20_000;
const LOOK_EVERY_MS = 25;

function isAlive(daemon: Daemon, { pid, incarnation }: WorkerRow): boolean {
  return pid !== null && incarnation !== null && daemon.processes.isAlive(pid, incarnation);
}

/** A launched worker leads its own process group, and while it lives no other group can have that number. */
function signalGroup(daemon: Daemon, worker: WorkerRow, signal: NodeJS.Signals): boolean {
  if (!isAlive(daemon, worker)) return false;
  if (!sendSignal(-(worker.pid as number), signal))
    daemon.log.warn({ worker: worker.pid, signal }, 'a worker could not be signalled');
  return true;
}

/** The exit watcher supplies the proof, if there is to be one. */
export function signalToStop(daemon: Daemon, worker: WorkerRow, dispatch: string, graceMs: number): void {
  // Its own host signals it. This only bounds the wait for that host's word.
  if (worker.host !== null)
    setTimeout(() => daemon.giveUpOnStop(dispatch), Math.min(graceMs + PROOF_FROM_AFAR_MS, LONGEST_TIMER_MS));
  if (!signalGroup(daemon, worker, 'SIGTERM')) return;
  setTimeout(() => {
    // If the dispatch was ended another way, the worker may be at its next task.
    if (daemon.store.dispatches.find(dispatch)?.state !== 'stopping') return;
    if (signalGroup(daemon, worker, 'SIGKILL')) setTimeout(() => daemon.giveUpOnStop(dispatch), PROOF_AFTER_KILL_MS);
  }, graceMs);
}

/**
 * Stops a worker while nothing can be stored, since it may be the one that fills the disk. `recordStop` runs once there is room,
 * before the exit is recorded. Resolves to whether the process has gone.
 */
export async function stopUnrecorded(
  daemon: Daemon,
  worker: WorkerRow,
  dispatch: string,
  graceMs: number,
  recordStop: () => void,
): Promise<boolean> {
  const { store, unrecordedStops } = daemon;
  const isOpen = (): boolean => store.dispatches.find(dispatch)?.endedAt === null;
  const write = (): void => {
    if (isOpen()) recordStop();
    store.db.afterCommit(() => unrecordedStops.delete(worker.id));
  };
  unrecordedStops.set(worker.id, write);
  for (const [signal, waitMs] of [
    ['SIGTERM', graceMs],
    ['SIGKILL', PROOF_AFTER_KILL_MS],
  ] as const) {
    if (isOpen()) signalGroup(daemon, worker, signal);
    for (const start = performance.now(); isAlive(daemon, worker) && performance.now() - start < waitMs; )
      await sleep(LOOK_EVERY_MS);
  }
  insist(daemon, write);
  return !isAlive(daemon, worker);
}
