import * as z from 'zod';
import { changeInRun, durationMs, filledText, reference, short, text, warning } from '../fields.ts';
import { dispatch } from '../objects.ts';
import { optionShape, withEnvAfter } from '../options.ts';
import { task } from '../tasks.ts';
import type { Topic } from './declare.ts';
import { retryParams } from './tasks.ts';

const target = reference.describe("A dispatch's id, a unique prefix of it, or a worker's name");
const change = { ...changeInRun, short };
const result = z.object({ dispatch, warning });

export const dispatchMethods = {
  dispatch: {
    summary: 'Give a task to an idle worker',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({
      name: reference,
      task: filledText,
      inject: z.boolean().optional().describe("Type a pointer to the brief into the worker's pane"),
      ...withEnvAfter('schema', optionShape(['attempt'])),
      ...change,
    }),
    result: z.object({ dispatch, injected: z.boolean(), warning }),
  },
  retry: {
    summary: 'Give a task another attempt, launching its worker again if need be. Options that are given replace its own',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({
      dispatch: target,
      ...retryParams,
      short,
    }),
    result: z.object({
      dispatch: dispatch.nullable().describe('Null for a planned task that has never been launched'),
      task,
      warning,
    }),
  },
  stop: {
    summary: 'Stop a dispatch, and wait until that is proven or known to be unproven',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ dispatch: target, graceMs: durationMs.optional(), ...change }),
    result,
  },
  abandon: {
    summary: 'End a dispatch without a report',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ dispatch: target, reason: text.optional(), ...change }),
    result,
  },
  accept: {
    summary: "Settle a dispatch with a refused report, as the coordinator's decision",
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ refusal: reference, dispatch: target.optional(), ...change }),
    result,
  },
} satisfies Topic;
