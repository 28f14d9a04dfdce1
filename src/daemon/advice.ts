// Parts of the next steps that errors give. Each command must work for the caller that is told it, in the state that it is in.
import { SaidsoError } from '../../protocol/errors.ts';
import { nearestWorker } from '../rules/caller.ts';
import { coordinatorPin } from '../rules/pinning.ts';
import type { RunRow } from '../store/runs.ts';
import type { WorkerRow } from '../store/workers.ts';
import { quote } from '../text/quote.ts';
import type { Call } from './call.ts';

/** The flag that a name in this run needs, if it needs one. */
export function runFlag({ caller }: Call, runId: string): string {
  return caller.runs[0] === runId ? '' : ` --run ${runId}`;
}

export function commandOn(call: Call, verb: string, { name, runId }: WorkerRow, rest = ''): string {
  return `saidso ${verb} ${quote(name)}${rest}${runFlag(call, runId)}`;
}

/** Whether a command that names this worker would reach it, and not a later one of that name. */
export function holdsItsName({ store }: Call, worker: WorkerRow): boolean {
  return store.workers.named(worker.name, worker.runId)?.id === worker.id;
}

/** What a worker, or whoever is in its pane, can do in place of something that is not theirs to do. */
export function ownTaskAdvice({ caller, store }: Call): string {
  return caller.worker && store.dispatches.newestOf(caller.worker.id) ? 'For your own task, see: saidso brief' : 'saidso whoami';
}

export function takeoverAdvice(call: Call, run: RunRow, flags = ''): string {
  const { caller, store } = call;
  const isUnderWorker = caller.chain.some(({ incarnation }) => store.workers.pinnedTo(incarnation));
  if (nearestWorker(caller) || isUnderWorker) return ownTaskAdvice(call);
  const needsPin = coordinatorPin(caller, { transient: true }) instanceof SaidsoError;
  const parent = caller.chain[1];
  const pin = needsPin ? ` --pin ${parent && !parent.sharedHost && parent.pid !== 1 ? parent.pid : 'PID'}` : '';
  return `saidso run takeover ${run.id}${flags}${pin}`;
}
