import { LIMITS } from '../../protocol/limits.ts';
import { existing, Table } from './database.ts';
import { newId } from './ids.ts';

export interface RemoteRow {
  id: string;
  role: 'link' | 'home';
  name: string | null;
  /** How to open a link, as JSON. */
  route: string | null;
  otherHomeId: string | null;
  /** The last seq that we queued. `acknowledged` is our last that the remote has stored, and `received` its last that we have. */
  sent: number;
  acknowledged: number;
  received: number;
  lastReceivedId: string | null;
  queuedBytes: number;
  /** While a link is down: the ids of the runs that were told so, as JSON. */
  runsToldDown: string | null;
}

/** The other ends of links, and what is queued for each. */
export class Remotes extends Table {
  /** An id that distinguishes this database from any that replaces it. */
  ownHomeId(): string {
    const stored = this.db.get<{ value: string }>("SELECT value FROM meta WHERE key = 'homeId'")?.value;
    if (stored) return stored;
    const value = newId();
    this.db.insert('meta', { key: 'homeId', value });
    return value;
  }

  find(id: string): RemoteRow | undefined {
    return this.db.get('SELECT * FROM remotes WHERE id = ?', id);
  }

  get(id: string): RemoteRow {
    return existing(this.find(id));
  }

  links(): RemoteRow[] {
    return this.db.all("SELECT * FROM remotes WHERE role = 'link' ORDER BY name");
  }

  /** The links that one home has opened to this host. */
  openedBy(homeId: string): RemoteRow[] {
    return this.db.all("SELECT * FROM remotes WHERE role = 'home' AND otherHomeId = ?", homeId);
  }

  add(remote: Pick<RemoteRow, 'id' | 'role'> & Partial<RemoteRow>): void {
    this.db.insert('remotes', remote);
  }

  update(id: string, patch: Partial<RemoteRow>): void {
    this.db.update('remotes', id, patch);
  }

  remove(id: string): void {
    this.db.run('DELETE FROM remotes WHERE id = ?', id);
  }

  enqueue(remote: RemoteRow, body: object): void {
    const seq = remote.sent + 1;
    const item = JSON.stringify({ seq, id: newId(), ...body });
    const bytes = Buffer.byteLength(item);
    this.db.insert('outbox', { remoteId: remote.id, seq, bytes, item });
    this.update(remote.id, { sent: seq, queuedBytes: remote.queuedBytes + bytes });
  }

  /**
   * The next page of queued items. Each weighs 100 bytes extra, so that many small items stay within a frame's limit on values.
   */
  queued<Item>(remoteId: string, after: number): Item[] {
    const sql = 'SELECT bytes, item FROM outbox WHERE remoteId = ? AND seq > ? ORDER BY seq';
    const rows = this.db.page<{ bytes: number; item: string }>(
      LIMITS.pageBytes / 8,
      ({ bytes }) => bytes + 100,
      sql,
      remoteId,
      after,
    );
    return rows.map(({ item }) => JSON.parse(item));
  }

  hasQueued(remoteId: string, workerId: string, type: string): boolean {
    const sql = "SELECT 1 FROM outbox WHERE remoteId = ? AND item ->> '$.change.type' = ? AND item ->> '$.worker' = ?";
    return this.db.get(sql, remoteId, type, workerId) !== undefined;
  }

  acknowledge(remote: RemoteRow, seq: number): void {
    if (seq <= remote.acknowledged) return;
    const bytes = this.db.count('SELECT sum(bytes) AS n FROM outbox WHERE remoteId = ? AND seq <= ?', remote.id, seq);
    this.db.run('DELETE FROM outbox WHERE remoteId = ? AND seq <= ?', remote.id, seq);
    this.update(remote.id, { acknowledged: seq, queuedBytes: remote.queuedBytes - bytes });
  }
}
