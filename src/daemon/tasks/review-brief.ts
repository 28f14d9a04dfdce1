// Writes the part of a reviewer's brief that describes the work under review.

import { systemCode } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { Held } from '../../../protocol/proof.ts';
import { listSome } from '../../git/paths.ts';
import { existing } from '../../store/database.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { reviewText } from '../../text/reviews.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Context } from '../context.ts';
import { diffOnWorkerHost } from '../links/home/far-work.ts';
import type { OutboundLinks } from '../links/home/links.ts';
import { changesView } from '../views/proof.ts';
import { lastReviewOf, subjectOfReview } from '../views/reviews.ts';
import { reportView } from '../views/rows.ts';
import { quoted } from '../wording/reviews.ts';

/** The longest diff to put into an agent's context. The reviewer reads a longer diff with git. */
const PATCH_BYTES = 24 * 1024;
/** The limit for each quoted text, so that all of them fit in a brief. */
const QUOTE_BYTES = LIMITS.textBytes / 8;

type Range = Pick<Params<'relay_diff'>, 'commit' | 'since'>;

function section(heading: string, words: string): string {
  return `${heading}\n${salvageText(quoted(words), QUOTE_BYTES)}`;
}

/** The patch if it is short, and otherwise the list of its files. */
async function diffIn(ctx: Context, links: OutboundLinks, worker: WorkerRow, range: Range): Promise<string> {
  const read = (stat: boolean): Promise<string | undefined> =>
    diffOnWorkerHost(ctx, links, worker, { ...range, stat }).then(
      ({ patch }) => patch,
      (error) => (systemCode(error) === 'limit_exceeded' ? undefined : Promise.reject(error)),
    );
  const patch = await read(false);
  if (patch !== undefined && Buffer.byteLength(patch) <= PATCH_BYTES) return quoted(patch || '(nothing)');
  return `It is too long to show here, so read it with git. Its files:\n${quoted(salvageText((await read(true)) ?? '', PATCH_BYTES))}`;
}

export async function briefForReview(ctx: Context, links: OutboundLinks, reviewer: TaskRow): Promise<string> {
  const { tasks, dispatches, workers, snapshots, texts } = ctx.store;
  const [author, { worker: workerId, base, commit }] = [tasks.get(reviewer.reviewOf as string), subjectOfReview(ctx, reviewer)];
  const [worker, dispatch] = [workers.get(workerId), dispatches.get(JSON.parse(reviewer.origin).reviews)];
  const report = reportView(ctx, existing(dispatches.reports(dispatch.id)[0]));
  const { tests } = changesView(ctx, existing(snapshots.of(dispatch.id)));
  const [held, check] = [texts.readValue(dispatch.held) as Held | undefined, texts.read(dispatch.checkCommand)];
  const last = lastReviewOf(ctx, author);
  const since = last && changesView(ctx, existing(snapshots.of(last.attempt.id)), 'short');
  const sections = [
    section('Its task was:', texts.read(dispatches.task(dispatch.id))),
    dispatch.note !== null && section('The coordinator sent it back with this note:', texts.read(dispatch.note)),
    section(
      'Its report says:',
      `${report.summary || '(no summary)'}${report.data === undefined ? '' : `\nData: ${JSON.stringify(report.data)}`}`,
    ),
    check !== null && dispatch.settledBy === 'worker'
      ? section('It has passed this check, so you need not run that:', check)
      : 'No check has been run on it.',
    tests.length > 0 && `It edits or deletes these existing tests: ${listSome(tests)}`,
    held && `It needs a reason, because it changes ${listSome(held.paths) || 'nothing'}. Your approval accepts that reason.`,
    report.because !== undefined && section('It gives this reason:', report.because),
    last &&
      `Your last review ${last.review.verdict === 'approve' ? 'approved it, and the work has been done again since' : 'asked for changes'}:\n${salvageText(quoted(reviewText(last.review)), QUOTE_BYTES)}`,
    since &&
      `What has changed since then${since.base === base ? '' : ', in part because it has a new base'} (git diff ${since.commit} ${commit}):\n${await diffIn(ctx, links, worker, { commit, since: since.commit })}`,
    `The whole change (git diff ${base} ${commit}):\n${await diffIn(ctx, links, worker, { commit })}`,
    "Your directory is a checkout of that change, with no set-up. Files that would configure or instruct you, such as AGENTS.md, are as they were before it; the diff has any edits to them. Do not run the author's code.",
  ];
  return salvageText(sections.filter(Boolean).join('\n\n'));
}
