import type { UpItem } from '../../protocol/relay.ts';
import { Table } from './database.ts';

/** Observations from far hosts that wait, in order, until their worker's candidate has been fetched. */
export class Arrivals extends Table {
  add(item: UpItem): void {
    this.db.insert('arrivals', { workerId: item.worker, item: JSON.stringify(item) });
  }

  /** Undefined if no observation of this worker is waiting. `obstacle` is why the last transfer failed. */
  waitOf(workerId: string): { obstacle: string | null } | undefined {
    return this.db.get('SELECT obstacle FROM arrivals WHERE workerId = ? ORDER BY rowid', workerId);
  }

  itemsOf(workerId: string): UpItem[] {
    const rows = this.db.all<{ item: string }>('SELECT item FROM arrivals WHERE workerId = ? ORDER BY rowid', workerId);
    return rows.map(({ item }) => JSON.parse(item));
  }

  workerIds(): string[] {
    return this.db.all<{ workerId: string }>('SELECT DISTINCT workerId FROM arrivals').map(({ workerId }) => workerId);
  }

  setObstacle(workerId: string, obstacle: string): void {
    this.db.run('UPDATE arrivals SET obstacle = ? WHERE workerId = ?', obstacle, workerId);
  }

  remove(workerId: string): void {
    this.db.run('DELETE FROM arrivals WHERE workerId = ?', workerId);
  }
}
