// What a reviewer reports, and how callers see that.
import * as z from 'zod';

const comment = z.object({
  path: z.string().describe('A file of the change, from the top of the repository'),
  line: z.int().min(1).optional().describe('A line number in the changed version of that file'),
  text: z.string(),
});
export const verdict = z.enum(['approve', 'changes']);

/** The `data` of a reviewer's report. */
export const reviewData = z.object({ verdict, comments: z.array(comment).optional() });

export const review = z.object({ verdict, summary: z.string(), comments: z.array(comment) });

export type ReviewData = z.infer<typeof reviewData>;
export type Review = z.infer<typeof review>;
