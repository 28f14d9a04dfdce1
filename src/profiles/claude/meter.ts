import { join } from 'node:path';
import { sessionFilesUnder } from '../folders.ts';
import { dollars, type Meter, type Reading, timeOf, tokens } from '../meter.ts';

interface Line {
  type?: string;
  timestamp?: string;
  sessionId?: string;
  message?: { id?: string; usage?: Record<string, unknown> };
  totalCostUSD?: number;
  error?: string;
  apiError?: string;
  quotaLimits?: { resetsAt?: number };
}

function read({ type, timestamp, sessionId, message, totalCostUSD, error, apiError, quotaLimits }: Line): Reading | undefined {
  const at = timeOf(timestamp);
  // The cost covers the whole session, including its earlier runs.
  if (type === 'cost-state')
    return {
      at,
      used: { id: `cost ${sessionId}`, inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd: dollars(totalCostUSD) },
    };
  if (type !== 'assistant') return undefined;
  if (apiError === 'usage_limit_reached' || error === 'rate_limit')
    return { at, isLimited: true, resetsAt: tokens(quotaLimits?.resetsAt) * 1000 || undefined };
  const { id, usage } = message ?? {};
  if (!id || !usage) return undefined;
  const inputTokens = tokens(usage.input_tokens) + tokens(usage.cache_creation_input_tokens);
  const [cachedTokens, outputTokens] = [tokens(usage.cache_read_input_tokens), tokens(usage.output_tokens)];
  return { at, used: { id, inputTokens, cachedTokens, outputTokens, costUsd: null } };
}

export const meter: Meter = {
  files: ({ transcript }) =>
    transcript === null ? [] : [transcript, ...sessionFilesUnder(join(transcript.replace(/\.jsonl$/, ''), 'subagents'))],
  marks: ['"assistant"', '"cost-state"'],
  read,
  limitCauses: ['rate_limit'],
};
