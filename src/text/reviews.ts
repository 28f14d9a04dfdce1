import type { Review } from '../../protocol/reviews.ts';

/** Its summary, and then a line for each comment. */
export function reviewText({ summary, comments }: Review): string {
  const remarks = comments.map(({ path, line, text }) => `${path}${line ? `:${line}` : ''}: ${text.trim()}`);
  return [summary.trim(), ...remarks].filter(Boolean).join('\n') || '(no summary)';
}
