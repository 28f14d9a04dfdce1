// How far the transcripts of this host's agents have been read, and the usage found in them.
import type { Usage } from '../../protocol/usage.ts';
import { Table } from './database.ts';

export interface Bookmark {
  path: string;
  inode: string;
  offset: number;
  /** When the provider refused a request because of a usage limit. Null once it has served a later request. */
  limitedAt: number | null;
  resetsAt: number | null;
}

export class Readings extends Table {
  bookmarksOf(workerId: string): Bookmark[] {
    return this.db.all('SELECT path, inode, offset, limitedAt, resetsAt FROM bookmarks WHERE workerId = ?', workerId);
  }

  setBookmark(workerId: string, { path, inode, offset, limitedAt, resetsAt }: Bookmark): void {
    this.db.run('INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?, ?)', workerId, path, inode, offset, limitedAt, resetsAt);
  }

  /** Stores a model request's usage. Returns the usage stored before, because agents log one request several times. */
  replaceRequest(workerId: string, id: string, { inputTokens, cachedTokens, outputTokens, costUsd }: Usage): Usage | null {
    const sql = 'SELECT inputTokens, cachedTokens, outputTokens, costUsd FROM requests WHERE workerId = ? AND id = ?';
    const before = this.db.get<Usage>(sql, workerId, id) ?? null;
    const values = [workerId, id, inputTokens, cachedTokens, outputTokens, costUsd ?? before?.costUsd ?? null];
    this.db.run('INSERT OR REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?)', ...values);
    return before;
  }
}

export function usageOf({ usage }: { usage: string | null }): Usage | null {
  return usage === null ? null : JSON.parse(usage);
}
