// A run's attempts as a Mermaid Gantt chart.

import type { ReportedAttempt, ReportedTask, RunReport } from '../../protocol/methods/run-report.ts';
import { startOf } from '../text/excerpt.ts';
import { visibleLine } from './quoting.ts';
import { worstFirst } from './task.ts';

/** A chart with more bars is unreadable. This many also stay far below Mermaid's limit of 50,000 characters. */
const MAX_BARS = 60;
/** So that one task with many retries does not take the whole chart. */
const MAX_BARS_PER_TASK = 12;
const NAME_CHARACTERS = 32;
/** Mermaid draws nothing for a bar of no length, so each takes at least this share of the axis. */
const NARROWEST_SHARE = 1 / 200;
const [SECOND, HOUR] = [1000, 3_600_000];

export const LEGEND = '✓ succeeded, ✗ did not, ▶ still runs. Times are UTC.';

interface Bar {
  label: string;
  tag: string | undefined;
  start: number;
  end: number;
}

export interface Timeline {
  /** Undefined for a run with no attempt. */
  source: string | undefined;
  drawn: number;
  attempts: number;
}

/** Mermaid has no quotes for a label, so all but plain characters are given by their codes. */
function encoded(name: string): string {
  return startOf(visibleLine(name), NAME_CHARACTERS).replace(/[^\p{L}\p{N}._…-]/gu, (found) => `#${found.codePointAt(0)};`);
}

function barsOf(name: string, attempts: ReportedAttempt[], at: string, tagOfSuccess?: string): Bar[] {
  return attempts.map(({ state, startedAt, endedAt }, index) => {
    const [mark, tag] = endedAt === null ? ['▶', 'active'] : state === 'succeeded' ? ['✓', tagOfSuccess] : ['✗', 'crit'];
    // The mark comes first, so that no name is read as one of Mermaid's keywords.
    const label = `${mark} ${encoded(name)}${attempts.length > 1 ? ` (${index + 1})` : ''}`;
    return { label, tag, start: Date.parse(startedAt), end: Date.parse(endedAt ?? at) };
  });
}

function barsOfTask({ name, attempts, reviewer }: ReportedTask, at: string): Bar[] {
  const reviews = reviewer ? barsOf(reviewer.name, reviewer.attempts, at) : [];
  return [...barsOf(name, attempts, at, 'done'), ...reviews].sort((a, b) => a.start - b.start);
}

function axisFormatFor(spanMs: number): string {
  if (spanMs < 10 * SECOND) return '%M:%S.%L';
  return spanMs < HOUR ? '%H:%M:%S' : spanMs < 24 * HOUR ? '%H:%M' : '%b %d %H:%M';
}

/** Omits the zone. With one, Mermaid would convert to the reader's own zone, which the legend cannot name. */
function clockTime(ms: number): string {
  return new Date(ms).toISOString().slice(0, -1);
}

/** If not all attempts fit, the tasks that went worst are drawn first. */
export function timelineOf({ tasks, at }: RunReport): Timeline {
  const all = worstFirst(tasks).map((task) => barsOfTask(task, at));
  const attempts = all.reduce((sum, bars) => sum + bars.length, 0);
  const chosen: Bar[][] = [];
  let room = MAX_BARS;
  for (const bars of all) {
    const count = Math.min(bars.length, room, attempts > MAX_BARS ? MAX_BARS_PER_TASK : room);
    if (count > 0) chosen.push(bars.slice(-count));
    room -= count;
  }
  const bars = chosen.sort(([a], [b]) => (a as Bar).start - (b as Bar).start).flat();
  if (bars.length === 0) return { source: undefined, drawn: 0, attempts };
  const spanMs = Math.max(...bars.map(({ end }) => end)) - Math.min(...bars.map(({ start }) => start));
  const narrowestMs = Math.max(1, Math.round(spanMs * NARROWEST_SHARE));
  const lines = [
    'gantt',
    'dateFormat YYYY-MM-DDTHH:mm:ss.SSS',
    `axisFormat ${axisFormatFor(spanMs)}`,
    'todayMarker off',
    ...bars.map(
      ({ label, tag, start, end }) =>
        `${label} :${tag ? `${tag}, ` : ''}${clockTime(start)}, ${clockTime(Math.max(end, start + narrowestMs))}`,
    ),
  ];
  return { source: lines.join('\n  '), drawn: bars.length, attempts };
}
