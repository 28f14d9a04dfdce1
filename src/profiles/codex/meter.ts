import { type Meter, type Reading, timeOf, tokens } from '../meter.ts';
import { subagentsOf } from './subagents.ts';

interface Window {
  used_percent?: number;
  resets_at?: number;
}

interface Line {
  type?: string;
  timestamp?: string;
  payload?: {
    type?: string;
    response_id?: string;
    usage?: Record<string, unknown>;
    rate_limits?: { primary?: Window; secondary?: Window };
    error?: { codex_error_info?: unknown };
  };
}

/** The latest reset time among the exhausted rate-limit windows. If none is exhausted, the first window's reset time. */
function resetOf(windows: (Window | undefined)[]): number | undefined {
  const full = windows.filter((window) => (window?.used_percent ?? 0) >= 100);
  return (
    Math.max(0, ...(full.length > 0 ? full : windows.slice(0, 1)).map((window) => tokens(window?.resets_at))) * 1000 || undefined
  );
}

function read({ type, timestamp, payload = {} }: Line): Reading | undefined {
  const [at, { response_id: id, usage, rate_limits: limits, error }] = [timeOf(timestamp), payload];
  if (payload.type === 'token_count') return { at, resetsAt: resetOf([limits?.primary, limits?.secondary]) };
  if (error?.codex_error_info === 'usage_limit_exceeded') return { at, isLimited: true };
  if (type !== 'token_usage_record' || !id || !usage) return undefined;
  const cachedTokens = tokens(usage.cached_input_tokens);
  const inputTokens = Math.max(0, tokens(usage.input_tokens) - cachedTokens);
  return { at, used: { id, inputTokens, cachedTokens, outputTokens: tokens(usage.output_tokens), costUsd: null } };
}

export const meter: Meter = {
  files: ({ transcript }) => (transcript === null ? [] : [transcript, ...subagentsOf(transcript)]),
  marks: ['"token_usage_record"', '"token_count"', '"codex_error_info"'],
  read,
};
