import { dirname, join } from 'node:path';
import { namesIn, sessionFilesUnder } from '../folders.ts';
import { type Meter, type Reading, timeOf, tokens } from '../meter.ts';

interface Line {
  type?: string;
  id?: string;
  timestamp?: string;
  tokens?: Record<string, unknown>;
  content?: unknown;
  error?: { message?: string };
}

const QUOTA_ERROR = /^\[API Error.*(quota|RESOURCE_EXHAUSTED|exhausted your capacity)/is;

/**
 * Subagents' transcripts are in a folder named after the session id. The main transcript's name has only the start of that id.
 */
function subagentsOf(transcript: string): string[] {
  const [chats, start] = [dirname(transcript), /-(\w{8})\.jsonl$/.exec(transcript)?.[1]];
  const folders = start ? namesIn(chats).filter((name) => name.startsWith(start)) : [];
  return folders.flatMap((name) => sessionFilesUnder(join(chats, name)));
}

function read({ type, id, timestamp, tokens: usage, content, error }: Line): Reading | undefined {
  // A quota error is in the transcript of an interactive session, but only in the output of a headless one.
  const refusal = type === 'error' ? content : type === 'result' ? error?.message : undefined;
  if (typeof refusal === 'string' && QUOTA_ERROR.test(refusal)) return { at: timeOf(timestamp), isLimited: true };
  if (type !== 'gemini' || !id || !usage) return undefined;
  const cachedTokens = tokens(usage.cached);
  const [inputTokens, outputTokens] = [
    Math.max(0, tokens(usage.input) - cachedTokens),
    tokens(usage.output) + tokens(usage.thoughts),
  ];
  return { at: timeOf(timestamp), used: { id, inputTokens, cachedTokens, outputTokens, costUsd: null } };
}

export const meter: Meter = {
  files: ({ transcript, log }) => [
    ...(transcript === null ? [] : [transcript, ...subagentsOf(transcript)]),
    ...(log === null ? [] : [log]),
  ],
  marks: ['"tokens"', '[API Error'],
  read,
};
