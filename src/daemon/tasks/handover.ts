// Writes a brief's handover: why the last attempt was sent back, the answer at the gate, and the dependencies' results.

import { LIMITS } from '../../../protocol/limits.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { sizeOf } from '../../store/texts.ts';
import { reviewText } from '../../text/reviews.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Context } from '../context.ts';
import { homeFlag } from '../views/brief.ts';
import { landingRowOf, subjectOfLanding } from '../views/landings.ts';
import { lastReviewOf } from '../views/reviews.ts';
import { worktreeView } from '../views/rows.ts';
import { briefOnSetback } from '../wording/landing.ts';
import { quoted } from '../wording/reviews.ts';
import type { Beginning } from '../worktrees/combining.ts';

/** Space reserved for a result's heading, and for the command that shows the rest of it. */
const FRAME_BYTES = 400;

function resultOf({ store, home }: Context, { name, dispatchId, workerId }: TaskRow, room: number): string {
  const { texts } = store;
  const reports = store.dispatches.reports(dispatchId as string);
  const pieces = reports.flatMap(({ summary, data }, at) => [
    { label: at === 0 ? '' : 'It added later, unchecked:\n', stored: summary },
    ...(data === null ? [] : [{ label: 'Its data: ', stored: data }]),
  ]);
  const branch = worktreeView(store.workers.get(workerId as string))?.branch;
  const heading = `This task comes after task ${name}${branch ? ', which had a worktree' : ''}. That task reported:`;
  const text = pieces
    .map(
      ({ label, stored }) =>
        label + texts.read(stored, sizeOf(stored) > room && room < FRAME_BYTES ? 'short' : 'whole').trimEnd(),
    )
    .filter(Boolean)
    .join('\n');
  if (Buffer.byteLength(text) <= room) return `${heading}\n${text || '(no summary)'}`;
  return `${heading}\n${salvageText(text, Math.max(room, 100))}\nFor all of it: saidso show ${dispatchId}${homeFlag(home)}`;
}

/** Short results are included whole, and the long ones share the remaining space. */
function resultsOf(ctx: Context, before: TaskRow[], maxBytes: number): string[] {
  const sizeIn = ({ dispatchId }: TaskRow): number =>
    ctx.store.dispatches
      .reports(dispatchId as string)
      .reduce((sum, { summary, data }) => sum + sizeOf(summary) + sizeOf(data), 0);
  const bySize = before.map((task) => ({ task, size: sizeIn(task) })).sort((a, b) => a.size - b.size);
  const results = new Map<TaskRow, string>();
  let left = maxBytes;
  for (const [at, { task }] of bySize.entries()) {
    const result = resultOf(ctx, task, Math.max(FRAME_BYTES / 2, Math.floor(left / (bySize.length - at)) - FRAME_BYTES));
    left -= Buffer.byteLength(result) + 2;
    results.set(task, result);
  }
  return before.map((task) => results.get(task) as string);
}

export function handoverFor(ctx: Context, task: TaskRow, beginning: Beginning | undefined): string | undefined {
  const { texts, tasks } = ctx.store;
  const approval = texts.read(task.approval)?.trimEnd();
  const { markers, undone } = beginning ?? {};
  const landing = landingRowOf(ctx, task);
  const earlier = ctx.store.dispatches.find(task.dispatchId ?? '');
  const { review } = lastReviewOf(ctx, task) ?? {};
  const own = [
    review?.verdict === 'changes' &&
      `A reviewer has read your work, and asks for changes. Make them, or say in your report why one is wrong:\n${salvageText(quoted(reviewText(review)), LIMITS.textBytes / 2)}`,
    earlier?.limitMet && `Your last attempt was stopped, and its files are as it left them. ${texts.read(earlier.reason)}`,
    landing?.state === 'failed' && landing.setback && briefOnSetback(subjectOfLanding(ctx, landing), landing.setback),
    beginning?.isMoved && `Your earlier work is now on top of commit ${beginning.base.slice(0, 12)}, so read the files again.`,
    markers?.files &&
      `The code that you begin with clashed, and git left conflict markers in: ${markers.files}\nResolve them. A report of success does not count while any is left.`,
    undone &&
      `Your base has changed since your last attempt. git could not mark the clash in these files, so the base's versions have replaced yours: ${undone.files}\nYours is in commit ${undone.commit}.`,
    task.gate !== null &&
      `Before this task began, the coordinator was asked: ${texts.read(task.gate).trimEnd()}\nThey approved${approval ? `, and said: ${approval}` : '.'}`,
  ].filter(Boolean);
  const room = LIMITS.textBytes - Buffer.byteLength(own.join('\n\n')) - FRAME_BYTES;
  return salvageText([...own, ...resultsOf(ctx, tasks.before(task.id), room)].join('\n\n')) || undefined;
}
