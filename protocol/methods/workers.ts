import * as z from 'zod';
import { changeInRun, filledText, name, reference, short, transient, warning } from '../fields.ts';
import { dispatch, worker } from '../objects.ts';
import { optionShape, withEnvAfter } from '../options.ts';
import { existingProcess } from '../placement.ts';
import { START } from '../terms.ts';
import type { Topic } from './declare.ts';

const host = reference.optional().describe('The link to the host that the process is on');
const result = z.object({ worker, warning });

export const workerMethods = {
  start: {
    summary: 'Start a worker, pinned before it runs',
    traits: {
      effect: 'changes',
      mcp: 'coordinators',
    },
    params: z.object({
      name,
      task: filledText.optional(),
      ...withEnvAfter('cwd', optionShape(START)),
      transient,
      ...changeInRun,
      short,
    }),
    result: z.object({ worker, dispatch: dispatch.nullable(), warning }),
  },
  adopt: {
    summary: 'Pin a running process as a worker',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ name, ...existingProcess.shape, host, transient, ...changeInRun }),
    result,
  },
  rebind: {
    summary: 'Hand a worker over to a new process',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ name: reference, ...existingProcess.shape, ...changeInRun }),
    result,
  },
  release: {
    summary: 'Unpin an idle worker and free its name; the process lives on',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ name: reference, ...changeInRun }),
    result,
  },
} satisfies Topic;
