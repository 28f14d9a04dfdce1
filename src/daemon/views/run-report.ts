// The facts of a run for a pull request or for CI. src/report/ puts them into words.

import { LIMITS } from '../../../protocol/limits.ts';
import type { ReportedAttempt, ReportedTask, RunReport, TaskOutcome } from '../../../protocol/methods/run-report.ts';
import type { Result } from '../../../protocol/methods.ts';
import type { Need } from '../../../protocol/needs.ts';
import { isUnfinished } from '../../../protocol/states.ts';
import { existing } from '../../store/database.ts';
import { usageOf } from '../../store/readings.ts';
import type { RunRow } from '../../store/runs.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { mapTexts } from '../../text/escape.ts';
import { endOf, startOf } from '../../text/excerpt.ts';
import { joinWarnings } from '../../text/warning.ts';
import type { Context } from '../context.ts';
import { alarmsOf } from './alarms.ts';
import { pathShortener } from './local-paths.ts';
import { needsOf } from './needs.ts';
import { checkTermsOf, checkView } from './proof.ts';
import { resultsOf } from './results.ts';
import { iso, runView, worktreeView } from './rows.ts';
import { spendingOf } from './spending.ts';
import { checksOf } from './submissions.ts';
import { TaskViews } from './tasks.ts';

type Line = Result<'results'>['results'][number];

function outcomeOf(task: TaskRow, { landing }: Line, land: string | undefined): TaskOutcome {
  if (isUnfinished(task.state)) return 'unfinished';
  if (task.state !== 'succeeded') return task.state as 'failed' | 'blocked' | 'cancelled';
  if (task.isHeld) return 'held';
  const isDue = land !== undefined && task.hasWorktree === 1;
  if (landing?.state === 'landed' && (!isDue || landing.branch === land)) return 'landed';
  if (landing?.blocked || landing?.state === 'failed') return 'not_landed';
  if (task.landing === 'pending' || (landing && landing.state !== 'landed')) return 'landing';
  return isDue ? 'not_landed' : 'succeeded';
}

function attemptsAt({ store: { dispatches } }: Context, task: TaskRow): ReportedAttempt[] {
  return dispatches.attemptsOfTask(task).map((row) => {
    // A dispatch whose worker has exited stays open, in case the worker is restarted.
    const endedAt = row.endedAt ?? (row.state === 'exited' ? row.changedAt : null);
    return {
      dispatch: row.id,
      state: row.state,
      startedAt: iso(row.createdAt),
      endedAt: endedAt === null ? null : iso(endedAt),
      usage: usageOf(row),
    };
  });
}

function checkOf(ctx: Context, task: TaskRow, shorten: (text: string) => string): ReportedTask['check'] {
  const dispatch = ctx.store.dispatches.find(task.dispatchId ?? '');
  const command = dispatch ? checkTermsOf(ctx, dispatch)?.command : ctx.store.tasks.optionsOf(task).check;
  if (!command) return null;
  const runs = dispatch ? checksOf(ctx, dispatch).filter(({ state }) => state !== 'ended') : [];
  const last = runs.at(-1);
  if (!last) return { command, state: 'not_run', runs: 0, exit: null, output: null };
  const { state, exit, tail } = checkView(ctx, last);
  const output = state === 'failed' ? endOf(shorten(tail), LIMITS.reportTextCharacters) : null;
  return { command, state, runs: runs.length, exit, output };
}

function reviewerOf(ctx: Context, task: TaskRow): ReportedTask['reviewer'] {
  const reviewer = task.hasWorktree ? ctx.store.tasks.reviewerOf(task.id) : undefined;
  return reviewer ? { name: reviewer.name, attempts: attemptsAt(ctx, reviewer), ...spendingOf(ctx, reviewer) } : null;
}

/** The needs as in `status`, but for every task and not only the first few. */
function allNeeds(ctx: Context, run: RunRow, views: TaskViews, work: { task: TaskRow; line: Line }[]): Need[] {
  const { dispatches } = ctx.store;
  const stuck = work.filter(
    ({ task: { state }, line }) => line.held || line.landing?.blocked || state === 'gated' || state === 'failed',
  );
  const byHand = stuck.flatMap(({ line }) => (!line.isTask && dispatches.find(line.dispatch ?? '')) || []);
  const plan = views.planOf(run.id);
  return needsOf(ctx, [...dispatches.active(run.id), ...byHand.filter(({ endedAt }) => endedAt !== null)], {
    runs: [runView(ctx, run)],
    alarms: run.remoteId === null ? alarmsOf(ctx, run.id, run.cursor) : [],
    plans: plan ? [{ ...plan, stuck: stuck.flatMap(({ task, line }) => (line.isTask ? views.of(task) : [])) }] : [],
  });
}

export function runReportOf(ctx: Context, run: RunRow, warning?: string): RunReport {
  const { tasks, dispatches, workers } = ctx.store;
  const { results, land, remaining, toMerge, totals, ...rest } = resultsOf(ctx, run.id, 'whole');
  const views = new TaskViews(ctx);
  const work = results.map((line) => ({
    line,
    task: line.dispatch ? tasks.get(dispatches.get(line.dispatch).taskId) : existing(tasks.named(line.name, run.id)),
  }));
  const shorten = pathShortener(
    ctx,
    work.flatMap(({ task: { workerId } }) => (workerId && worktreeView(workers.get(workerId))) || []),
  );
  const reported = work.map(({ task, line }): ReportedTask => {
    const { name, isTask, cause, reason, report, held, landing, proof, reviews, verdict, startedAt, endedAt, usage } = line;
    const changes = proof?.changes;
    return {
      name,
      isTask,
      host: task.host || null,
      outcome: outcomeOf(task, line, land?.branch),
      state: task.state,
      cause,
      reason: isTask ? reason : (views.whyOf(task).reason ?? reason),
      summary: report?.summary ?? null,
      earlierSuccess: line.earlierSuccess,
      because: report?.because ?? null,
      held,
      landing,
      changes: changes
        ? {
            commit: changes.commit,
            fileCount: changes.fileCount,
            added: changes.added,
            removed: changes.removed,
            tests: changes.tests,
          }
        : null,
      check: checkOf(ctx, task, shorten),
      reviews,
      verdict,
      attempts: attemptsAt(ctx, task),
      startedAt,
      endedAt,
      usage,
      reviewer: reviewerOf(ctx, task),
    };
  });
  const counts: RunReport['counts'] = {};
  for (const { outcome } of reported) counts[outcome] = (counts[outcome] ?? 0) + 1;
  const facts = {
    run: { id: run.id, name: run.name },
    at: iso(Date.now()),
    land: land ? { branch: land.branch, inBatches: land.inBatches } : null,
    counts,
    remaining,
    needs: allNeeds(ctx, run, views, work),
    toMerge,
    totals,
    tasks: reported,
    warning: joinWarnings(warning, rest.warning),
  };
  // Paths are shortened first, because a cut could leave half of one.
  return mapTexts(facts, (text) => startOf(shorten(text), LIMITS.reportTextCharacters));
}
