// Reads facts that an agent records only in its transcript, which has one JSON record a line.

import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import type { HookedAgent } from '../../protocol/agents.ts';

const TAIL_BYTES = 256 * 1024;

/** A turn's end that no hook reports. */
export interface TurnEnding {
  cause: string;
  lastMessage?: string | undefined;
  at: number;
}

interface Line {
  type?: string;
  timestamp?: string;
  content?: unknown;
  message?: { content?: { text?: string }[] };
  payload?: { type?: string; error?: { message?: string; codex_error_info?: unknown } };
}

/**
 * A reader returns undefined if the line says nothing about the turn, and null if the line rules out an error or interruption.
 */
const READERS: Record<HookedAgent, (line: Line) => Omit<TurnEnding, 'at'> | null | undefined> = {
  claude({ type, message }) {
    if (type !== 'user' && type !== 'assistant') return undefined;
    const text = type === 'user' ? message?.content?.at(-1)?.text : undefined;
    return text?.startsWith('[Request interrupted by user') ? { cause: 'interrupted' } : null;
  },
  codex({ type, payload }) {
    if (type === 'response_item' || payload?.type === 'task_started') return null;
    if (payload?.type !== 'task_complete') return undefined;
    if (!payload.error) return null;
    const { message, codex_error_info: kind } = payload.error;
    const name = typeof kind === 'object' ? Object.keys(kind ?? {})[0] : kind;
    return { cause: name && name !== 'other' ? String(name) : 'error', lastMessage: String(message ?? '') };
  },
  gemini({ type, content }) {
    if (type === 'user' || type === 'gemini') return null;
    if (type === 'info' && content === 'Request cancelled.') return { cause: 'interrupted' };
    const isRefusal = type === 'error' && typeof content === 'string' && content.startsWith('[API Error');
    return isRefusal ? { cause: 'error', lastMessage: content } : undefined;
  },
};

/** The end of a file. Undefined if the file is missing or empty. */
function tailOf(path: unknown): Buffer | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path as string, constants.O_RDONLY | constants.O_NONBLOCK);
    const tail = Buffer.allocUnsafe(TAIL_BYTES);
    const length = readSync(descriptor, tail, 0, TAIL_BYTES, Math.max(0, fstatSync(descriptor).size - TAIL_BYTES));
    return length === 0 ? undefined : tail.subarray(0, length);
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** The input tokens of Gemini's latest request: 0 if the transcript has no count, and undefined if there is no transcript. */
export function contextTokensIn(path: unknown): number | undefined {
  const tail = tailOf(path)?.toString('latin1');
  return tail === undefined ? undefined : Number([...tail.matchAll(/"tokens":\s*\{\s*"input":\s*(\d{1,15})/g)].at(-1)?.[1] ?? 0);
}

/** Undefined unless the transcript ends with an error or an interruption. */
export function turnEndingIn(agent: HookedAgent, path: unknown): TurnEnding | undefined {
  for (const text of tailOf(path)?.toString().trimEnd().split('\n').reverse() ?? []) {
    try {
      const line: Line = JSON.parse(text);
      const ending = READERS[agent](line);
      if (ending !== undefined) return ending ? { ...ending, at: Date.parse(line.timestamp ?? '') } : undefined;
    } catch {
      // The line is half written, cut off by the tail, or of an unknown shape. It is still newer than any earlier ending.
      return undefined;
    }
  }
  return undefined;
}
