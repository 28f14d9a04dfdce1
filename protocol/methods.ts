import type * as z from 'zod';
import { agentMethods } from './methods/agents.ts';
import { coordinatorMethods } from './methods/coordinator.ts';
import { daemonMethods } from './methods/daemon.ts';
import { linkMethods, relayMethods } from './methods/links.ts';
import { readingMethods } from './methods/reading.ts';
import { workerMethods } from './methods/worker.ts';

/** The one table. Handlers, the client's types and the OpenRPC document derive from it. */
export const METHODS = {
  ...workerMethods,
  ...coordinatorMethods,
  ...readingMethods,
  ...agentMethods,
  ...linkMethods,
  ...relayMethods,
  ...daemonMethods,
} satisfies Record<string, { summary: string; params: z.ZodObject; result: z.ZodType }>;

export type Method = keyof typeof METHODS;
export type Params<M extends Method> = z.output<(typeof METHODS)[M]['params']>;
export type Result<M extends Method> = z.output<(typeof METHODS)[M]['result']>;
