import type { Review } from '../../protocol/reviews.ts';
import type { Task } from '../../protocol/tasks.ts';

/** The review's summary, and then a line for each comment. */
export function reviewText({ summary, comments }: Review): string {
  const remarks = comments.map(({ path, line, text }) => `${path}${line ? `:${line}` : ''}: ${text.trim()}`);
  return [summary.trim(), ...remarks].filter(Boolean).join('\n') || '(no summary)';
}

export function verdictWord({ verdict }: Pick<Review, 'verdict'>): string {
  return verdict === 'approve' ? 'approved' : 'changes asked';
}

/** For a table cell. A verdict on an earlier attempt is not shown, because it says nothing about the newest. */
export function describeReviews({ reviews, verdict }: Pick<Task, 'reviews' | 'verdict'>): string {
  if (verdict === null) return reviews.length > 0 ? 'none of this attempt' : '';
  return `${verdictWord({ verdict })}${reviews.length > 1 ? ` in round ${reviews.length}` : ''}`;
}
