import * as z from 'zod';
import { command, count, durationMs, environment, id, name, reference, requestId, word } from '../fields.ts';
import { link } from '../objects.ts';
import { placement } from '../placement.ts';
import { downItem, sign, upItem } from '../relay.ts';

export const linkMethods = {
  link_add: {
    summary: 'Link another host, once it has answered',
    params: z.object({
      name,
      command: command
        .optional()
        .describe('Gives a byte stream to `saidso relay` there. The default is: ssh -T NAME saidso relay'),
      cwd: word.optional(),
      env: environment.optional().describe("Variables for the command, on top of the caller's"),
      requestId,
    }),
    result: z.object({ link }),
  },
  link_list: {
    summary: 'List the links, with their state and their queues',
    params: z.object({}),
    result: z.object({ links: z.array(link) }),
  },
  link_remove: {
    summary: 'Remove a link that has no active dispatch, and release its workers',
    params: z.object({ name: reference, requestId }),
    result: z.object({ link }),
  },
};

/** Called by a run's home on a far host. None of them hands a report to the daemon that answers it. */
export const relayMethods = {
  relay_open: {
    summary: 'Give the environment and directory in which workers start on this host',
    params: z.object({ env: environment, cwd: word }),
    result: z.object({}),
  },
  relay_attach: {
    summary: "Make this connection a link's current one, if both ends agree on their history",
    params: z.object({
      link: id,
      homeId: id,
      otherLinks: z.array(id).describe("The home's other links. What it placed here through any link that is gone is released"),
      farHomeId: id.nullable().describe('Null for a new link'),
      sent: count,
      acknowledged: count,
      received: count,
      lastReceivedId: id.nullable(),
    }),
    result: z.object({ farHomeId: id }),
  },
  relay_push: {
    summary: "Apply the home's orders, each once and in order",
    params: z.object({ items: z.array(downItem) }),
    result: z.object({ received: count }),
  },
  relay_pull: {
    summary: 'Acknowledge what this host has sent, and wait for more',
    params: z.object({ after: count, timeoutMs: durationMs }),
    result: z.object({ items: z.array(upItem), signs: z.array(sign), more: z.boolean() }),
  },
  relay_check: {
    summary: 'Refuse a start, adopt or rebind that cannot work, before the home records it',
    params: z.object({ worker: id, placement }),
    result: z.object({}),
  },
  relay_inject: {
    summary: "Type a pointer to a dispatch into a worker's pane; with no dispatch, only check that it would be safe",
    params: z.object({ worker: id, dispatch: id.optional() }),
    result: z.object({}),
  },
};
