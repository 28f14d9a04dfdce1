import * as z from 'zod';
import { changeInRun, durationMs, environment, filledText, reference, short, text, timing, warning } from '../fields.ts';
import { dispatch } from '../objects.ts';
import { demands } from '../proof.ts';
import type { Topic } from './declare.ts';

const target = reference.describe("A dispatch's id, a unique prefix of it, or a worker's name");
const change = { ...changeInRun, short };
const env = environment.optional().describe("For its check. The default is the caller's. Never sent to another host");
const result = z.object({ dispatch, warning });

export const dispatchMethods = {
  dispatch: {
    summary: 'Give a task to an idle worker',
    traits: { effect: 'changes', mcp: 'coordinators', paramFeatures: { check: 'checks', schema: 'data' } },
    params: z.object({
      name: reference,
      task: filledText,
      inject: z.boolean().optional().describe("Type a pointer to the brief into the worker's pane"),
      ...demands,
      env,
      ...timing,
      ...change,
    }),
    result: z.object({ dispatch, injected: z.boolean(), warning }),
  },
  retry: {
    summary: 'Dispatch the same task again, with the same check and schema',
    traits: { effect: 'changes', mcp: 'coordinators', paramFeatures: { note: 'notes' } },
    params: z.object({
      dispatch: target,
      worker: reference.optional(),
      force: z.boolean().optional(),
      note: filledText.optional().describe('What to do differently. With it, work that succeeded can be sent back too'),
      env,
      ...change,
    }),
    result,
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
