// A run's alarms: escalations and failures that nobody has read or dealt with.

import { LIMITS } from '../../../protocol/limits.ts';
import type { Alarm } from '../../../protocol/objects.ts';
import { policyOf } from '../../rules/tasks.ts';
import { ALARM_ACTIONS, type AlarmRow } from '../../store/alarms.ts';
import type { Store } from '../../store/store.ts';
import type { Context } from '../context.ts';
import { iso } from './rows.ts';

/** A retry deals with any alarm. An escalation is also dealt with once the coordinator mails its worker, or ends its dispatch. */
function isDealtWith({ dispatches, workers, tasks }: Store, { action, dispatchId, seq }: AlarmRow): boolean {
  const { taskId, settledBy, workerId } = dispatches.get(dispatchId);
  const task = tasks.get(taskId);
  // A failed planned task needs no alarm, because `status` lists it for as long as it stays failed.
  if (action !== 'escalation' && policyOf(task).isScheduled) return true;
  const isRetried = task.dispatchId !== dispatchId;
  return isRetried || (action === 'escalation' && (settledBy === 'coordinator' || workers.get(workerId).toldAtSeq >= seq));
}

/** Oldest first. `cursor` is how far the run's events have been read. */
export function alarmsOf({ store }: Context, runId: string, cursor: number): Alarm[] {
  // Each kind has its own limit, so that a flood of one kind does not hide the other.
  return ALARM_ACTIONS.flatMap((action) => store.alarms.after(cursor, runId, action, LIMITS.listedEscalations))
    .filter((row) => !isDealtWith(store, row))
    .sort((a, b) => a.seq - b.seq)
    .map(({ seq, action, dispatchId, text, at }) => ({
      seq,
      type: action === 'escalation' ? 'escalation' : 'failure',
      run: runId,
      dispatch: dispatchId,
      worker: store.workers.get(store.dispatches.get(dispatchId).workerId).name,
      text: store.texts.read(text, 'short'),
      at: iso(at),
    }));
}
