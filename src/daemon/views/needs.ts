// Gathers the facts from which src/rules/needs.ts works out what needs a person.

import type { Event } from '../../../protocol/events.ts';
import type { Need } from '../../../protocol/needs.ts';
import { needRaisedBy, needsIn, type Situation } from '../../rules/needs.ts';
import { policyOf } from '../../rules/tasks.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { Context } from '../context.ts';
import { dispatchView } from './dispatches.ts';
import { remainingIn } from './results.ts';
import { workerView } from './rows.ts';
import { TaskViews } from './tasks.ts';

/** Considers only the dispatches that can need a person: active ones, and those whose work is held or cannot land. */
export function needsOf(ctx: Context, rows: DispatchRow[], more: Situation): Need[] {
  const active = rows.filter(
    ({ endedAt, isUnapproved, taskId }) =>
      endedAt === null || isUnapproved || ctx.store.tasks.find(taskId)?.landing === 'blocked',
  );
  return needsIn({
    ...more,
    workers: active.map(({ workerId }) => workerView(ctx, ctx.store.workers.get(workerId))),
    dispatches: active.map(({ id }) => dispatchView(ctx, id, 'short')),
  });
}

/** The current needs of the dispatches and tasks in these events. A need that an event announced may have been met since. */
export function needsAfter(ctx: Context, runId: string, events: Event[], tasks: TaskRow[]): Need[] {
  // Escalations are skipped to save queries, because reading one deals with it.
  const ids = events.flatMap((event) => (event.type !== 'escalation' && needRaisedBy(event, false) && event.dispatch) || []);
  const views = new TaskViews(ctx);
  const stuck = tasks
    .filter(({ state, isHeld, landing }) => state === 'gated' || state === 'failed' || isHeld || landing === 'blocked')
    .map((task) => views.of(task));
  const plans = [{ run: runId, jobs: 1, counts: {}, stuck }];
  return needsOf(
    ctx,
    [...new Set(ids)].map((id) => ctx.store.dispatches.get(id)),
    { plans },
  );
}

/** All that a run needs now, also where the event that announced it has been read. */
export function openNeeds(ctx: Context, runId: string): Need[] {
  const { dispatches, tasks } = ctx.store;
  const [plan, held] = [
    new TaskViews(ctx).planOf(runId),
    tasks.held(runId).map(({ dispatchId }) => dispatches.get(dispatchId as string)),
  ];
  return needsOf(ctx, [...dispatches.active(runId), ...held], { plans: plan ? [plan] : [] });
}

/**
 * Returns a predicate for whether the coordinator is needed: an event past `after` raises a need, or nothing can still end. The
 * predicate reads each routine event only once.
 */
export function watchForNeeds(ctx: Context, runId: string): (after: number) => boolean {
  const { journal, dispatches, tasks } = ctx.store;
  const isNeed = (event: Event): boolean => {
    const task = tasks.find(dispatches.find(event.dispatch ?? '')?.taskId ?? '');
    return needRaisedBy(event, task !== undefined && policyOf(task).isScheduled) !== false;
  };
  let routineUpTo = 0;
  return (after) => {
    if (remainingIn(ctx, runId) === 0) return true;
    for (;;) {
      const events = journal.events(runId, Math.max(after, routineUpTo), 'short');
      if (events.length === 0 || events.some(isNeed)) return events.length > 0;
      routineUpTo = (events.at(-1) as Event).seq;
    }
  };
}
