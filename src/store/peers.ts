import { LIMITS } from '../../protocol/limits.ts';
import type { Database } from './database.ts';
import { newId } from './ids.ts';

export interface PeerRow {
  id: string;
  role: 'link' | 'home';
  name: string | null;
  /** How to open a link, as JSON. */
  route: string | null;
  otherHomeId: string | null;
  /** The last seq that we queued, the last of ours that the peer has stored, and the last of the peer's that we have. */
  sent: number;
  acknowledged: number;
  received: number;
  lastReceivedId: string | null;
  queuedBytes: number;
  /** While a link is down: the ids of the runs that were told so, as JSON. */
  runsToldDown: string | null;
}

/** The other ends of links, and what is queued for each. */
export class Peers {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Tells this database from any that replaces it. */
  ownHomeId(): string {
    const stored = this.#db.get<{ value: string }>("SELECT value FROM meta WHERE key = 'homeId'")?.value;
    if (stored) return stored;
    const value = newId();
    this.#db.insert('meta', { key: 'homeId', value });
    return value;
  }

  find(id: string): PeerRow | undefined {
    return this.#db.get('SELECT * FROM peers WHERE id = ?', id);
  }

  get(id: string): PeerRow {
    return this.find(id) as PeerRow;
  }

  links(): PeerRow[] {
    return this.#db.all("SELECT * FROM peers WHERE role = 'link' ORDER BY name");
  }

  /** The links that one home has opened to this host. */
  openedBy(homeId: string): PeerRow[] {
    return this.#db.all("SELECT * FROM peers WHERE role = 'home' AND otherHomeId = ?", homeId);
  }

  add(peer: Pick<PeerRow, 'id' | 'role'> & Partial<PeerRow>): void {
    this.#db.insert('peers', peer);
  }

  update(id: string, patch: Partial<PeerRow>): void {
    this.#db.update('peers', id, patch);
  }

  remove(id: string): void {
    this.#db.run('DELETE FROM peers WHERE id = ?', id);
  }

  enqueue(peer: PeerRow, body: object): void {
    const seq = peer.sent + 1;
    const item = JSON.stringify({ seq, id: newId(), ...body });
    const bytes = Buffer.byteLength(item);
    this.#db.insert('outbox', { peerId: peer.id, seq, bytes, item });
    this.update(peer.id, { sent: seq, queuedBytes: peer.queuedBytes + bytes });
  }

  /** The next page. Each item weighs its own size and more, so that a page of small ones stays within the values of one frame. */
  queued<Item>(peerId: string, after: number): Item[] {
    const sql = 'SELECT bytes, item FROM outbox WHERE peerId = ? AND seq > ? ORDER BY seq';
    const rows = this.#db.page<{ bytes: number; item: string }>(
      LIMITS.pageBytes / 8,
      ({ bytes }) => bytes + 100,
      sql,
      peerId,
      after,
    );
    return rows.map(({ item }) => JSON.parse(item));
  }

  hasQueued(peerId: string, workerId: string, type: string): boolean {
    const sql = "SELECT 1 FROM outbox WHERE peerId = ? AND item ->> '$.change.type' = ? AND item ->> '$.worker' = ?";
    return this.#db.get(sql, peerId, type, workerId) !== undefined;
  }

  acknowledge(peer: PeerRow, seq: number): void {
    if (seq <= peer.acknowledged) return;
    const bytes = this.#db.count('SELECT sum(bytes) AS n FROM outbox WHERE peerId = ? AND seq <= ?', peer.id, seq);
    this.#db.run('DELETE FROM outbox WHERE peerId = ? AND seq <= ?', peer.id, seq);
    this.update(peer.id, { acknowledged: seq, queuedBytes: peer.queuedBytes - bytes });
  }
}
