// A run's report as GitHub's Markdown, within a size limit. Needs and the tasks that went worst get the room first.

import { adviceText, saidso } from '../../protocol/commands.ts';
import type { ReportedTask, RunReport } from '../../protocol/methods/run-report.ts';
import { countedTokens } from '../rules/spending.ts';
import { describeSize } from '../text/describe.ts';
import { describeDuration } from '../text/duration.ts';
import { plural } from '../text/plural.ts';
import { describeReviews } from '../text/reviews.ts';
import { shortTokens } from '../text/tokens.ts';
import { describeCost } from '../text/usage.ts';
import { headline, needItems, overview } from './overview.ts';
import { markdownQuoting, type Quoting } from './quoting.ts';
import {
  describeCheckState,
  elapsedMs,
  isDone,
  OUTCOME_WORDS,
  OUTCOMES_WORST_FIRST,
  outcomeWord,
  shortCommit,
  taskDetails,
  worstFirst,
} from './task.ts';
import { LEGEND, timelineOf } from './timeline.ts';

/** GitHub takes 65,536 characters in a pull request's body. The rest is room for the user's own words. */
const PULL_REQUEST_CHARACTERS = 60_000;

const TEXT_CHARACTERS = 400;
const OUTPUT_CHARACTERS = 1000;
/** Kept free for the section that says what was left out. */
const LEFT_OUT_CHARACTERS = 1200;

export interface MarkdownOptions {
  /** The default fits a pull request's body, and `Infinity` leaves out no task. The overview is always printed. */
  maxCharacters?: number | undefined;
}

interface Section {
  heading: string;
  entries: string[];
  /** The fraction of the room that is reserved for this section. Unused room then goes to the sections in order. */
  share: number;
  /** Describes the entries from this index on, for the list of what was left out. */
  describeRest(from: number): string;
}

/** Parsers differ on whether a backslash can escape the backslash that escapes a pipe, so a word joiner keeps the two apart. */
function tableRow(cells: string[]): string {
  return `| ${cells.map((cell) => cell.replaceAll('\\|', '\\\u2060|').replaceAll('|', '\\|')).join(' | ')} |\n`;
}

function columnsOf({ at }: RunReport, quote: Quoting): Record<string, (task: ReportedTask) => string | null | false | undefined> {
  return {
    Task: ({ name }) => quote.line(name),
    Outcome: outcomeWord,
    // GitHub links a bare commit. A candidate is never pushed, so it is quoted.
    Commit: ({ landing, changes }) =>
      landing?.state === 'landed'
        ? shortCommit(landing.commit ?? '')
        : changes && changes.fileCount > 0 && `candidate ${quote.line(shortCommit(changes.commit))}`,
    Change: ({ changes }) => changes && describeSize(changes),
    Check: ({ check }) => check && describeCheckState(check),
    'Test edits': ({ changes }) => changes && changes.tests.length > 0 && plural(changes.tests.length, 'file'),
    Review: (task) => describeReviews(task) || (task.reviewer && 'none'),
    Attempts: ({ attempts }) => attempts.length > 0 && String(attempts.length),
    Time: (task) => task.startedAt && describeDuration(elapsedMs(task, at)),
    Tokens: ({ usage }) => usage && shortTokens(countedTokens(usage)),
    Cost: ({ usage }) => describeCost(usage?.costUsd),
  };
}

function countOutcomes(tasks: ReportedTask[]): string {
  const counts = OUTCOMES_WORST_FIRST.flatMap((outcome) => {
    const count = tasks.filter((task) => task.outcome === outcome).length;
    return count > 0 ? `${count} ${OUTCOME_WORDS[outcome]}` : [];
  });
  return `${plural(tasks.length, 'task')} (${counts.join(', ')})`;
}

function needsSection(report: RunReport, quote: Quoting): Section {
  const entries = needItems(report, quote).map((item) => `${item}\n`);
  return {
    heading: '### Needs a person\n\n',
    entries,
    share: 0.4,
    describeRest: (from) => `${entries.length - from} of the ${entries.length} things that need a person`,
  };
}

function detailsSection(title: string, share: number, tasks: ReportedTask[], report: RunReport, quote: Quoting): Section {
  const described = tasks.map((task) => ({ task, details: taskDetails(task, report, quote) })).filter(({ details }) => details);
  return {
    heading: `### ${title}\n`,
    entries: described.map(({ task, details }) => `\n#### ${quote.line(task.name)} ${outcomeWord(task)}\n\n${details}\n`),
    share,
    describeRest: (from) => `The details of ${countOutcomes(described.slice(from).map(({ task }) => task))}`,
  };
}

function tableSection(tasks: ReportedTask[], report: RunReport, quote: Quoting): Section {
  const columns = Object.entries(columnsOf(report, quote)).filter(([, cellOf]) => tasks.some(cellOf));
  return {
    heading: `### Tasks\n\n${tableRow(columns.map(([title]) => title))}${tableRow(columns.map(() => '---'))}`,
    entries: tasks.map((task) => tableRow(columns.map(([, cellOf]) => cellOf(task) || ''))),
    share: 0.13,
    describeRest: (from) => `The table's rows for ${countOutcomes(tasks.slice(from))}`,
  };
}

/** How many entries of each section fit. Each section first gets its share, and what remains then goes to them in order. */
function fit(sections: Section[], room: number): Map<Section, number> {
  if (room === Number.POSITIVE_INFINITY) return new Map(sections.map((section) => [section, section.entries.length]));
  const counts = new Map<Section, number>();
  let free = room;
  const fill = (section: Section, allowance: number): void => {
    const floor = Math.max(0, free - allowance);
    for (let count = counts.get(section) ?? 0; count < section.entries.length; counts.set(section, ++count)) {
      const size = (section.entries[count] as string).length + (count === 0 ? section.heading.length + 1 : 0);
      if (free - size < floor) return;
      free -= size;
    }
  };
  for (const section of sections) fill(section, room * section.share);
  for (const section of sections) fill(section, room);
  return counts;
}

export function reportAsMarkdown(report: RunReport, options: MarkdownOptions = {}): string {
  const { maxCharacters = PULL_REQUEST_CHARACTERS } = options;
  const quote = Number.isFinite(maxCharacters)
    ? markdownQuoting(TEXT_CHARACTERS, OUTPUT_CHARACTERS)
    : markdownQuoting(maxCharacters, maxCharacters);
  const command = (flag: string): string => quote.line(adviceText(saidso('report', flag, '--run', report.run.id)));
  const tasks = worstFirst(report.tasks);
  const top = `## ${headline(report, quote)}\n\n${overview(report, quote)}\n`;
  const { source, drawn, attempts } = timelineOf(report);
  const timeline: Section = {
    heading: '### Timeline\n\n',
    entries: source ? [`\`\`\`mermaid\n${source}\n\`\`\`\n\n${LEGEND}\n`] : [],
    share: 0.12,
    describeRest: () => 'The timeline',
  };
  const notDone = tasks.filter((task) => !isDone(task));
  const sections = [
    needsSection(report, quote),
    detailsSection(report.land ? 'Not landed' : 'Not done', 0.35, notDone, report, quote),
    tableSection(tasks, report, quote),
    timeline,
    detailsSection('Done', 0, tasks.filter(isDone), report, quote),
  ];
  const counts = fit(sections, maxCharacters - top.length - LEFT_OUT_CHARACTERS);
  const countOf = (section: Section): number => counts.get(section) ?? 0;
  const body = sections.flatMap((section) =>
    countOf(section) > 0 ? section.heading + section.entries.slice(0, countOf(section)).join('') : [],
  );
  const omitted = sections.flatMap((section) =>
    countOf(section) < section.entries.length ? `- ${section.describeRest(countOf(section))}.\n` : [],
  );
  const notes = [
    omitted.length > 0 &&
      `To fit ${maxCharacters.toLocaleString('en')} characters, this report leaves out what follows. ${command('--full')} has it.\n\n${omitted.join('')}`,
    countOf(timeline) > 0 &&
      drawn < attempts &&
      `The timeline draws ${drawn} of ${attempts} attempts, of the tasks that come first in the table. ${command('--json')} has them all.\n`,
    [top, ...body].some((part) => /…`|text\n {2}…/.test(part)) &&
      `Texts are cut at "…". ${quote.line(`saidso show NAME --run ${report.run.id}`)} has a task's texts whole.\n`,
  ].filter(Boolean);
  return [top, ...body, ...(notes.length > 0 ? ['### Left out\n', ...notes] : [])].join('\n');
}
