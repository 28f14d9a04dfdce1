// Writes that concern a run or the whole home, and no single worker.

import type { EventType } from '../../../protocol/events.ts';
import { type Ancestor, programName } from '../../rules/process.ts';
import { setClock } from '../../rules/spending.ts';
import type { NewEntry } from '../../store/journal.ts';
import { type Actor, type Context, DAEMON } from '../context.ts';
import { publish } from './publish.ts';

/** Writes to the audit trail, without raising an event. `runId` is null for an action on the whole home. */
export function audit({ store }: Context, actor: Actor, runId: string | null, action: string, detail: object): void {
  store.journal.add({ runId, action, actor: actor.signature, detail }, false);
}

export function raiseInRun(
  ctx: Context,
  runId: string,
  type: EventType,
  detail: object,
  about: Pick<NewEntry, 'worker' | 'dispatchId'> = {},
): void {
  ctx.store.journal.add({ runId, action: type, actor: DAEMON.signature, detail, ...about }, true);
  publish(ctx, 'news', runId);
}

/** Gives a run a new owner, and ends the former owner's waits at once. */
export function handOver(ctx: Context, runId: string, owner: Ancestor, parentWorkerId: string | null): void {
  ctx.store.operators.remove(owner.incarnation, runId);
  ctx.store.runs.setOwner(runId, {
    owner: owner.incarnation,
    ownerPid: owner.pid,
    ownerProgram: programName(owner),
    parentWorkerId,
  });
  publish(ctx, 'news', runId);
}

/** Starts or stops a run's clock. Call whenever a task begins or ends. */
export function updateRunClock(ctx: Context, runId: string): void {
  const { runs, tasks, dispatches } = ctx.store;
  const isAtWork = tasks.isAtWork(runId) || dispatches.hasAtWork(runId) || tasks.countBetweenAttempts(runId) > 0;
  const clock = setClock(runs.get(runId), isAtWork, Date.now());
  if (!clock) return;
  runs.update(runId, clock);
  publish(ctx, 'spent', runId);
}

/** Marks the runs that a worker coordinates for cancellation, which happens after the commit. */
export function cancelRunsOf(ctx: Context, workerId: string): void {
  const { runs, workers } = ctx.store;
  for (const { id, workingSince } of runs.coordinatedBy(workerId)) {
    if (workingSince === null && workers.present(id).length === 0) continue;
    runs.update(id, { cancellation: 'due' });
    publish(ctx, 'spent', id);
  }
}
