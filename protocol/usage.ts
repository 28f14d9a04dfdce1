// The time and the tokens that work has taken.
import * as z from 'zod';
import { count, time } from './fields.ts';

export const usage = z.object({
  inputTokens: count.describe('All input but that read from a cache'),
  cachedTokens: count.describe('Input that was read from a cache'),
  outputTokens: count,
  costUsd: z.number().min(0).nullable().describe("The agent's own figure, if it gives one"),
});

/** Of all the attempts at a task. */
export const spending = z.object({
  startedAt: time.nullable().describe('When its first attempt began'),
  endedAt: time.nullable().describe('When its last attempt ended. Null while it may have another'),
  usage: usage.nullable().describe("Summed over its attempts. Null if its agent's usage cannot be read, or none has been yet"),
});

export const runTotals = z.object({
  run: z.string(),
  workedMs: count.describe('How long it had unfinished work, up to `workingSince`'),
  workingSince: time.nullable().describe('Null while it has none'),
  usage: usage.nullable().describe('With that of the runs that its workers coordinate on this host'),
  timeLimitMs: count.nullable(),
  tokenLimit: count.nullable(),
});

/** `usage` is the limit of the agent's account. The others are saidso's. */
export const limitKind = z.enum(['time', 'tokens', 'usage']);

export type Spending = z.infer<typeof spending>;
export type RunTotals = z.infer<typeof runTotals>;
export type LimitKind = z.infer<typeof limitKind>;
export type Usage = z.infer<typeof usage>;
