import { LONGEST_TIMER_MS } from '../../protocol/limits.ts';
import type { WorkerRow } from '../store/workers.ts';
import type { Daemon } from './daemon.ts';

const PROOF_AFTER_KILL_MS = 3000;
const PROOF_FROM_AFAR_MS = 20_000;

/** A launched worker leads its own process group, and while it lives no other group can have that number. */
function signalGroup(daemon: Daemon, { pid, incarnation }: WorkerRow, signal: NodeJS.Signals): boolean {
  if (!pid || !incarnation || !daemon.processes.isAlive(pid, incarnation)) return false;
  try {
    process.kill(-pid, signal);
  } catch (err) {
    daemon.log.warn({ err, worker: pid, signal }, 'a worker could not be signalled');
  }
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
