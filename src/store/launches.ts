import type { Launch, SessionName } from '../../protocol/placement.ts';
import { Table } from './database.ts';

/** How a worker was launched, without its environment. */
export interface StoredLaunch extends Omit<Launch, 'dispatch' | 'cwd'> {
  /** A real path. */
  cwd: string;
  /** The first of the worker's ports. */
  port?: number | undefined;
  /** The lock file's install command, which serves as the set-up if none was given. */
  install?: string | undefined;
  /** Where the worker's window opened, for a restart by a caller that is not in a session itself. */
  place?: SessionName | undefined;
}

export class Launches extends Table {
  /** Undefined for a worker that was adopted, is on another host, or was launched by release 0.1. */
  of(workerId: string): StoredLaunch | undefined {
    const row = this.db.get<{ launch: string }>('SELECT launch FROM launches WHERE workerId = ?', workerId);
    return row && JSON.parse(row.launch);
  }

  isPortTaken(port: number): boolean {
    const sql = `SELECT 1 FROM workers INDEXED BY workers_present CROSS JOIN launches ON workerId = id
      WHERE presence = 'present' AND launch ->> '$.port' = ?`;
    return this.db.get(sql, port) !== undefined;
  }

  set(workerId: string, launch: StoredLaunch): void {
    this.db.run('INSERT OR REPLACE INTO launches VALUES (?, ?)', workerId, JSON.stringify(launch));
  }
}
