// Takes work through its review. A reviewer is a separate task that the scheduler launches, and a request for changes becomes the
// author's next attempt. Each step is derived from the store, so a crash only delays it.

import * as z from 'zod';
import type { Review } from '../../../protocol/reviews.ts';
import { reviewData } from '../../../protocol/reviews.ts';
import { reviewerNameOf } from '../../../protocol/states.ts';
import type { Options, TaskOptions } from '../../../protocol/terms.ts';
import { findProgram } from '../../home/programs.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import type { Reviewer, ReviewStep } from '../../rules/review.ts';
import { nextInReview, reviewerIn } from '../../rules/review.ts';
import { newId } from '../../store/ids.ts';
import type { TaskPatch, TaskRow } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Actor, Context } from '../context.ts';
import { DAEMON } from '../context.ts';
import { publish } from '../ledger/publish.ts';
import { moveTask, noteOnTask } from '../ledger/tasks.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import { reviewReportOf } from '../views/reviews.ts';
import { reviewErrors, reviewWords } from '../wording/reviews.ts';
import { detachLastAttempt } from './attempt.ts';
import { canBeMetered } from './budgets.ts';
import { approveWork } from './steering.ts';

/** A reviewer gets the author's limits. It gets no set-up or check, because any code that it runs could report in its name. */
function optionsFor(ctx: Context, author: TaskRow, { agent, command, args, model }: Reviewer): TaskOptions {
  const { timeLimitMs, tokenLimit, startTimeoutMs, silentAfterMs } = ctx.store.tasks.optionsOf(author);
  const background = ctx.store.workers.get(author.workerId as string).pane === null;
  const program = { agent, command: command ?? args, model, background };
  const limits = { timeLimitMs, startTimeoutMs, silentAfterMs, ...(canBeMetered(program) && { tokenLimit }) };
  const { $schema: _draft, ...schema } = z.toJSONSchema(reviewData, { io: 'input' });
  return { ...program, ...limits, schema };
}

/** Each review gets a new worker, so that none begins with an earlier review's edits or session. */
function askForReview(ctx: Context, author: TaskRow, terms: Reviewer, reviewer: TaskRow | undefined): void {
  const { id, runId, name, host, environment, dispatchId } = author;
  const patch: TaskPatch = {
    ...{ host, environment, agent: terms.agent ?? '', retries: 1, failures: 0, nextWorker: 'new' },
    ...{ isAttemptOpen: 0, reason: null, cause: null, note: null },
    name: reviewerNameOf(name),
    text: salvageText(reviewWords.task(name, terms.task)),
    options: JSON.stringify(optionsFor(ctx, author, terms)),
    origin: JSON.stringify({ reviews: dispatchId }),
  };
  noteOnTask(ctx, DAEMON, author, 'review_asked', { dispatch: dispatchId });
  if (reviewer) moveTask(ctx, reviewer, { ...patch, state: 'queued' });
  else {
    const row = { id: newId(), runId, name: reviewerNameOf(name), reviewOf: id, isPlanned: 0, hasWorktree: 0, digest: '' };
    ctx.store.tasks.add({ ...patch, ...row, state: 'queued' });
    publish(ctx, 'tasks', runId);
  }
}

/**
 * A refused report that the coordinator accepted is not a verdict: anyone may have sent it, and its comments were not checked.
 */
function verdictOf({ store: { dispatches, texts } }: Context, { state, dispatchId }: TaskRow): Review['verdict'] | undefined {
  const isOwn = state === 'succeeded' && dispatches.get(dispatchId as string).settledBy === 'worker';
  const [report] = isOwn ? dispatches.reports(dispatchId as string) : [];
  return reviewData.safeParse(report && texts.readValue(report.data)).data?.verdict;
}

function stepFor(ctx: Context, author: TaskRow): ReviewStep {
  const { tasks, snapshots } = ctx.store;
  const reviewer = tasks.reviewerOf(author.id);
  return nextInReview({
    hasCandidate: snapshots.of(author.dispatchId as string) !== undefined,
    wasAskedToStop: author.wasAskedToStop === 1,
    roundsLeft: (reviewerIn(tasks.optionsOf(author))?.rounds ?? 0) - author.rounds,
    reviewer: reviewer && {
      state: reviewer.state,
      isCurrent: JSON.parse(reviewer.origin).reviews === author.dispatchId,
      verdict: verdictOf(ctx, reviewer),
    },
  });
}

function takeStep(ctx: Context, author: TaskRow): void {
  const { tasks, dispatches, texts } = ctx.store;
  const [step, reviewer, terms] = [
    stepFor(ctx, author),
    tasks.reviewerOf(author.id),
    reviewerIn(tasks.optionsOf(author)) as Reviewer,
  ];
  const dispatchId = author.dispatchId as string;
  if (step.is === 'ask') askForReview(ctx, author, terms, reviewer);
  if (step.is === 'ask' || step.is === 'wait') return;
  if (reviewer) {
    if (step.is !== 'hold' || step.cause === 'rounds') dispatches.update(dispatchId, { reviewId: reviewer.dispatchId });
    // A reviewer that has exited is closed only once its dispatch has ended.
    detachLastAttempt(ctx, DAEMON, reviewer, 'its review has ended');
    moveTask(ctx, tasks.get(reviewer.id), { environment: null });
  }
  if (step.is === 'hold') {
    const words = reviewReportOf(ctx, dispatches.get(dispatchId))?.summary ?? reviewer?.reason ?? null;
    const reason = reviewWords.hold(step.cause, reviewerNameOf(author.name), terms.rounds, texts.read(words) ?? '');
    moveTask(ctx, author, { state: 'succeeded', isHeld: 1, rounds: 0, reason });
  } else if (step.is === 'approve') approveWork(ctx, DAEMON, author, `Approved by ${reviewerNameOf(author.name)}.`);
  else {
    noteOnTask(ctx, DAEMON, author, 'task_sent_back', { reason: 'Its review asked for changes.' });
    moveTask(ctx, author, { state: 'queued', rounds: author.rounds + 1 });
  }
}

/** Refuses an unplanned task whose reviewer could not be launched. `TaskValidator` checks the reviewers of planned tasks. */
export function requireReviewer(
  { store }: Context,
  runId: string | undefined,
  { name, host }: Pick<WorkerRow, 'name' | 'host'>,
  options: Options,
  readCaller: () => CallerEnvironment,
): void {
  const [terms, reviewer] = [reviewerIn(options), reviewerNameOf(name)];
  if (!terms) return;
  const holder = runId === undefined ? undefined : store.workers.named(reviewer, runId);
  const isTaken =
    runId !== undefined && (store.tasks.named(reviewer, runId) || (holder?.presence === 'present' && !holder.taskId));
  if (isTaken) throw reviewErrors.nameTaken(name, reviewer);
  const caller = host === null && terms.agent && readCaller();
  if (caller && terms.agent && !findProgram(terms.agent, options.extraEnv?.PATH ?? caller.env.PATH, caller.cwd))
    throw reviewErrors.noReviewer(terms.agent);
}

/** For a retry of a reviewer: puts work that was held for lack of a verdict back into review. */
export function reopenReview(ctx: Context, actor: Actor, { reviewOf, origin }: TaskRow): void {
  const author = ctx.store.tasks.get(reviewOf as string);
  const { id, reviewId } = ctx.store.dispatches.get(author.dispatchId as string);
  if (!author.isHeld || reviewId !== null || JSON.parse(origin).reviews !== id) throw reviewErrors.notRepeated(actor, author);
  moveTask(ctx, author, { state: 'running', reason: null });
}

export function followReviews(ctx: Context): void {
  const { tasks } = ctx.store;
  const advance = (runId: string): void => {
    if (tasks.inReview(runId).some((author) => stepFor(ctx, author).is !== 'wait'))
      commitWithRetry(ctx, () => {
        for (const { id } of tasks.inReview(runId)) takeStep(ctx, tasks.get(id));
      });
  };
  ctx.notices.on('tasks', advance);
  for (const runId of tasks.runsWithTasksLeft()) advance(runId);
}
