import * as z from 'zod';
import { durationMs, nonBlankText, reference, runChangeParams, short, text, warning } from '../fields.ts';
import { dispatch } from '../objects.ts';
import { optionShape, withEnvAfter } from '../options.ts';
import { task } from '../tasks.ts';
import type { Topic } from './declare.ts';
import { retryParams } from './tasks.ts';

const target = reference.describe("A dispatch's id, a unique prefix of it, or a worker's name");
const change = { ...runChangeParams, short };
const result = z.object({ dispatch, warning });

export const dispatchMethods = {
  dispatch: {
    summary: 'Give a task to an idle worker',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({
      name: reference,
      task: nonBlankText,
      inject: z.boolean().optional().describe("Type a line into the worker's pane that tells it to read its brief"),
      ...withEnvAfter('schema', optionShape(['attempt'])),
      ...change,
    }),
    result: z.object({ dispatch, injected: z.boolean(), warning }),
  },
  retry: {
    summary:
      "Give a task another attempt, and launch its worker again if that has exited. Options that are given replace the task's own",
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
    summary: 'Stop a dispatch, and wait for its processes to end. The state is `stop_unknown` if that cannot be confirmed',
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
