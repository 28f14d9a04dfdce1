// Describes the evidence for a report: its checks, its change and its review.

import type { Check, Dispatch, EarlierSuccess } from '../../../protocol/objects.ts';
import type { Changes, Held, Proof, Worktree } from '../../../protocol/proof.ts';
import type { Review } from '../../../protocol/reviews.ts';
import { describeSize, oneLine } from '../../text/describe.ts';
import { safeJson } from '../../text/escape.ts';
import { plural } from '../../text/plural.ts';
import { reviewText } from '../../text/reviews.ts';
import { command } from './commands.ts';
import { briefReason, describeLanding } from './landing.ts';
import { indent, lines, paint } from './style.ts';
import { clip } from './table.ts';

type Totals = NonNullable<Proof['changes']>;

export const NOT_RECHECKED = ', with no new check or snapshot';
const LISTED_FILES = 50;
const VERDICT_COLOURS = { running: 'cyan', passed: 'green', failed: 'red', 'cut short': 'yellow' } as const;

/**
 * What the change leaves out, and what the report got wrong. An event that an earlier release stored has no `ignored` or
 * `tests`.
 */
function caveatsOf({ unchanged, nested, ignored = [], tests = [], later = [] }: Totals): string[] {
  const some = (what: string, paths: string[]): string[] =>
    paths.length > 0 ? [`${paint('yellow', what)}: ${clip(oneLine(paths.join(', ')), 300)}`] : [];
  return [
    ...unchanged.map((file) => `${paint('yellow', 'only claimed, not changed')}: ${oneLine(file)}`),
    ...nested.map((folder) => `${paint('yellow', 'left out, as another repository')}: ${oneLine(folder)}`),
    ...some('left out, as ignored', ignored),
    ...some('left out, as edited after the report', later),
    ...some('existing tests changed', tests),
  ];
}

export function heldLines({ reason, paths, byReview }: Held): string {
  const changed = clip(oneLine(paths.join(', ')), 300) || 'nothing';
  return lines(byReview ? 'no review approved it:' : `it changes ${changed}, and gives this reason:`, indent(reason));
}

export function describeEarlierSuccess({ dispatch, attempt, summary, landing }: EarlierSuccess): string {
  if (landing?.state === 'failed')
    return `attempt ${attempt} (${dispatch}) had succeeded, but did not land: ${briefReason(landing)}`;
  const landed = landing?.state === 'landed' ? ` and ${describeLanding(landing)}` : '';
  return `attempt ${attempt} (${dispatch}) had succeeded${landed}${summary.trim() && `: ${oneLine(summary)}`}`;
}

export function describeVerdict({ verdict }: Review): string {
  return verdict === 'approve' ? 'approved in review' : 'its review asked for changes';
}

function removedWorktreeLines({ keptAt = '', ignoredAt, ignoredLost }: Worktree): string {
  return lines(
    `worktree removed, and kept at ${oneLine(keptAt)}`,
    ignoredAt && `its ignored files are in ${oneLine(ignoredAt)}, until prune`,
    ignoredLost && `${paint('yellow', 'ignored, and too large to save')}: ${oneLine(ignoredLost.join(', '))}`,
  );
}

/** These lines are not indented, so that no summary can pass for them. */
export function proofLines({ checkRuns, branch, changes, needsReview }: Proof, verdict: 'passed' | 'failed' | undefined): string {
  return lines(
    verdict && checkRuns > 0 && `check: ${verdict}${checkRuns > 1 ? ` at attempt ${checkRuns}` : ''}`,
    branch && `git: ${changes ? describeSize(changes) : 'no snapshot'}, branch ${oneLine(branch)}`,
    ...(changes ? caveatsOf(changes) : []),
    needsReview && 'review: it counts once its reviewer approves',
  );
}

export function dataLine(data: unknown): string | false {
  return data !== undefined && `  data: ${safeJson(data)}`;
}

function verdictOf({ state, cutShort }: Check): keyof typeof VERDICT_COLOURS {
  return cutShort ? 'cut short' : state;
}

function checkLines(check: Check, at: number): string {
  const { state, exit, tail, summary } = check;
  const verdict = verdictOf(check);
  return lines(
    `check ${at + 1} ${paint(VERDICT_COLOURS[verdict], verdict)}${exit?.code ? ` with status ${exit.code}` : ''}${summary && `, for the report: ${clip(oneLine(summary), 80)}`}`,
    state === 'failed' && indent(tail),
  );
}

function changeLines(changes: Changes, { id }: Dispatch, branch: string | undefined): string {
  const listed = changes.files.slice(0, LISTED_FILES);
  const rest = changes.fileCount - listed.length;
  return lines(
    `git: ${describeSize(changes)}, commit ${changes.commit.slice(0, 12)}${branch ? `, branch ${oneLine(branch)}` : ''}`,
    ...listed.map(({ path, added, removed }) => `  ${added === null ? 'binary' : `+${added} -${removed}`} ${oneLine(path)}`),
    rest > 0 && `and ${rest} more: ${command('diff', id, '--stat')}`,
    ...caveatsOf(changes),
  );
}

export function proofSection(dispatch: Dispatch, worktree: Worktree | null | undefined): string {
  const { check, checks, schema, changes, inReview, review, held, landing } = dispatch;
  return lines(
    schema !== undefined && `schema:\n  ${safeJson(schema)}`,
    check && `check, with ${plural(check.attempts, 'attempt')}:\n${indent(check.command)}`,
    ...checks.map(checkLines),
    changes && changeLines(changes, dispatch, worktree?.branch),
    inReview && 'in review',
    review && lines(`${describeVerdict(review)}:`, indent(reviewText(review))),
    held && `${paint('yellow', 'held')}: ${heldLines(held)}`,
    landing && `${describeLanding(landing)}${landing.reason ? `:\n${indent(landing.reason)}` : ''}`,
    landing?.next && `next: ${oneLine(landing.next)}`,
    worktree &&
      (worktree.keptAt
        ? removedWorktreeLines(worktree)
        : `worktree ${oneLine(worktree.path)}${changes ? '' : `, branch ${oneLine(worktree.branch)}`}`),
  );
}

/** The lines under a worker's row in `status`. Empty for a dispatch that has no check and no worktree. */
export function proofSummary(
  { check, checks, changes, inReview, review, landing, earlierSuccess }: Dispatch,
  worktree: Worktree | null | undefined,
): string[] {
  const latest = checks.at(-1);
  const parts = [
    latest &&
      `check ${verdictOf(latest)}${!latest.cutShort && (latest.state === 'failed' || checks.length > 1) ? ` (${checks.length}${check ? ` of ${check.attempts}` : ''})` : ''}`,
    inReview && 'in review',
    review && describeVerdict(review),
    landing && describeLanding(landing),
    changes && describeSize(changes),
    worktree && oneLine(worktree.branch),
  ];
  const claimed = changes?.unchanged.length ? `only claimed, not changed: ${oneLine(changes.unchanged.join(', '))}` : '';
  const earlier = earlierSuccess ? describeEarlierSuccess(earlierSuccess) : '';
  return [parts.filter(Boolean).join(', '), claimed, landing?.blocked ? '' : oneLine(landing?.reason ?? ''), earlier].filter(
    Boolean,
  );
}
