import * as z from 'zod';
import { changeInRun, durationMs, environment, reference, runReference, shellLine, warning, word } from '../fields.ts';
import { LIMITS } from '../limits.ts';
import type { Topic } from './declare.ts';

const name = reference.describe("A worker's name, or the id of one of its dispatches");

export const diffRange = {
  stat: z.boolean().optional().describe('Only the files, and how much each has changed'),
  paths: z
    .array(word.min(1))
    .max(LIMITS.listItems)
    .optional()
    .describe("Only these files or folders: from the top of the repository, from the caller's folder, or absolute"),
};

export const diff = z.object({ patch: z.string(), warning });

export const worktreeMethods = {
  diff: {
    summary: 'Read what a worker with a worktree has changed: as it reported it, or before a report as it is now',
    traits: { effect: 'reads', mcp: 'coordinators' },
    params: z.object({ name, ...diffRange, run: runReference }),
    result: diff,
  },
  merge: {
    summary:
      "Land work that succeeded on the branch of the caller's checkout, as one commit for each task. The branch moves only once the checks pass on the result",
    traits: { effect: 'changes', blocks: {}, mcp: 'coordinators' },
    params: z.object({
      name: name.optional(),
      names: z.array(name).min(1).max(LIMITS.tasksPerRun).optional().describe('In place of `name`: lands what it can of these'),
      all: z.boolean().optional().describe('In place of `name`: lands what it can of all that has succeeded and has not landed'),
      cwd: word.optional().describe("A folder of the checkout. The default is the caller's"),
      force: z.boolean().optional().describe('Even if the dispatch has failed, or its work is held'),
      check: shellLine
        .nullable()
        .optional()
        .describe("Runs at the top of the repository, in place of the tasks' checks. Null for no check"),
      noVerify: z.boolean().optional().describe('Run no pre-commit or commit-msg hook'),
      timeoutMs: durationMs.optional().describe('How long to wait. The landing goes on. The default is until it has ended'),
      env: environment.optional(),
      ...changeInRun,
    }),
    result: z.object({
      commit: z.string().describe("The branch's tip afterwards"),
      alreadyMerged: z.boolean(),
      merged: z
        .array(z.object({ name: z.string(), commit: z.string().nullable().describe('Null for an empty change') }))
        .describe('What has landed, with the tasks before it'),
      left: z.array(z.object({ name: z.string(), code: z.string(), reason: z.string(), next: z.string() })),
      checked: z.array(z.string()).describe('The commits on which the checks passed: the last of each batch'),
      checking: z
        .literal(true)
        .optional()
        .describe('It is stored, and has not ended. The same call again waits for the same landing'),
      warning,
    }),
  },
} satisfies Topic;
