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
      // It gives 0 for a model whose price it does not know.
      costUsd: dollars(part.cost) || null,
    },
  };
}

/** Its sessions are in a database, so its events are read. Those leave out what its subagents use. */
export const meter: Meter = { needsLog: true, files: ({ log }) => (log === null ? [] : [log]), marks: ['"step_finish"'], read };
