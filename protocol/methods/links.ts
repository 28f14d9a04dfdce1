import * as z from 'zod';
import { command, environment, name, reference, requestId, warning, word } from '../fields.ts';
import { link } from '../objects.ts';
import type { Topic } from './declare.ts';

export const linkMethods = {
  link_add: {
    summary: 'Link another host. The link is stored only if that host answers',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({
      name,
      command: command
        .optional()
        .describe('A command that runs `saidso relay` on that host. The default is: ssh -T NAME saidso relay'),
      cwd: word.optional(),
      env: environment.optional().describe("Variables for the command, on top of the caller's"),
      requestId,
    }),
    result: z.object({ link, warning }),
  },
  link_list: {
    summary: 'List the links, with their state and their queues',
    traits: { effect: 'reads', mcp: 'coordinators' },
    params: z.object({}),
    result: z.object({ links: z.array(link) }),
  },
  link_remove: {
    summary: 'Remove a link that has no active dispatch, and release its workers',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ name: reference, requestId }),
    result: z.object({ link, warning }),
  },
} satisfies Topic;
