import { dollars, type Meter, type Reading, tokens } from '../meter.ts';

interface Line {
  type?: string;
  timestamp?: number;
  part?: {
    id?: string;
    cost?: number;
    tokens?: { input?: number; output?: number; reasoning?: number; cache?: { read?: number; write?: number } };
  };
}

function read({ type, timestamp, part }: Line): Reading | undefined {
  if (type !== 'step_finish' || !part?.id || !part.tokens) return undefined;
  const { input, output, reasoning, cache } = part.tokens;
  return {
    at: typeof timestamp === 'number' ? timestamp : undefined,
    used: {
      id: part.id,
      inputTokens: tokens(input) + tokens(cache?.write),
      cachedTokens: tokens(cache?.read),
      outputTokens: tokens(output) + tokens(reasoning),
      // OpenCode reports 0 for a model whose price it does not know.
      costUsd: dollars(part.cost) || null,
    },
  };
}

/** OpenCode keeps its sessions in a database, so usage comes from its headless events. The events omit subagents' usage. */
export const meter: Meter = { needsLog: true, files: ({ log }) => (log === null ? [] : [log]), marks: ['"step_finish"'], read };
