// The evidence about a piece of work: its check, its worktree and its change.

import * as z from 'zod';
import { count, label, labels, shellLine, text, timeLimitMs } from './fields.ts';
import { LIMITS } from './limits.ts';

export const commitId = z.string().regex(/^[0-9a-f]{40,64}$/);

function isUnicode(value: unknown): boolean {
  if (typeof value === 'string') return value.isWellFormed();
  return typeof value !== 'object' || value === null || Object.values(value).every(isUnicode);
}

export const jsonValue = z
  .unknown()
  .refine(
    (value) => Buffer.byteLength(JSON.stringify(value) ?? '') <= LIMITS.textBytes,
    `is longer than ${LIMITS.textBytes} bytes`,
  )
  .refine(isUnicode, 'holds half of a surrogate pair, so it is not Unicode text');

export const checkTerms = z.object({ command: shellLine, timeoutMs: timeLimitMs, attempts: count });

export const worktree = z.object({
  path: label,
  branch: label,
  base: commitId,
  repository: label.describe("The git directory that the worktree shares with the user's checkout"),
  checkout: label.optional().describe("The user's checkout"),
  folder: label.optional().describe("The worker's directory, relative to the top of the worktree. Absent for the top itself"),
  keptAt: label.optional().describe('Set once the worktree is removed: the ref that holds its files and commits'),
  ignoredAt: label
    .optional()
    .describe('Set once the worktree is removed: the folder with the ignored files that the worker made'),
  ignoredLost: labels.optional().describe('The ignored paths that were too large to save in `ignoredAt`'),
});

/** What is left of a worktree that has been removed. */
export const worktreeBackup = worktree.pick({ keptAt: true, ignoredAt: true, ignoredLost: true });

const lineCount = count.nullable().describe('Null for a binary file');

export const changes = z.object({
  base: commitId.describe('The commit that the change is on top of'),
  commit: commitId.describe('The candidate: the commit that saidso made to hold the change'),
  head: commitId.describe("The worktree's own HEAD when the change was recorded"),
  ref: label.describe('The ref that keeps `commit` reachable'),
  files: z
    .array(z.object({ path: text, added: lineCount, removed: lineCount }))
    .describe('The changed files. The list is cut if `fileCount` is larger'),
  fileCount: count,
  added: count,
  removed: count,
  unchanged: labels.describe('The files that the report names, and git does not show as changed'),
  nested: labels.describe(
    'Other repositories in the worktree, submodules with edits or commits of their own included. Their files are not in the commit',
  ),
  ignored: labels.default([]).describe('The ignored paths that the worker made. They are not in the commit'),
  tests: labels.default([]).describe('The existing tests that the change edits or deletes, if the task has a check'),
  later: labels
    .optional()
    .describe(
      'The files that the worker edited after its success, as seen when it reported again. Those edits are not in the commit',
    ),
});

/** Work that waits for a person's approval: it passed its check only with a reason, or no review approved it. */
export const held = z.object({
  reason: text.describe("The worker's reason, or why no review approved the work"),
  paths: labels.describe('The files for which the worker needed a reason'),
  byReview: z.literal(true).optional().describe('The work is held because no review approved it'),
});

/** Why a report failed, beyond its check's output. */
export const objection = z.object({
  paths: labels.optional().describe('The files that the failure is about'),
  next: label.optional().describe('What the worker may do. Set if the check is not what failed'),
  ignored: labels.optional().describe('The ignored paths that the worker has, and the clean checkout lacks'),
  log: label.optional().describe("The file that has the check's whole output, on the worker's host"),
});

/** What was verified about a report. Events and results show it beside the report. */
export const proof = z.object({
  checkRuns: count.describe('How many times the check has run in this attempt. 0 if the task has no check'),
  branch: label.nullable(),
  needsReview: z.literal(true).optional().describe('The work counts only once a review approves it'),
  changes: changes.omit({ files: true }).nullable(),
});

export const prunedWorktree = worktree.extend({
  reason: z.string().optional().describe('Why the worktree was not removed'),
  host: label.optional(),
  isFar: z
    .literal(true)
    .optional()
    .describe('The worktree was on another host. The refs are those of the work that was fetched from there'),
  deletedRefs: z.array(z.string()).describe("The worktree's branch and refs that were deleted, because they had been merged"),
  keptRefs: z.array(z.string()).describe('The branch and refs that were kept, because they had not been merged'),
});

export type CheckTerms = z.infer<typeof checkTerms>;
export type Worktree = z.infer<typeof worktree>;
export type WorktreeBackup = z.infer<typeof worktreeBackup>;
export type Held = z.infer<typeof held>;
export type Objection = z.infer<typeof objection>;
export type Changes = z.infer<typeof changes>;
export type Proof = z.infer<typeof proof>;
export type PrunedWorktree = z.infer<typeof prunedWorktree>;
