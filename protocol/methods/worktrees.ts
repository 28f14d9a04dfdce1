import * as z from 'zod';
import { changeInRun, environment, reference, runReference, warning, word } from '../fields.ts';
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
    summary: "Apply the change of a dispatch that succeeded to the caller's checkout, as one commit. A clash changes nothing",
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({
      name,
      cwd: word.optional().describe("A folder of the checkout. The default is the caller's"),
      force: z.boolean().optional().describe('Even if the dispatch has failed, or its work is held'),
      env: environment.optional(),
      ...changeInRun,
    }),
    result: z.object({ commit: z.string().describe("The checkout's HEAD afterwards"), alreadyMerged: z.boolean(), warning }),
  },
} satisfies Topic;
