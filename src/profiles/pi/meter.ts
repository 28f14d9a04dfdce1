import { dollars, type Meter, type Reading, timeOf, tokens } from '../meter.ts';

interface Usage {
  input?: number;
  output?: number;
  cacheRead?: number;
  cacheWrite?: number;
  cost?: { total?: number };
}

interface Line {
  type?: string;
  /** A tool's result has usage if the tool called a model. */
  message?: { usage?: Usage; timestamp?: number; responseId?: string; toolCallId?: string };
  result?: { usage?: Usage; firstKeptEntryId?: string };
  entry?: { type?: string; id?: string; timestamp?: string; usage?: Usage };
}

function reading(id: string, usage: Usage | undefined, at?: number): Reading | undefined {
  if (!usage) return undefined;
  const inputTokens = tokens(usage.input) + tokens(usage.cacheWrite);
  // pi reports 0 for a model whose price it does not know.
  const costUsd = dollars(usage.cost?.total) || null;
  return { at, used: { id, inputTokens, cachedTokens: tokens(usage.cacheRead), outputTokens: tokens(usage.output), costUsd } };
}

function read({ type, message, result, entry }: Line): Reading | undefined {
  if (type === 'compaction_end') return reading(`compaction ${result?.firstKeptEntryId}`, result?.usage);
  if (type === 'entry_appended' && entry?.type === 'usage')
    return reading(`entry ${entry.id}`, entry.usage, timeOf(entry.timestamp));
  if (type !== 'message_end' || typeof message?.timestamp !== 'number') return undefined;
  return reading(`${message.timestamp} ${message.responseId ?? message.toolCallId ?? ''}`, message.usage, message.timestamp);
}

/** pi has no hook that names its session file, so usage comes from its headless events. */
export const meter: Meter = {
  needsLog: true,
  files: ({ log }) => (log === null ? [] : [log]),
  marks: ['"message_end"', '"compaction_end"', '"entry_appended"'],
  read,
};
