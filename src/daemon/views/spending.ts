// The time and tokens that tasks and runs have used, and how those compare with a run's limits.

import { isUnfinished } from '../../../protocol/states.ts';
import type { RunTotals, Spending } from '../../../protocol/usage.ts';
import { listSome } from '../../git/paths.ts';
import type { Budget } from '../../rules/spending.ts';
import { countedTokens, elapsedOn, limitPassed, sumOf } from '../../rules/spending.ts';
import { usageOf } from '../../store/readings.ts';
import type { RunRow } from '../../store/runs.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { Context } from '../context.ts';
import { iso } from './rows.ts';

export function spendingOf({ store: { dispatches } }: Context, task: TaskRow): Spending {
  const attempts = dispatches.attemptsOfTask(task);
  const [first, newest] = [attempts[0], attempts.at(-1)];
  if (!first || !newest) return { startedAt: null, endedAt: null, usage: null };
  return {
    startedAt: iso(first.createdAt),
    endedAt: isUnfinished(task.state) ? null : iso(newest.endedAt ?? newest.changedAt),
    usage: sumOf(attempts.map(usageOf)),
  };
}

export function totalsOf({ store: { runs } }: Context, runId: string): RunTotals {
  const [run, { timeLimitMs, tokenLimit }] = [runs.get(runId), runs.settingsOf(runId)];
  const workingSince = run.workingSince === null ? null : iso(run.workingSince);
  return { run: runId, workedMs: run.workedMs, workingSince, usage: usageOf(run), timeLimitMs, tokenLimit };
}

/** A run's limits are enforced at its home, so a far host's copy of the run has none. */
export function budgetOf({ store }: Context, run: RunRow): Budget {
  return run.remoteId === null ? store.runs.settingsOf(run.id) : { timeLimitMs: null, tokenLimit: null };
}

function timedMs(run: RunRow): number {
  return elapsedOn(run, Date.now()) - run.timedFromMs;
}

/** Undefined for a run with no time limit. */
export function timeLeftIn(ctx: Context, run: RunRow): number | undefined {
  const { timeLimitMs } = budgetOf(ctx, run);
  return timeLimitMs === null ? undefined : Math.max(0, timeLimitMs - timedMs(run));
}

export function limitReachedBy(ctx: Context, run: RunRow): 'time' | 'tokens' | undefined {
  return limitPassed(budgetOf(ctx, run), timedMs(run), countedTokens(usageOf(run)) - run.countedFrom);
}

/** Whether all the run's work is being ended, or is about to be. */
export function isEnding(ctx: Context, runId: string): boolean {
  const run = ctx.store.runs.get(runId);
  return run.cancellation === 'due' || limitReachedBy(ctx, run) !== undefined;
}

/** A warning that names the runs that were cancelled along with a worker, if any. */
export function describeCancelledRuns({ store }: Context, workerId: string): string | undefined {
  const names = store.runs.coordinatedBy(workerId).flatMap(({ name, cancellation }) => (cancellation ? name : []));
  return names.length === 0
    ? undefined
    : `It coordinated ${listSome(names)}, whose tasks are cancelled and whose workers are closed too.`;
}
