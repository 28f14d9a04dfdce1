import { Table } from './database.ts';

export interface WorktreeRow {
  /** Its worker's. */
  id: string;
  /**
   * `throwaway` is a reviewer's checkout, of which nothing is kept. `far` stands for a worktree on another host: it has no folder, and
   * names the repository here that its code comes from and returns to.
   */
  kind: 'own' | 'throwaway' | 'far';
  /** No worker has run in one that is `making`, and all that is in one that is `removing` has been kept. */
  stage: 'making' | 'ready' | 'removing' | 'removed';
  path: string;
  branch: string;
  base: string;
  /** These two are stored at its creation, because the worker can make its `.git` say anything. */
  gitDir: string;
  commonDir: string;
  /** The checkout that it was made from. */
  origin: string;
  originGitDir: string;
  subfolder: string;
  /** What git needs of its creator's environment, as JSON. None of it is secret. */
  variables: string;
  /** The home that placed its worker here through a link. */
  homeId: string | null;
  /** When it was last removed: its HEAD, and the commit of its files. */
  keptHead: string | null;
  keptCommit: string | null;
  /** The rest as JSON. When it was made: the user's branches, and the tips that were ahead of its base. */
  branches: string;
  ahead: string;
  /** The way that its HEAD had gone when it was last removed. */
  trail: string;
  /** Its line and its time limit. */
  teardown: string | null;
  /** What became of its ignored files when it was last removed. */
  ignored: string | null;
  /** The commits whose work a later attempt began with, after a move to another base. */
  superseded: string;
  /** The paths in which a new base last replaced its edits, and the commit that has those. */
  yielded: string | null;
  /** The ref of the branch that its work last landed on. This row outlasts the run, and `prune` looks there. */
  landedOn: string | null;
}

/** The row's `superseded`, with more commits. */
export function supersededWith({ superseded }: WorktreeRow, commits: string[]): string {
  return JSON.stringify([...new Set([...JSON.parse(superseded), ...commits])]);
}

export class Worktrees extends Table {
  find(workerId: string): WorktreeRow | undefined {
    return this.db.get('SELECT * FROM worktrees WHERE id = ?', workerId);
  }

  /** The one that a real path is in. */
  holding(path: string): WorktreeRow | undefined {
    return this.db.get("SELECT * FROM worktrees WHERE instr(? || '/', path || '/') = 1", path);
  }

  at(stage: WorktreeRow['stage']): WorktreeRow[] {
    return this.db.all('SELECT * FROM worktrees WHERE stage = ?', stage);
  }

  /** Those whose runs have been pruned: all, or one home's. */
  pruned(homeId?: string): WorktreeRow[] {
    const sql = `SELECT * FROM worktrees
      WHERE stage != 'making' AND id NOT IN (SELECT id FROM workers) AND homeId IS coalesce(?, homeId) ORDER BY rowid`;
    return this.db.all(sql, homeId ?? null);
  }

  /** Those of a repository's sandboxed workers, but for work that has landed. */
  unlandedSandboxed(commonDir: string): WorktreeRow[] {
    const sql = `SELECT worktrees.* FROM workers INDEXED BY sandboxed_workers CROSS JOIN worktrees USING (id)
      WHERE isSandboxed AND commonDir = ? AND landedOn IS NULL`;
    return this.db.all(sql, commonDir);
  }

  /** Whether a repository has a worktree, or a worker that may get its own back. */
  anyIn(commonDir: string): boolean {
    return (
      this.db.get(
        'SELECT 1 FROM worktrees WHERE commonDir = ? AND (stage != ? OR id IN (SELECT id FROM workers))',
        commonDir,
        'removed',
      ) !== undefined
    );
  }

  add(worktree: WorktreeRow): void {
    this.db.insert('worktrees', { ...worktree });
  }

  update(id: string, patch: Partial<WorktreeRow>): void {
    this.db.update('worktrees', id, patch);
  }

  remove(id: string): void {
    this.db.run('DELETE FROM worktrees WHERE id = ?', id);
  }
}
