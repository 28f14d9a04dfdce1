// Retries a report until the daemon answers. If no answer comes, a note in the home lets the daemon show the report later.
import { existsSync, mkdirSync, rmSync, unlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type ErrorCode, SaidsoError } from '../../protocol/errors.ts';
import type { Note } from '../../protocol/undelivered.ts';
import type { Home } from '../home/paths.ts';
import { pause } from './reach.ts';

const RETRY_MS = 500;
/** How long past the deadline the last try can take to fail. */
const OVERRUN_MS = 20_000;
const TRANSIENT: ErrorCode[] = ['storage_failed', 'daemon_unavailable'];

/** Whether the error means that the daemon has judged the report, and kept its text. */
function isAnswer({ code, isRefusal }: SaidsoError): boolean {
  return isRefusal || code === 'not_found' || code === 'invalid_params';
}

/** Returns false if the home is hidden, full or read-only. */
function writeNote(home: Home, path: string, note: Note): boolean {
  try {
    if (!existsSync(home.hostRecord)) return false;
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, JSON.stringify(note), { mode: 0o600, flush: note.reason !== undefined });
    return true;
  } catch {
    if (existsSync(path)) rmSync(path, { force: true });
    return false;
  }
}

function removeNote(path: string): void {
  try {
    unlinkSync(path);
  } catch {
    // The daemon has collected the note, or will see that the report was answered.
  }
}

/** `send` is given the time that is left. */
export async function deliverReport<T>(
  home: Home,
  params: Note['params'],
  patienceMs: number,
  send: (leftMs: number) => Promise<T>,
): Promise<T> {
  const path = join(home.undelivered, `${Date.now()}-${Math.random().toString(36).slice(2)}.json`);
  const deadline = Date.now() + patienceMs;
  const note = { params, sentAt: Date.now(), until: deadline + OVERRUN_MS };
  // Write the note before the first try, because an agent's tool may kill this process while it waits.
  const isNoted = writeNote(home, path, note);
  for (; ; await pause(RETRY_MS)) {
    try {
      const result = await send(Math.max(0, deadline - Date.now()));
      if (isNoted) removeNote(path);
      return result;
    } catch (error) {
      if (!(error instanceof SaidsoError)) throw error;
      if (TRANSIENT.includes(error.code) && Date.now() < deadline) continue;
      if (isAnswer(error)) removeNote(path);
      else if (writeNote(home, path, { ...note, reason: error.message })) {
        const kept = 'Your report settled nothing. It is kept in the home, and will be shown to the coordinator.';
        throw error.reworded(`${error.message} ${kept}`);
      }
      throw error;
    }
  }
}
