// Each subagent of Codex has a session file of its own, in the folder of the day on which it began: sessions/YYYY/MM/DD.
// Only its first line tells whose it is.

import { closeSync, constants, openSync, readSync } from 'node:fs';
import { basename, join } from 'node:path';
import { namesIn } from '../folders.ts';

const SESSION_FILE = /^(.*)\/(\d{4}\/\d\d\/\d\d)\/rollout-.*-([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\.jsonl$/;
const DAY_MS = 24 * 3600 * 1000;
/** A subagent's file from before then has long been read. */
const DAYS_BACK = 14;
const HEAD_BYTES = 4096;
const REMEMBERED_FILES = 20_000;

/** By a file's path: the main session that it belongs to. */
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
  if (sessions.size >= REMEMBERED_FILES) sessions.clear();
  // A file that has only just been made is looked at again. The id is copied, because a slice would keep the whole head alive.
  if (session || head.length === HEAD_BYTES || head.includes('\n')) sessions.set(path, Buffer.from(session ?? '').toString());
  return session;
}

export function subagentsOf(transcript: string): string[] {
  const [, root, firstDay, session] = SESSION_FILE.exec(transcript) ?? [];
  if (!root || !firstDay) return [];
  // From tomorrow, because the folders go by local time.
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
