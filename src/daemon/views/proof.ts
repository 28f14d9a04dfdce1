// A dispatch's check, changes and hold, as callers see them.

import { adviceText, saidso } from '../../../protocol/commands.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Check } from '../../../protocol/objects.ts';
import type { Changes, CheckTerms, Held, Proof } from '../../../protocol/proof.ts';
import type { TaskOptions } from '../../../protocol/terms.ts';
import { optionsIn } from '../../../protocol/terms.ts';
import { listSome } from '../../git/paths.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { SnapshotRow } from '../../store/snapshots.ts';
import type { SubmissionRow } from '../../store/submissions.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { type Form, startOf } from '../../store/texts.ts';
import type { Context } from '../context.ts';
import { formatAdvice } from '../wording/commands.ts';
import { reviewWords } from '../wording/reviews.ts';
import { worktreeView } from './rows.ts';
import { isChecked } from './submissions.ts';

export function checkView({ store }: Context, { state, exit, tail, summary }: SubmissionRow, form: Form = 'whole'): Check {
  const output = store.texts.read(tail);
  return {
    state: state === 'open' ? 'running' : state === 'passed' ? state : 'failed',
    ...(state === 'ended' && { cutShort: true }),
    exit: JSON.parse(exit ?? 'null'),
    tail: form === 'short' ? output.slice(-LIMITS.shortTextCharacters).toWellFormed() : output,
    summary: store.texts.read(summary, form),
  };
}

export function changesView({ store: { texts } }: Context, snapshot: SnapshotRow, form: Form = 'whole'): Changes {
  return {
    ...JSON.parse(snapshot.totals),
    files: texts.readValue(snapshot.files, form) ?? [],
    unchanged: texts.readList(snapshot.unchanged, form),
    nested: texts.readList(snapshot.nested, form),
    ignored: texts.readList(snapshot.ignored, form),
    tests: texts.readList(snapshot.tests, form),
    ...(snapshot.later !== null && { later: texts.readList(snapshot.later, form) }),
  };
}

/** Null unless the dispatch's work still waits for a person's approval. */
export function heldView({ store }: Context, { id, held, taskId, isUnapproved }: DispatchRow, form: Form = 'whole'): Held | null {
  const task = isUnapproved ? store.tasks.get(taskId) : undefined;
  if (!task?.isHeld || task.dispatchId !== id) return null;
  const [own, byReview] = [store.texts.readValue(held) as Held | undefined, store.texts.read(task.reason)];
  const reason = byReview === null ? (own?.reason ?? '') : reviewWords.withOwnReason(byReview, own);
  return {
    reason: form === 'short' ? startOf(reason) : reason,
    paths: own?.paths ?? [],
    ...(byReview !== null && { byReview: true }),
  };
}

/** The text for a worker has no --home, because the coordinator's home may be on another host. */
export function describeLaterEdits(
  { store, home }: Context,
  { id, workerId }: DispatchRow,
  { isForWorker = false } = {},
): string | undefined {
  const later = store.snapshots.of(id)?.later;
  if (!later) return undefined;
  const retry = saidso('retry', id, '--note', 'Report your later edits');
  const fix = isForWorker ? adviceText(retry) : formatAdvice(home, retry);
  return `${store.workers.get(workerId).name} edited ${listSome(store.texts.readList(later))} after its report had succeeded. Those edits are not checked, and not included. To include them, the coordinator runs: ${fix}`;
}

export function checkTermsOf({ store }: Context, dispatch: DispatchRow, form: Form = 'whole'): CheckTerms | undefined {
  const { checkCommand, checkTimeoutMs, checkAttempts } = dispatch;
  if (checkCommand === null) return undefined;
  return {
    command: store.texts.read(checkCommand, form),
    timeoutMs: checkTimeoutMs as number,
    attempts: checkAttempts as number,
  };
}

export function proofView({ store }: Context, dispatch: DispatchRow, given: Changes | undefined): Proof {
  const { files: _files, ...changes } = given ?? {};
  return {
    checkRuns: store.submissions.of(dispatch.id).filter((submission) => isChecked(dispatch, submission)).length,
    branch: worktreeView(store.workers.get(dispatch.workerId))?.branch ?? null,
    changes: given ? (changes as Proof['changes']) : null,
  };
}

/** The options of an attempt's task, on top of those that its worker was launched with. */
export function workOptionsOf({ store: { launches, tasks } }: Context, { workerId, taskId }: DispatchRow): TaskOptions {
  return { ...optionsIn(launches.of(workerId) ?? {}, ['preparation']), ...tasks.optionsOf(tasks.get(taskId)) };
}

/** Warns of edits that a new base replaced, because git could not mark the clash, and that the worker has not made again. */
export function describeReplacedEdits(
  ctx: Context,
  { name, state, hasWorktree, workerId, dispatchId }: TaskRow,
): string | undefined {
  const yielded = hasWorktree && state === 'succeeded' ? ctx.store.worktrees.find(workerId as string)?.yielded : undefined;
  const snapshot = yielded ? ctx.store.snapshots.of(dispatchId as string) : undefined;
  if (!yielded || !snapshot) return undefined;
  const { commit, paths }: { commit: string; paths: string[] } = JSON.parse(yielded);
  const redone = new Set(changesView(ctx, snapshot).files.map(({ path }) => path));
  const dropped = paths.filter((path) => !redone.has(path));
  return dropped.length === 0
    ? undefined
    : `The earlier edits of ${name} to ${listSome(dropped)} were replaced by its new base, and it did not make them again. They are in commit ${commit.slice(0, 12)}.`;
}
