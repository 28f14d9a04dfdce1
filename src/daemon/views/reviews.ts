// What reviewers have said of a task's work.

import type { ReviewSubject } from '../../../protocol/placement.ts';
import type { Review, ReviewData } from '../../../protocol/reviews.ts';
import { existing } from '../../store/database.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { ReportRow } from '../../store/reports.ts';
import type { TaskOrigin, TaskRow } from '../../store/tasks.ts';
import { type Form, startOf } from '../../store/texts.ts';
import type { Context } from '../context.ts';

const SHORT_COMMENTS = 10;

/** The reviewer's report on one attempt. */
export function reviewReportOf({ store }: Context, { reviewId }: DispatchRow): ReportRow | undefined {
  return reviewId === null ? undefined : existing(store.dispatches.reports(reviewId)[0]);
}

export function reviewView({ store: { texts } }: Context, report: ReportRow, form: Form = 'whole'): Review {
  const { verdict, comments = [] } = texts.readValue(report.data) as ReviewData;
  const shown = form === 'short' ? comments.slice(0, SHORT_COMMENTS) : comments;
  return {
    verdict,
    summary: texts.read(report.summary, form),
    comments: shown.map(({ path, line, text }) => ({ path, line, text: form === 'short' ? startOf(text) : text })),
  };
}

/** Oldest first. */
export function reviewReportsOf(ctx: Context, task: TaskRow): ReportRow[] {
  return ctx.store.dispatches.attemptsOfTask(task).flatMap((attempt) => reviewReportOf(ctx, attempt) ?? []);
}

export function reviewsOf(ctx: Context, task: TaskRow, form: Form = 'whole'): Review[] {
  return reviewReportsOf(ctx, task).map((report) => reviewView(ctx, report, form));
}

/** Null unless this particular attempt has been reviewed. */
export function verdictOn(ctx: Context, dispatch: DispatchRow | undefined): Review['verdict'] | null {
  const report = dispatch && reviewReportOf(ctx, dispatch);
  return report ? reviewView(ctx, report, 'short').verdict : null;
}

/** The reviewer's name, if the review approved this attempt. */
export function approverOf(ctx: Context, dispatch: DispatchRow): string | undefined {
  const { dispatches, workers } = ctx.store;
  return verdictOn(ctx, dispatch) === 'approve'
    ? workers.get(dispatches.get(dispatch.reviewId as string).workerId).name
    : undefined;
}

/** The task's newest attempt that has been reviewed, with that review. */
export function lastReviewOf(ctx: Context, task: TaskRow): { attempt: DispatchRow; review: Review } | undefined {
  const attempt = ctx.store.dispatches.attemptsOfTask(task).findLast(({ reviewId }) => reviewId !== null);
  return attempt && { attempt, review: reviewView(ctx, existing(reviewReportOf(ctx, attempt))) };
}

/** The change that a reviewer's task is about. */
export function subjectOfReview(ctx: Context, { origin }: TaskRow): ReviewSubject {
  const { id, workerId } = ctx.store.dispatches.get((JSON.parse(origin) as TaskOrigin).reviews as string);
  const { base, commit } = JSON.parse(existing(ctx.store.snapshots.of(id)).totals);
  return { worker: workerId, base, commit };
}
