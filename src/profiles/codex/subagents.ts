// Each Codex subagent has its own session file, in the folder of the day on which it began: sessions/YYYY/MM/DD. Only the file's
// first line names the main session.

import { closeSync, constants, openSync, readSync } from 'node:fs';
import { basename, join } from 'node:path';
import { namesIn } from '../folders.ts';

const SESSION_FILE = /^(.*)\/(\d{4}\/\d\d\/\d\d)\/rollout-.*-([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\.jsonl$/;
const DAY_MS = 24 * 3600 * 1000;
/** Older folders are skipped, because their files were read long ago. */
const DAYS_BACK = 14;
const HEAD_BYTES = 4096;
const MAX_CACHED_FILES = 20_000;

/** The id of the main session that each file belongs to, by path. */
const sessions = new Map<string, string>();

function headOf(path: string): string {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const head = Buffer.allocUnsafe(HEAD_BYTES);
    return head.toString('latin1', 0, readSync(file, head, 0, HEAD_BYTES, 0));
  } catch {
    return '';
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

function sessionOf(path: string): string | undefined {
  if (sessions.has(path)) return sessions.get(path);
  const head = headOf(path);
  const session = /"session_id":"([\w-]+)"/.exec(head)?.[1];
  if (sessions.size >= MAX_CACHED_FILES) sessions.clear();
  // Do not cache a file whose first line is incomplete. Copy the id, because a slice would keep the whole head in memory.
  if (session || head.length === HEAD_BYTES || head.includes('\n')) sessions.set(path, Buffer.from(session ?? '').toString());
  return session;
}

export function subagentsOf(transcript: string): string[] {
  const [, root, firstDay, session] = SESSION_FILE.exec(transcript) ?? [];
  if (!root || !firstDay) return [];
  // Start from tomorrow in UTC, because the folders are named by local time.
  const days = Array.from({ length: DAYS_BACK + 2 }, (_, back) => new Date(Date.now() + (1 - back) * DAY_MS))
    .map((date) => date.toISOString().slice(0, 10).replaceAll('-', '/'))
    .filter((day) => day >= firstDay);
  const own = basename(transcript);
  return days.flatMap((day) =>
    namesIn(join(root, day))
      .filter((name) => name !== own && name.endsWith('.jsonl'))
      .map((name) => `${root}/${day}/${name}`)
      .filter((path) => sessionOf(path) === session),
  );
}
