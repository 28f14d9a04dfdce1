import * as z from 'zod';
import { changeInRun, reference, warning } from '../fields.ts';
import { worker } from '../objects.ts';
import { launch } from '../placement.ts';
import type { Topic } from './declare.ts';

export const restartMethods = {
  restart: {
    summary: 'Launch an exited worker again. It keeps its name and its dispatch, and an agent resumes its session',
    traits: { effect: 'changes', mcp: 'coordinators', feature: 'restart' },
    params: z.object({
      name: reference.optional(),
      all: z.boolean().optional().describe('Every launched worker whose dispatch is `exited`'),
      fresh: z.boolean().optional().describe('Give an agent a new session'),
      env: launch.shape.env,
      ...changeInRun,
    }),
    result: z.object({
      workers: z.array(worker),
      failed: z.array(z.string()).describe('With `all`: the names of those that could not be launched. `warning` says why'),
      warning,
    }),
  },
} satisfies Topic;
