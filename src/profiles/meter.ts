// Reads an agent's token usage from the files that the agent writes. The formats are private, so any field may be missing.
import type { Usage } from '../../protocol/usage.ts';

/** The facts in one line of an agent's file. */
export interface Reading {
  /** When the line was written, in milliseconds since 1970. */
  at?: number | undefined;
  /** One request, or a running total. A later line with the same id replaces it. */
  used?: Usage & { id: string };
  /** The provider has refused a request, because the account has reached its usage limit. */
  isLimited?: boolean;
  /** When the usage limit resets, in milliseconds since 1970. This may come on an earlier line than the refusal. */
  resetsAt?: number | undefined;
}

/** What the daemon knows of a worker's files. */
export interface SessionFiles {
  /** The transcript's path, as the agent's hooks have reported it. */
  transcript: string | null;
  /** The output of a headless agent. */
  log: string | null;
}

export interface Meter {
  /** Set if usage can be read only from a headless agent. */
  needsLog?: true;
  /** The files of JSON lines to read. They need not exist yet. */
  files(known: SessionFiles): string[];
  /** Only lines that contain one of these strings are parsed. */
  marks: string[];
  /** May throw on an unexpected line, which is then skipped. */
  read(line: never): Reading | undefined;
  /** The causes of an idle turn, as hooks name them, that mean a usage limit. */
  limitCauses?: string[];
}

/** Zero for anything that is not a plausible count. */
export function tokens(value: unknown): number {
  return Number.isSafeInteger(value) && (value as number) > 0 && (value as number) < 2 ** 40 ? (value as number) : 0;
}

export function dollars(value: unknown): number | null {
  return typeof value === 'number' && value >= 0 && value < 1e9 ? value : null;
}

export function timeOf(timestamp: unknown): number | undefined {
  return (typeof timestamp === 'string' && Date.parse(timestamp)) || undefined;
}
