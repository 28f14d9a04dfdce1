// Errors about worktrees, and about merging their work.

import { type Advice, type Command, saidso, TEXT } from '../../../protocol/commands.ts';
import type { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Held } from '../../../protocol/proof.ts';
import { wordFor } from '../../../protocol/states.ts';
import { listSome } from '../../git/paths.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { aboutDispatch, aboutWorker, conflict, invalid, mergeByForce, notFound, overLimit, type Wording } from './commands.ts';

function notMerged(worker: WorkerRow, dispatch: DispatchRow, why: string, advice: Advice): SaidsoError {
  return conflict(`Dispatch ${dispatch.id} of ${worker.name} ${why}.`, advice, aboutDispatch(dispatch));
}

export const worktreeErrors = {
  none: (worker: WorkerRow) =>
    invalid(
      `Worker ${worker.name} has no worktree, so saidso has no record of what it changed.`,
      'Start workers with --worktree.',
      aboutWorker(worker),
    ),
  pruned: () => notFound("That worker's worktree has been pruned.", { words: ['git', 'for-each-ref', 'refs/saidso'] }),
  noCommit: (directory: string, revision: string) =>
    revision === 'HEAD'
      ? invalid(`${directory} has no commit yet, and a worktree begins at one.`, 'Make the first commit, then try again.')
      : invalid(`${directory} has no commit ${revision}.`, 'Give --base a branch, a tag or a commit.'),
  noOnto: (directory: string, revision: string) =>
    invalid(`${directory} has no commit ${revision}.`, 'Give --onto a branch, a tag or a commit.'),
  notRemade: (path: string, why: string) =>
    conflict(`The worktree ${path} cannot be made again: ${why}`, 'Fix that, or start a new worker.', { paths: [path] }),
  inTheWay: (path: string) =>
    conflict(`Something else is at ${path}, where the worktree was.`, 'Move it away, then try again.', { paths: [path] }),
  notUpdated: (path: string, why: string) =>
    conflict(`Its base has new code, which cannot be brought into ${path}: ${why}`, 'Fix that, then retry this task.', {
      paths: [path],
    }),
  nothingToPassOn: (task: string) =>
    conflict(
      `Task ${task} was settled with no snapshot, so its code cannot be passed on.`,
      ['Have it report again, then retry this task:', saidso('task retry', task, '--note', TEXT)],
      { task },
    ),
  outsideCheckout: (path: string) =>
    invalid(`${path} is in no git checkout.`, 'Give a path from the top of the repository.', { paths: [path] }),
  diffTooLong: (isStat: boolean | undefined, whole: Command) =>
    overLimit(`The diff is longer than ${LIMITS.patchBytes} bytes, so none of it is given.`, [
      `Name some paths${isStat ? '' : ', or add --stat'}. For all of it, run on the worker's host:`,
      whole,
    ]),
} satisfies Wording;

export const mergeErrors = {
  notSucceeded: (worker: WorkerRow, dispatch: DispatchRow) =>
    notMerged(worker, dispatch, `has ${dispatch.state}`, ['To take its work all the same:', mergeByForce(dispatch)]),
  notReported: (worker: WorkerRow, dispatch: DispatchRow) =>
    notMerged(worker, dispatch, `is ${wordFor(dispatch.state)}, and has no snapshot yet`, saidso('show', dispatch.id)),
  noSnapshot: (worker: WorkerRow, dispatch: DispatchRow, keptAt: string | undefined) =>
    notMerged(
      worker,
      dispatch,
      'has no snapshot',
      keptAt ? `What its worktree held is at ${keptAt}.` : ['To see what its worktree holds:', saidso('diff', dispatch.id)],
    ),
  otherRepository: ({ name }: WorkerRow, repository: string | undefined, checkout: string) =>
    invalid(
      `The work of ${name} is in ${repository}, and ${checkout} does not have it.`,
      'Run this in a checkout of that repository.',
      { repository },
    ),
  held: (worker: WorkerRow, dispatch: DispatchRow, { paths, byReview }: Held) =>
    conflict(
      `The work of ${worker.name} is held for approval, because ${byReview ? 'no review approved it' : `it changes ${listSome(paths) || 'nothing'}`}. Nothing was merged.`,
      ['Read its reason with show, and its diff. Then, to release it:', saidso('task approve', dispatch.id)],
      { ...aboutDispatch(dispatch), paths },
    ),
} satisfies Wording;
