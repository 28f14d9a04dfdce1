// The outcomes of a run's tasks, both planned and unplanned.

import { LIMITS } from '../../../protocol/limits.ts';
import type { Result } from '../../../protocol/methods.ts';
import { acceptableAmong } from '../../rules/needs.ts';
import { holdOf, policyOf } from '../../rules/tasks.ts';
import { isOpen } from '../../store/landings.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { type Form, formThatFits } from '../../store/texts.ts';
import { joinWarnings } from '../../text/warning.ts';
import type { Context } from '../context.ts';
import { earlierSuccessOf, taskStateOf } from './attempts.ts';
import { landingView, repositoryOf } from './landings.ts';
import { changesView, checkView, describeLaterEdits, describeReplacedEdits, heldView, proofView } from './proof.ts';
import { reviewReportsOf, reviewsOf, verdictOn } from './reviews.ts';
import { reportView } from './rows.ts';
import { spendingOf, totalsOf } from './spending.ts';
import { checksOf, takesSubmissions } from './submissions.ts';
import { TaskViews } from './tasks.ts';

type Results = Result<'results'>;

/** How many dispatches, tasks and landings can still end. */
export function remainingIn({ store }: Context, runId: string): number {
  const { tasks, dispatches, landings } = store;
  return (
    tasks.countUnfinished(runId) + tasks.countBetweenAttempts(runId) + dispatches.countAtWork(runId) + landings.countAtWork(runId)
  );
}

/** Whether the task's newest attempt has a change that has not landed, and is not queued to land. */
function isUnmerged({ store }: Context, { id, dispatchId }: TaskRow): boolean {
  return store.snapshots.hasUnmergedChange(dispatchId ?? '') && !store.landings.ofTask(id).some(isOpen);
}

function landOf(ctx: Context, runId: string, all: TaskRow[]): Results['land'] {
  const branch = ctx.store.runs.settingsOf(runId).land;
  if (branch === null) return undefined;
  const landed = ctx.store.landings.inRun(runId, 'landed').filter(({ target }) => target.ref === `refs/heads/${branch}`);
  const dispatchIds = new Set(landed.map(({ dispatchId }) => dispatchId));
  return {
    branch,
    checkouts: [...new Map(landed.map(({ target }) => [target.commonDir, target.directory])).values()],
    inBatches: landed.filter(({ commitId, checkedAt }) => commitId && checkedAt && commitId !== checkedAt).length,
    left: all.filter(
      ({ hasWorktree, state, dispatchId }) => hasWorktree && !(state === 'succeeded' && dispatchIds.has(dispatchId ?? '')),
    ).length,
  };
}

/**
 * The worktree tasks to merge, oldest first: those that succeeded and have not landed, except any whose code a later task
 * contains. A task is left out while one of its dependencies has been sent back and has not succeeded again.
 */
function tasksToMerge(ctx: Context, all: TaskRow[]): TaskRow[] {
  const { store } = ctx;
  const done = all.filter((task) => holdOf(task).unmet === 0 && task.hasWorktree && isUnmerged(ctx, task));
  const seen = new Set<string>();
  const covered = new Set<string>();
  const last: TaskRow[] = [];
  // Newest dispatch first, so a task is visited before the dependencies whose code it contains. A dependency that has run again
  // since is visited earlier, and so is kept.
  for (const task of done.toSorted((a, b) => ((a.dispatchId as string) < (b.dispatchId as string) ? 1 : -1))) {
    const repository = repositoryOf(ctx, task.workerId as string);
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

export function resultsOf(ctx: Context, runId: string, wanted: Form): Results {
  const { tasks, dispatches, snapshots, refusals } = ctx.store;
  const [planned, byHand, views] = [tasks.inRun(runId), tasks.byHand(runId), new TaskViews(ctx)];
  const all = [...planned, ...byHand];
  const reports = all.map(({ dispatchId }) => dispatches.reports(dispatchId ?? '')[0]);
  const form = formThatFits(
    [...reports, ...all.flatMap((task) => reviewReportsOf(ctx, task))].flatMap((report) =>
      report ? [report.summary, report.files, report.data] : [],
    ),
    wanted,
  );
  const results = all.map((task, at) => {
    const [dispatch, isTask] = [dispatches.find(task.dispatchId ?? ''), policyOf(task).isListed];
    const [report, snapshot] = [reports[at], dispatch && snapshots.of(dispatch.id)];
    const { cause, reason } = views.whyOf(task);
    const checks = dispatch && takesSubmissions(ctx, dispatch) ? checksOf(ctx, dispatch) : [];
    const lastCheck = checks.findLast(({ state }) => state !== 'ended');
    return {
      name: task.name,
      ...(!dispatch || taskStateOf(task, dispatch)
        ? { state: task.state, reason }
        : {
            state: dispatch.state,
            reason: ctx.store.texts.read(dispatch.reason, 'short') ?? (cause === 'exited' ? reason : null),
          }),
      cause,
      held: dispatch ? heldView(ctx, dispatch, form) : null,
      landing: landingView(ctx, task),
      reviews: reviewsOf(ctx, task, form),
      verdict: verdictOn(ctx, dispatch),
      ...spendingOf(ctx, task),
      isTask,
      dispatch: dispatch?.id ?? null,
      report: report ? reportView(ctx, report, form) : null,
      refusal: dispatch?.endedAt === null ? acceptableAmong(refusals.of(dispatch.id))?.id : undefined,
      proof:
        dispatch && takesSubmissions(ctx, dispatch)
          ? proofView(ctx, dispatch, snapshot && changesView(ctx, snapshot, 'short'))
          : undefined,
      check: lastCheck && checkView(ctx, lastCheck, 'short').state,
      earlierSuccess: dispatch && earlierSuccessOf(ctx, task, dispatch),
    };
  });
  const mergeable = byHand.flatMap((task) => (holdOf(task).unmet === 0 && isUnmerged(ctx, task) && task.dispatchId) || []);
  return {
    results,
    totals: totalsOf(ctx, runId),
    remaining: remainingIn(ctx, runId),
    toMerge: [...tasksToMerge(ctx, planned).map(({ name }) => name), ...mergeable],
    land: landOf(ctx, runId, all),
    warning: joinWarnings(
      form !== wanted &&
        `The reports exceed ${LIMITS.wholeTextBytes} bytes in all, so each is cut short. Read one at a time with show.`,
      ...all.map((task) => describeReplacedEdits(ctx, task)),
      ...results.map(
        ({ dispatch, proof }) => proof?.changes?.later && describeLaterEdits(ctx, dispatches.get(dispatch as string)),
      ),
    ),
  };
}
