// The first lines of a run's report, and what needs a person.

import { adviceText, type Command, saidso } from '../../protocol/commands.ts';
import type { ReportedTask, RunReport } from '../../protocol/methods/run-report.ts';
import type { Need } from '../../protocol/needs.ts';
import { elapsedOn } from '../rules/spending.ts';
import { describeDuration } from '../text/duration.ts';
import { startOf } from '../text/excerpt.ts';
import { describeNeed, mainRemedy, remedyCommand } from '../text/needs.ts';
import { plural } from '../text/plural.ts';
import { describeUsage } from '../text/usage.ts';
import { type Quoting, visibleLine } from './quoting.ts';
import { isDone, OUTCOME_WORDS, OUTCOMES_WORST_FIRST, outcomeWord, quoteSome, whyNotDone, worstFirst } from './task.ts';

const MAX_NAMES = 8;
const MAX_EXPLAINED = 5;
const REASON_CHARACTERS = 160;

function namesOf(tasks: ReportedTask[], quote: Quoting): string {
  return quoteSome(
    tasks.map(({ name }) => name),
    MAX_NAMES,
    quote,
  );
}

export function workedMs({ totals: { workedMs, workingSince }, at }: RunReport): number {
  return elapsedOn({ workedMs, workingSince: workingSince === null ? null : Date.parse(workingSince) }, Date.parse(at));
}

export function headline({ run, tasks, counts, remaining }: RunReport, quote: Quoting): string {
  const parts = OUTCOMES_WORST_FIRST.toReversed().flatMap((outcome) =>
    counts[outcome] ? `${counts[outcome]} ${OUTCOME_WORDS[outcome]}` : [],
  );
  const outcomes = tasks.length === 0 ? 'no tasks' : `${plural(tasks.length, 'task')}, ${parts.join(', ')}`;
  return `Run ${quote.line(run.name)}${remaining > 0 ? ', still at work' : ''}: ${outcomes}`;
}

function landedItem({ tasks, land }: RunReport, quote: Quoting): string | false {
  const landed = tasks.filter(({ outcome }) => outcome === 'landed');
  if (landed.length === 0) return land !== null && `Landed on ${quote.line(land.branch)}: nothing.`;
  const branches = [...new Set(landed.flatMap(({ landing }) => landing?.branch ?? []))];
  const batches = land?.inBatches
    ? ` ${land.inBatches} of them landed inside a batch, of which only the last commit was checked.`
    : '';
  return `Landed on ${quoteSome(branches, MAX_NAMES, quote)}: ${namesOf(landed, quote)}.${batches}`;
}

function notDoneItem(report: RunReport, quote: Quoting): string | false {
  const tasks = worstFirst(report.tasks).filter((task) => !isDone(task));
  const explained = tasks.slice(0, MAX_EXPLAINED).map((task) => {
    const why = startOf(visibleLine(whyNotDone(task, report) ?? ''), REASON_CHARACTERS);
    return `${quote.line(task.name)} ${outcomeWord(task)}${why && `: ${quote.line(why)}`}`;
  });
  const rest = tasks.length > MAX_EXPLAINED ? [`and ${tasks.length - MAX_EXPLAINED} more`] : [];
  return tasks.length > 0 && [report.land ? 'Not landed:' : 'Not done:', ...explained, ...rest].join('\n  - ');
}

/** Work that waits for a merge has not failed, but it still needs a person. */
function awaitsMerge({ toMerge, land }: RunReport): boolean {
  return toMerge.length > 0 && land === null;
}

function needsItem(report: RunReport, quote: Quoting): string {
  const names = [...new Set(report.needs.flatMap(({ name }) => name ?? []))];
  const parts = [
    report.needs.some(({ name }) => name === undefined) && 'the run itself',
    quoteSome(names, MAX_NAMES, quote),
    awaitsMerge(report) && 'a merge',
  ];
  return `Needs a person: ${parts.filter(Boolean).join('; ') || 'nothing'}.`;
}

/** A list that says what landed, what did not and why, and what needs a person. */
export function overview(report: RunReport, quote: Quoting): string {
  const { tasks, totals, warning } = report;
  const succeeded = tasks.filter(({ outcome }) => outcome === 'succeeded');
  const testEditors = tasks.filter(({ changes }) => changes?.tests.length);
  const items = [
    landedItem(report, quote),
    succeeded.length > 0 && `Succeeded: ${namesOf(succeeded, quote)}.`,
    notDoneItem(report, quote),
    needsItem(report, quote),
    testEditors.length > 0 && `Edited existing tests: ${namesOf(testEditors, quote)}.`,
    warning && `Warning: ${quote.line(warning)}`,
    tasks.length > 0 && `Spent: ${describeDuration(workedMs(report))}${totals.usage ? `, ${describeUsage(totals.usage)}` : ''}.`,
  ];
  return items.flatMap((item) => (item ? `- ${item}` : [])).join('\n');
}

function needWords(need: Need, quote: Quoting): string {
  const { type, text = '', options, caller, exit } = need;
  const quoted = (word: string | null): string | null => word && quote.line(word);
  // `describeNeed` quotes only `text`, but these members also hold untrusted text.
  const shown = {
    ...need,
    text: type === 'link_down' || type === 'more_tasks' ? quote.line(text) : text,
    options: options && (options.length > MAX_NAMES ? [...options.slice(0, MAX_NAMES), '…'] : options).map(quote.line),
    caller: caller && { ...caller, worker: quoted(caller.worker), host: quoted(caller.host) },
    exit: exit && { ...exit, signal: quoted(exit.signal) },
  };
  return describeNeed(shown, quote.line);
}

/** One list item for each need, with a command that deals with the need. */
export function needItems(report: RunReport, quote: Quoting): string[] {
  const spell = (command: Command): string => quote.line(adviceText(command));
  const landingFixes = new Map(report.tasks.map(({ attempts, landing }) => [attempts.at(-1)?.dispatch, landing?.next]));
  const items = report.needs.map((need) => {
    const remedy = mainRemedy(need) ?? need.remedies[0];
    const fix = need.type === 'landing_blocked' ? landingFixes.get(need.dispatch) : undefined;
    const next = fix ? quote.line(fix) : remedy && spell(remedyCommand(need, remedy, false));
    const subject = need.name === undefined ? 'The run' : quote.line(need.name);
    return `- ${subject} ${needWords(need, quote)}${next ? `\n  - Next: ${next}` : ''}`;
  });
  if (!awaitsMerge(report)) return items;
  const merge = spell(saidso('merge', '--all', '--run', report.run.id));
  return [...items, `- Work that has succeeded is not merged yet\n  - Next: ${merge}`];
}
