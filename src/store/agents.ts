import type { Activity } from '../../protocol/agents.ts';
import { Cache } from './cache.ts';
import { Table } from './database.ts';

/** What is known of the agent in a worker's process. `id` is the worker's id. */
export interface AgentRow {
  id: string;
  name: string | null;
  session: string | null;
  sessionVerified: number;
  activity: Activity;
  activitySince: number;
  /** Why the agent is idle. */
  cause: string | null;
  /** The agent's last message, or what it wants permission for. */
  detail: string | null;
  startedAt: number;
  /** The process that runs the hooks, at or under the pinned one. Only the worker's host knows this field and those below. */
  pid: number | null;
  incarnation: string | null;
  /** The real path of the session's directory. `transcript` is the file that holds the session. */
  sessionDirectory: string | null;
  transcript: string | null;
  /** The agent's working directory, if it has resumed a session in a different directory from the pinned process's. */
  resumedIn: string | null;
  /** The agent's turn has ended, and no new turn has begun. */
  isAtPrompt: number;
  needsBrief: number;
  contextTokens: number | null;
}

export class Agents extends Table {
  readonly #byWorker = new Cache<AgentRow | null>(
    this.db,
    (id) => this.db.get<AgentRow>('SELECT * FROM agents WHERE id = ?', id) ?? null,
  );

  of(workerId: string): AgentRow | null {
    return this.#byWorker.get(workerId);
  }

  /** Writes only what differs, so that most hooks cost no commit. */
  set(workerId: string, patch: Partial<AgentRow>): void {
    const known = this.of(workerId);
    if (known && Object.entries(patch).every(([key, value]) => known[key as keyof AgentRow] === value)) return;
    if (known) this.db.update('agents', workerId, patch);
    else this.db.insert('agents', { id: workerId, activitySince: Date.now(), startedAt: Date.now(), ...patch });
    this.#byWorker.forget(workerId);
  }

  forget(workerId: string): void {
    this.db.run('DELETE FROM agents WHERE id = ?', workerId);
    this.db.run('DELETE FROM agentNotices WHERE workerId = ?', workerId);
    this.#byWorker.forget(workerId);
  }

  /** The ids of the live workers that hold a session. */
  holdersOf(session: string): string[] {
    const sql = "SELECT id FROM agents JOIN workers USING (id) WHERE session = ? AND presence = 'present'";
    return this.db.all<{ id: string }>(sql, session).map(({ id }) => id);
  }

  /** Records that a notice has been given. Returns false if it had been given before. */
  markNoticeIfNew(workerId: string, notice: string): boolean {
    if (this.db.get('SELECT 1 FROM agentNotices WHERE workerId = ? AND notice = ?', workerId, notice)) return false;
    this.db.insert('agentNotices', { workerId, notice });
    return true;
  }
}
