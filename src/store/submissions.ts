import type { Exit, Report } from '../../protocol/objects.ts';
import type { Objection } from '../../protocol/proof.ts';
import { existing } from './database.ts';
import { type ReportRow, reportColumns } from './reports.ts';
import { type Stored, TableWithTexts } from './texts.ts';

export interface SubmissionRow extends ReportRow {
  id: string;
  dispatchId: string;
  /** An `ended` submission was cut short before its verdict, and uses no check attempt. */
  state: 'open' | 'passed' | 'failed' | 'ended';
  /** Whether the worker has been told that the submission failed. Only the worker's host knows. */
  isShown: number;
  /** As JSON, like `exit`. */
  caller: string;
  exit: string | null;
  /** The caller's working directory, against which the report's file names are resolved. */
  cwd: string | null;
  /** Where the check runs. Only the worker's host knows. */
  directory: string | null;
  tail: Stored;
  /** As JSON, like `objection`. Set once the candidate has been made, and only on the worker's host. */
  candidate: Stored | null;
  objection: Stored | null;
}

/** Reports that were admitted, and had to wait for a snapshot or a check. */
export class Submissions extends TableWithTexts {
  find(id: string): SubmissionRow | undefined {
    return this.db.get('SELECT * FROM submissions WHERE id = ?', id);
  }

  get(id: string): SubmissionRow {
    return existing(this.find(id));
  }

  /** Oldest first. */
  of(dispatchId: string): SubmissionRow[] {
    return this.db.all('SELECT * FROM submissions WHERE dispatchId = ? ORDER BY rowid', dispatchId);
  }

  openOf(dispatchId: string): SubmissionRow | undefined {
    return this.db.get("SELECT * FROM submissions WHERE dispatchId = ? AND state = 'open'", dispatchId);
  }

  allOpen(): SubmissionRow[] {
    return this.db.all("SELECT * FROM submissions INDEXED BY one_open_claim WHERE state = 'open' ORDER BY rowid");
  }

  count(dispatchId: string, state: SubmissionRow['state']): number {
    return this.db.count('SELECT count(*) AS n FROM submissions WHERE dispatchId = ? AND state = ?', dispatchId, state);
  }

  add(
    runId: string,
    submission: Pick<SubmissionRow, 'id' | 'dispatchId' | 'caller' | 'cwd' | 'directory'>,
    report: Report,
  ): void {
    this.db.insert('submissions', { ...submission, ...reportColumns(this.texts, runId, report) });
  }

  close(runId: string, id: string, state: SubmissionRow['state'], exit: Exit | null, tail: string, objection?: Objection): void {
    const texts = {
      tail: this.texts.put(runId, tail),
      objection: objection ? this.texts.put(runId, JSON.stringify(objection)) : null,
    };
    this.db.update('submissions', id, { state, exit: exit && JSON.stringify(exit), ...texts });
  }

  setCandidate(runId: string, id: string, candidate: object): void {
    this.db.update('submissions', id, { candidate: this.texts.put(runId, JSON.stringify(candidate)) });
  }

  markShown(id: string): void {
    this.db.update('submissions', id, { isShown: 1 });
  }
}
