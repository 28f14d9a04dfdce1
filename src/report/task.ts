// One task of a run's report, in words.

import type { ReportedTask, RunReport, TaskOutcome } from '../../protocol/methods/run-report.ts';
import type { Review } from '../../protocol/reviews.ts';
import type { Spending } from '../../protocol/usage.ts';
import { describeSize } from '../text/describe.ts';
import { describeDuration } from '../text/duration.ts';
import { plural } from '../text/plural.ts';
import { verdictWord } from '../text/reviews.ts';
import { describeUsage } from '../text/usage.ts';
import type { Quoting } from './quoting.ts';

/** Worst first, which is the order of the report. */
export const OUTCOME_WORDS: Record<TaskOutcome, string> = {
  failed: 'failed',
  not_landed: 'not landed',
  held: 'held',
  cancelled: 'cancelled',
  blocked: 'blocked',
  unfinished: 'unfinished',
  landing: 'landing',
  succeeded: 'succeeded',
  landed: 'landed',
};
export const OUTCOMES_WORST_FIRST = Object.keys(OUTCOME_WORDS) as TaskOutcome[];

const LISTED_PATHS = 10;
const LISTED_COMMENTS = 10;
const LISTED_REVIEWS = 5;

export function isDone({ outcome }: Pick<ReportedTask, 'outcome'>): boolean {
  return outcome === 'landed' || outcome === 'succeeded';
}

/** Among tasks of one outcome, those that edited tests come first. */
export function worstFirst(tasks: ReportedTask[]): ReportedTask[] {
  const rank = ({ outcome, changes }: ReportedTask): number =>
    2 * OUTCOMES_WORST_FIRST.indexOf(outcome) + Number(!changes?.tests.length);
  return tasks.toSorted((a, b) => rank(a) - rank(b));
}

export function outcomeWord({ outcome, state }: ReportedTask): string {
  return outcome === 'unfinished' ? state : OUTCOME_WORDS[outcome];
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 12);
}

/** From the first attempt's start to the last one's end, or to the time of the report. */
export function elapsedMs({ startedAt, endedAt }: Pick<Spending, 'startedAt' | 'endedAt'>, at: string): number {
  return startedAt === null ? 0 : Math.max(0, Date.parse(endedAt ?? at) - Date.parse(startedAt));
}

export function quoteSome(words: string[], most: number, quote: Quoting): string {
  const rest = words.length - most;
  return words.slice(0, most).map(quote.line).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** Why a task is not done. The result may hold untrusted text, so it must be quoted. */
export function whyNotDone({ outcome, reason, held, landing }: ReportedTask, { land }: RunReport): string | null {
  if (held) return held.reason;
  if (outcome === 'landing') return landing?.reason ?? `It is on its way to ${landing?.branch ?? land?.branch}.`;
  if (outcome === 'not_landed') return landing?.reason ?? `Its work has not been queued for ${land?.branch ?? landing?.branch}.`;
  return reason ?? landing?.reason ?? null;
}

export function describeCheckState({ state, runs }: NonNullable<ReportedTask['check']>): string {
  if (state === 'not_run') return 'not run';
  return runs < 2 ? state : state === 'failed' ? `failed ${runs} times` : `${state} at run ${runs}`;
}

function checkItem(check: NonNullable<ReportedTask['check']>, quote: Quoting): string {
  const { command, exit, output } = check;
  const how = exit?.signal ? `, on ${quote.line(exit.signal)}` : exit?.code ? `, with status ${exit.code}` : '';
  return `Check ${quote.line(command)}: ${describeCheckState(check)}${how}${output?.trim() ? `\n${quote.output(output)}` : ''}`;
}

function reviewItems(reviews: Review[], quote: Quoting): string[] {
  const items = reviews.map((review, at) => {
    const { summary, comments } = review;
    const listed = comments
      .slice(0, LISTED_COMMENTS)
      .map(({ path, line, text }) => `${quote.line(line ? `${path}:${line}` : path)}: ${quote.line(text)}`);
    const rest = comments.length - listed.length;
    const heading = `Review ${at + 1}, ${verdictWord(review)}${summary.trim() && `: ${quote.line(summary)}`}`;
    return [heading, ...listed, ...(rest > 0 ? [`and ${plural(rest, 'more comment')}`] : [])].join('\n  - ');
  });
  const earlier = items.length - LISTED_REVIEWS;
  return earlier > 0 ? [`${plural(earlier, 'earlier review')} left out`, ...items.slice(earlier)] : items;
}

function describeSpending(work: Spending & Pick<ReportedTask, 'attempts'>, at: string): string {
  const time = `${plural(work.attempts.length, 'attempt')} in ${describeDuration(elapsedMs(work, at))}`;
  return work.usage ? `${time}, ${describeUsage(work.usage)}` : time;
}

/** A task's details as list items. Empty if it has none. */
export function taskDetails(task: ReportedTask, report: RunReport, quote: Quoting): string {
  const { summary, because, held, check, changes, reviews, reviewer, host, earlierSuccess: earlier } = task;
  const why = isDone(task) ? null : whyNotDone(task, report);
  const tests = changes?.tests ?? [];
  const heldPaths = held?.paths.filter((path) => !tests.includes(path)) ?? [];
  const items = [
    why?.trim() && `Why: ${quote.line(why)}`,
    summary?.trim() && !why?.includes(summary.trim()) && `Report: ${quote.line(summary)}`,
    earlier &&
      `Attempt ${earlier.attempt} had succeeded${earlier.landing?.state === 'landed' ? ' and landed' : ''}: ${quote.line(earlier.summary)}`,
    check && checkItem(check, quote),
    tests.length > 0 && `Existing tests edited: ${quoteSome(tests, LISTED_PATHS, quote)}`,
    heldPaths.length > 0 && `Held for: ${quoteSome(heldPaths, LISTED_PATHS, quote)}`,
    because && because !== why && `The worker's reason: ${quote.line(because)}`,
    ...reviewItems(reviews, quote),
    reviewer && task.verdict === null && 'Its newest attempt has no verdict from a reviewer',
    reviewer && `Reviewer ${quote.line(reviewer.name)}: ${describeSpending(reviewer, report.at)}`,
    host && `Host: ${quote.line(host)}`,
  ];
  return items.flatMap((item) => (item ? `- ${item}` : [])).join('\n');
}

/** `taskDetails`, followed by the facts that the Markdown has in its table. */
export function plainDetails(task: ReportedTask, report: RunReport, quote: Quoting): string {
  const { landing, changes, attempts } = task;
  const commit = landing?.commit ? `as ${shortCommit(landing.commit)}` : 'with no commit';
  return [
    taskDetails(task, report, quote),
    changes && `- Change: ${describeSize(changes)}, candidate ${shortCommit(changes.commit)}`,
    landing?.state === 'landed' && `- Landed on ${quote.line(landing.branch)} ${commit}`,
    attempts.length > 0 && `- ${describeSpending(task, report.at)}`,
  ]
    .filter(Boolean)
    .join('\n');
}
