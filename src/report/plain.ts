// A run's report as plain text, for the page.

import type { RunReport } from '../../protocol/methods/run-report.ts';
import { headline, needItems, overview } from './overview.ts';
import { PLAIN } from './quoting.ts';
import { outcomeWord, plainDetails, worstFirst } from './task.ts';

export function reportAsText(report: RunReport): string {
  const needs = needItems(report, PLAIN);
  return [
    `${headline(report, PLAIN)}\n${overview(report, PLAIN)}`,
    ...(needs.length > 0 ? [['Needs a person', ...needs].join('\n')] : []),
    ...worstFirst(report.tasks).map((task) =>
      `${PLAIN.line(task.name)} ${outcomeWord(task)}\n${plainDetails(task, report, PLAIN)}`.trimEnd(),
    ),
  ].join('\n\n');
}
