import * as z from 'zod';
import { durationMs, environment, reference, runChangeParams, runReference, shellLine, warning, word } from '../fields.ts';
import { LIMITS } from '../limits.ts';
import type { Topic } from './declare.ts';

const name = reference.describe("A worker's name, or the id of one of its dispatches");

export const diffRange = {
  stat: z.boolean().optional().describe('Only the files, and how much each has changed'),
  paths: z
    .array(word.min(1))
    .max(LIMITS.listItems)
    .optional()
    .describe(
      "Only these files or folders. Each path is absolute, or relative to the top of the repository or to the caller's folder",
    ),
};

export const diff = z.object({ patch: z.string(), warning });

export const worktreeMethods = {
  diff: {
    summary: "Read a worker's change: as it was reported, or before a report as it is in the worktree",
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
      names: z
        .array(name)
        .min(1)
        .max(LIMITS.tasksPerRun)
        .optional()
        .describe('In place of `name`: land as many of these as possible'),
      all: z
        .boolean()
        .optional()
        .describe('In place of `name`: land as much as possible of the work that has succeeded and has not landed'),
      cwd: word.optional().describe("A folder of the checkout to merge into. The default is the caller's directory"),
      force: z.boolean().optional().describe('Merge even if the dispatch has failed, or its work is held'),
      check: shellLine
        .nullable()
        .optional()
        .describe("A shell line that runs at the top of the repository, in place of the tasks' checks. Null for no check"),
      noVerify: z.boolean().optional().describe('Run no pre-commit or commit-msg hook'),
      timeoutMs: durationMs.optional().describe('How long to wait. The landing goes on after a timeout. The default is no limit'),
      env: environment.optional(),
      ...runChangeParams,
    }),
    result: z.object({
      commit: z.string().describe("The branch's tip afterwards"),
      alreadyMerged: z.boolean(),
      merged: z
        .array(z.object({ name: z.string(), commit: z.string().nullable().describe('Null for an empty change') }))
        .describe('The tasks that have landed, including those that the named tasks are after'),
      left: z
        .array(z.object({ name: z.string(), code: z.string(), reason: z.string(), next: z.string() }))
        .describe('The tasks that did not land, each with its error'),
      checked: z.array(z.string()).describe('The commits on which the checks passed: the last of each batch'),
      checking: z.literal(true).optional().describe('The merge is still in the queue. Make the same call again to go on waiting'),
      warning,
    }),
  },
} satisfies Topic;
