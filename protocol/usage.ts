// What an agent has used, by its own account.
import * as z from 'zod';
import { count } from './fields.ts';

export const usage = z.object({
  inputTokens: count.describe('All input but that read from a cache'),
  cachedTokens: count.describe('Input that was read from a cache'),
  outputTokens: count,
  costUsd: z.number().min(0).nullable().describe("The agent's own figure, if it gives one"),
});

export type Usage = z.infer<typeof usage>;
