// Adds up time and tokens, and says when they have reached a limit.
import type { Usage } from '../../protocol/usage.ts';

/** A stopwatch that can be stored, so that it keeps running while no daemon does. */
export interface Clock {
  /** The time worked before `workingSince`. */
  workedMs: number;
  workingSince: number | null;
}

export interface Budget {
  timeLimitMs: number | null;
  tokenLimit: number | null;
}

const NO_USAGE: Usage = { inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd: null };

export function elapsedOn({ workedMs, workingSince }: Clock, now: number): number {
  return workedMs + Math.max(0, now - (workingSince ?? now));
}

/** Starts or stops the clock. Undefined if it is already in that state. */
export function setClock(clock: Clock, isWorking: boolean, now: number): Clock | undefined {
  if (isWorking === (clock.workingSince !== null)) return undefined;
  return { workedMs: elapsedOn(clock, now), workingSince: isWorking ? now : null };
}

/** `total`, with its part `before` replaced by `after`. */
export function withUsage(total: Usage | null, after: Usage, before: Usage | null = null): Usage {
  const [sum, old] = [total ?? NO_USAGE, before ?? NO_USAGE];
  const add = (key: keyof Usage): number => Math.max(0, (sum[key] ?? 0) + (after[key] ?? old[key] ?? 0) - (old[key] ?? 0));
  return {
    inputTokens: add('inputTokens'),
    cachedTokens: add('cachedTokens'),
    outputTokens: add('outputTokens'),
    costUsd: (sum.costUsd ?? after.costUsd) === null ? null : Math.round(add('costUsd') * 1e9) / 1e9,
  };
}

export function sumOf(usages: (Usage | null)[]): Usage | null {
  return usages.reduce((total, usage) => (usage ? withUsage(total, usage) : total), null);
}

/** The tokens that count towards a limit. Cache reads are left out: they cost little, and would soon outweigh the rest. */
export function countedTokens(usage: Usage | null): number {
  return usage ? usage.inputTokens + usage.outputTokens : 0;
}

export function limitPassed({ timeLimitMs, tokenLimit }: Budget, spentMs: number, tokens: number): 'time' | 'tokens' | undefined {
  if (tokenLimit !== null && tokens >= tokenLimit) return 'tokens';
  return timeLimitMs !== null && spentMs >= timeLimitMs ? 'time' : undefined;
}
