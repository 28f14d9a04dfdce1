// Tokens and their cost, in words.

import type { Usage } from '../../protocol/usage.ts';
import { shortTokens } from './tokens.ts';

export function describeCost(costUsd: number | null | undefined): string {
  return costUsd ? `$${costUsd.toFixed(2)}` : '';
}

export function describeUsage({ inputTokens, cachedTokens, outputTokens, costUsd }: Usage): string {
  const tokens = `${shortTokens(inputTokens)} tokens in, ${shortTokens(outputTokens)} out, ${shortTokens(cachedTokens)} cached`;
  return [tokens, describeCost(costUsd)].filter(Boolean).join(', ');
}
