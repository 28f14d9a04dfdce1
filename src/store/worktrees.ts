import { Table } from './database.ts';

export interface WorktreeRow {
  /** The worker's id. */
  id: string;
  /**
   * `throwaway` is a reviewer's checkout, of which nothing is kept. `far` stands for a worktree on another host: it has no folder
   * here, and names the local repository that its code comes from and returns to.
   */
  kind: 'own' | 'throwaway' | 'far';
  /** At `making`, no worker has run in the worktree yet. At `removing`, all its work has been saved. */
  stage: 'making' | 'ready' | 'removing' | 'removed';
  path: string;
  branch: string;
  base: string;
  /** Both git directories are stored at creation, because the worker can rewrite the worktree's `.git`. */
  gitDir: string;
  commonDir: string;
  /** The checkout that the worktree was made from. */
  origin: string;
  originGitDir: string;
  subfolder: string;
  /** What git needs of the creator's environment, as JSON. None of it is secret. */
  variables: string;
  /** The home that placed the worker here through a link. */
  homeId: string | null;
  /** The HEAD and the commit of the files when the worktree was last removed. */
  keptHead: string | null;
  keptCommit: string | null;
  /**
   * The user's branches at creation, and in `ahead` the tips that were ahead of the base. From here to `yielded`, all are JSON.
   */
  branches: string;
  ahead: string;
  /** The moves of HEAD up to the last removal: a `Trail`. */
  trail: string;
  /** The teardown's shell line and time limit. */
  teardown: string | null;
  /** What became of the ignored files at the last removal. */
  ignored: string | null;
  /** The commits whose work a later attempt began with, after a move to another base. */
  superseded: string;
  /** The paths where a new base last overrode the worker's edits, and the commit that still has those edits. */
  yielded: string | null;
  /** The ref of the branch that the work last landed on, which `prune` consults. This row outlasts the run. */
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

  /** The worktree that contains this real path. */
  holding(path: string): WorktreeRow | undefined {
    return this.db.get("SELECT * FROM worktrees WHERE instr(? || '/', path || '/') = 1", path);
  }

  at(stage: WorktreeRow['stage']): WorktreeRow[] {
    return this.db.all('SELECT * FROM worktrees WHERE stage = ?', stage);
  }

  /** The worktrees whose runs have been pruned: all, or one home's. */
  pruned(homeId?: string): WorktreeRow[] {
    const sql = `SELECT * FROM worktrees
      WHERE stage != 'making' AND id NOT IN (SELECT id FROM workers) AND homeId IS coalesce(?, homeId) ORDER BY rowid`;
    return this.db.all(sql, homeId ?? null);
  }

  /** A repository's worktrees of sandboxed workers whose work has not landed. */
  unlandedSandboxed(commonDir: string): WorktreeRow[] {
    const sql = `SELECT worktrees.* FROM workers INDEXED BY sandboxed_workers CROSS JOIN worktrees USING (id)
      WHERE isSandboxed AND commonDir = ? AND landedOn IS NULL`;
    return this.db.all(sql, commonDir);
  }

  /** Whether a repository has a worktree, or a removed one that its worker may yet need again. */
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
