// Converts a report to the columns that reports, refusals and submissions share.

import type { Report } from '../../protocol/objects.ts';
import type { Outcome } from '../../protocol/states.ts';
import { type Stored, storedAs, type Texts } from './texts.ts';

export interface ReportRow {
  outcome: Outcome;
  summary: Stored;
  files: Stored;
  /** As JSON, like `files`. */
  data: Stored | null;
  because: Stored | null;
  title: string | null;
}

function columnsOf(
  { outcome, summary, files, data, because, title }: Report,
  store: (text: string) => string,
): Record<keyof ReportRow, string | null> {
  return {
    outcome,
    summary: store(summary),
    files: store(JSON.stringify(files)),
    data: data === undefined ? null : store(JSON.stringify(data)),
    because: because === undefined ? null : store(because),
    title: title ?? null,
  };
}

export function reportColumns(texts: Texts, runId: string, report: Report): Record<keyof ReportRow, string | null> {
  return columnsOf(report, (text) => texts.put(runId, text));
}

/** The rows that hold exactly this report, including its files and data. */
export function rowsHolding<Row extends ReportRow>(rows: Row[], report: Report): Row[] {
  const columns = Object.entries(columnsOf(report, storedAs));
  return rows.filter((row) => columns.every(([column, value]) => row[column as keyof ReportRow] === value));
}

export function isSameReport(row: ReportRow, report: Report): boolean {
  return rowsHolding([row], report).length > 0;
}

export function isSameData(data: Stored | null, report: Report): boolean {
  return (data as string | null) === columnsOf(report, storedAs).data;
}
