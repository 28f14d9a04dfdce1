import { LIMITS } from '../../protocol/limits.ts';
import { Cache } from './cache.ts';
import { existing } from './database.ts';
import { type Stored, sizeOf, TableWithTexts } from './texts.ts';

export interface MessageRow {
  id: string;
  workerId: string;
  sentAt: number;
  text: Stored;
}

export class Messages extends TableWithTexts {
  readonly #unread = new Cache<number>(this.db, (workerId) =>
    this.db.count('SELECT count(*) AS n FROM messages WHERE workerId = ? AND isRead = 0', workerId),
  );

  find(id: string): MessageRow | undefined {
    return this.db.get('SELECT * FROM messages WHERE id = ?', id);
  }

  get(id: string): MessageRow {
    return existing(this.find(id));
  }

  unreadCount(workerId: string): number {
    return this.#unread.get(workerId);
  }

  /** The oldest page of unread messages. */
  unread(workerId: string): MessageRow[] {
    const sql = 'SELECT * FROM messages WHERE workerId = ? AND isRead = 0 ORDER BY rowid LIMIT ?';
    return this.db.page<MessageRow>(LIMITS.frameBytes, (row) => sizeOf(row.text), sql, workerId, LIMITS.pageItems);
  }

  add(runId: string, id: string, workerId: string, text: string): void {
    this.db.insert('messages', { id, workerId, text: this.texts.put(runId, text), sentAt: Date.now() });
    this.#unread.forget(workerId);
  }

  markRead(id: string, workerId: string): void {
    this.db.run('UPDATE messages SET isRead = 1 WHERE id = ? AND workerId = ?', id, workerId);
    this.#unread.forget(workerId);
  }
}
