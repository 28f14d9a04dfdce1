// How all the work of a run has come out: its tasks, and what was dispatched by hand.

import { LIMITS } from '../../../protocol/limits.ts';
import type { Result } from '../../../protocol/methods.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { type Form, formThatFits } from '../../store/texts.ts';
import type { Context } from '../context.ts';
import { takesClaims } from '../ledger/claim-rows.ts';
import { changesView, proofView } from '../ledger/proof-views.ts';
import { reportView, worktreeView } from '../ledger/views.ts';
import type { TaskViews } from './views.ts';

type Results = Result<'results'>;
type Outcome = Pick<Results['results'][number], 'name' | 'state' | 'reason' | 'isTask'>;

/** How many dispatches and tasks can still end. */
export function remainingIn({ store }: Context, runId: string): number {
  return store.tasks.countUnfinished(runId) + store.dispatches.countAtWork(runId);
}

/**
 * The worktree tasks to merge, oldest first: those that succeeded, less any whose code a later one already contains.
 * A task is left out while a task before it has been sent back and has not succeeded again.
 */
function lastWorktreeTasks({ store }: Context, all: TaskRow[]): TaskRow[] {
  const repositoryOf = ({ workerId }: TaskRow): string | undefined =>
    worktreeView(store.workers.get(workerId as string))?.repository;
  const done = all.filter(
    ({ state, unmet, hasWorktree, dispatchId }) =>
      state === 'succeeded' && unmet === 0 && hasWorktree && store.snapshots.of(dispatchId as string),
  );
  const seen = new Set<string>();
  const covered = new Set<string>();
  const last: TaskRow[] = [];
  // Newest dispatch first, so a task is met before those whose code it contains. One that ran again since is met earlier, and kept.
  for (const task of done.toSorted((a, b) => ((a.dispatchId as string) < (b.dispatchId as string) ? 1 : -1))) {
    const repository = repositoryOf(task);
    if (!covered.has(`${repository} ${task.id}`)) last.unshift(task);
    const pending = [task.id];
    for (const id of pending) {
      if (seen.has(`${repository} ${id}`)) continue;
      seen.add(`${repository} ${id}`);
      for (const before of store.tasks.before(id)) {
        covered.add(`${repository} ${before.id}`);
        pending.push(before.id);
      }
    }
  }
  return last;
}

/** One that was refused for being another process's, or for failing its check, is not offered. */
function acceptableRefusal({ store }: Context, { id, endedAt }: DispatchRow): string | undefined {
  if (endedAt !== null) return undefined;
  return store.refusals
    .of(id)
    .findLast(
      ({ outcome, code, accepted }) => outcome !== null && !accepted && code !== 'consumer_fenced' && code !== 'check_failed',
    )?.id;
}

export function resultsOf(ctx: Context, runId: string, views: TaskViews, wanted: Form): Results {
  const { tasks, dispatches, workers, snapshots, texts } = ctx.store;
  const [planned, byHand] = [tasks.inRun(runId), dispatches.newestByHand(runId)];
  const outcomes: [Outcome, DispatchRow | undefined][] = [
    ...planned.map((task): [Outcome, DispatchRow | undefined] => [
      { name: task.name, state: task.state, reason: views.reasonOf(task), isTask: true },
      dispatches.find(task.dispatchId ?? ''),
    ]),
    ...byHand.map((dispatch): [Outcome, DispatchRow] => [
      {
        name: workers.get(dispatch.workerId).name,
        state: dispatch.state,
        reason: texts.read(dispatch.reason, 'short'),
        isTask: false,
      },
      dispatch,
    ]),
  ];
  const reports = outcomes.map(([, dispatch]) => dispatch && dispatches.reports(dispatch.id)[0]);
  const form = formThatFits(
    reports.flatMap((report) => (report ? [report.summary, report.files, report.data] : [])),
    wanted,
  );
  const results = outcomes.map(([outcome, dispatch], at) => {
    const [report, snapshot] = [reports[at], dispatch && snapshots.of(dispatch.id)];
    return {
      ...outcome,
      dispatch: dispatch?.id ?? null,
      report: report ? reportView(ctx, report, form) : null,
      refusal: dispatch && acceptableRefusal(ctx, dispatch),
      proof:
        dispatch && takesClaims(ctx, dispatch)
          ? proofView(ctx, dispatch, snapshot && changesView(ctx, snapshot, 'short'))
          : undefined,
    };
  });
  const mergeable = byHand.filter(({ id, state }) => state === 'succeeded' && snapshots.of(id));
  return {
    results,
    remaining: remainingIn(ctx, runId),
    toMerge: [...lastWorktreeTasks(ctx, planned).map(({ name }) => name), ...mergeable.map(({ id }) => id)],
    warning:
      form === wanted
        ? undefined
        : `The reports pass ${LIMITS.wholeTextBytes} bytes in all, so each is cut short. Read one at a time with show.`,
  };
}
