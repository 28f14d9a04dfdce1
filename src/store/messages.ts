import { LIMITS } from '../../protocol/limits.ts';
import { Cache } from './cache.ts';
import type { Database } from './database.ts';

export interface MessageRow {
  id: string;
  workerId: string;
  sentAt: number;
  text: string;
}

export class Messages {
  readonly #db: Database;
  readonly #unread: Cache<number>;

  constructor(db: Database) {
    this.#db = db;
    this.#unread = new Cache(db, (workerId) =>
      db.count('SELECT count(*) AS n FROM messages WHERE workerId = ? AND isRead = 0', workerId),
    );
  }

  find(id: string): MessageRow | undefined {
    return this.#db.get('SELECT * FROM messages WHERE id = ?', id);
  }

  unreadCount(workerId: string): number {
    return this.#unread.get(workerId);
  }

  /** The oldest page of them. */
  unread(workerId: string): MessageRow[] {
    const sql = 'SELECT * FROM messages WHERE workerId = ? AND isRead = 0 ORDER BY rowid LIMIT ?';
    return this.#db.page<MessageRow>(LIMITS.frameBytes, (row) => row.text.length, sql, workerId, LIMITS.pageItems);
  }

  add(id: string, workerId: string, text: string): void {
    this.#db.insert('messages', { id, workerId, text, sentAt: Date.now() });
    this.#unread.forget(workerId);
  }

  markRead(id: string, workerId: string): void {
    this.#db.run('UPDATE messages SET isRead = 1 WHERE id = ? AND workerId = ?', id, workerId);
    this.#unread.forget(workerId);
  }
}
