// The time and the tokens that work has taken.
import * as z from 'zod';
import { count, time } from './fields.ts';

export const usage = z.object({
  inputTokens: count.describe('Input tokens, except those read from a cache'),
  cachedTokens: count.describe('Input tokens that were read from a cache'),
  outputTokens: count,
  costUsd: z.number().min(0).nullable().describe("The agent's own figure, if it gives one"),
});

/** The time and usage of all the attempts at a task. */
export const spending = z.object({
  startedAt: time.nullable().describe("When the task's first attempt began"),
  endedAt: time.nullable().describe("When the task's last attempt ended. Null while the task may have another"),
  usage: usage
    .nullable()
    .describe("Summed over the task's attempts. Null if the agent's usage cannot be read, or has not been read yet"),
});

export const runTotals = z.object({
  run: z.string(),
  workedMs: count.describe('How long the run has had unfinished work, not counting the time since `workingSince`'),
  workingSince: time.nullable().describe('When the current stretch of work began. Null while the run has no unfinished work'),
  usage: usage.nullable().describe("Includes the usage of the runs that this run's workers coordinate on this host"),
  timeLimitMs: count.nullable(),
  tokenLimit: count.nullable(),
});

/** `usage` is the limit of the agent's account. The others are saidso's. */
export const limitKind = z.enum(['time', 'tokens', 'usage']);

export type Spending = z.infer<typeof spending>;
export type RunTotals = z.infer<typeof runTotals>;
export type LimitKind = z.infer<typeof limitKind>;
export type Usage = z.infer<typeof usage>;
