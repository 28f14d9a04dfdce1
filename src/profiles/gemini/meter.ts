import { type Meter, type Reading, timeOf, tokens } from '../meter.ts';

interface Line {
  type?: string;
  id?: string;
  timestamp?: string;
  tokens?: Record<string, unknown>;
}

function read({ type, id, timestamp, tokens: usage }: Line): Reading | undefined {
  if (type !== 'gemini' || !id || !usage) return undefined;
  const cachedTokens = tokens(usage.cached);
  const [inputTokens, outputTokens] = [
    Math.max(0, tokens(usage.input) - cachedTokens),
    tokens(usage.output) + tokens(usage.thoughts),
  ];
  return { at: timeOf(timestamp), used: { id, inputTokens, cachedTokens, outputTokens, costUsd: null } };
}

export const meter: Meter = {
  files: ({ transcript }) => (transcript === null ? [] : [transcript]),
  marks: ['"tokens"'],
  read,
};
