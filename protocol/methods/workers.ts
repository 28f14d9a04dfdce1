import * as z from 'zod';
import { name, nonBlankText, reference, runChangeParams, short, transient, warning } from '../fields.ts';
import { dispatch, worker } from '../objects.ts';
import { optionShape, withEnvAfter } from '../options.ts';
import { existingProcess } from '../placement.ts';
import { START } from '../terms.ts';
import type { Topic } from './declare.ts';

const host = reference.optional().describe('The link to the host that the process is on');
const result = z.object({ worker, warning });

export const workerMethods = {
  start: {
    summary: 'Start a worker. Its process is registered before it runs, so that only it and its descendants can report',
    traits: {
      effect: 'changes',
      mcp: 'coordinators',
    },
    params: z.object({
      name,
      task: nonBlankText.optional(),
      ...withEnvAfter('cwd', optionShape(START)),
      transient,
      ...runChangeParams,
      short,
    }),
    result: z.object({ worker, dispatch: dispatch.nullable(), warning }),
  },
  adopt: {
    summary: 'Make a worker of a process that is already running',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ name, ...existingProcess.shape, host, transient, ...runChangeParams }),
    result,
  },
  rebind: {
    summary: 'Hand a worker over to a new process',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ name: reference, ...existingProcess.shape, ...runChangeParams }),
    result,
  },
  release: {
    summary: "Free an idle worker's name, and leave its process running",
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ name: reference, ...runChangeParams }),
    result,
  },
} satisfies Topic;
