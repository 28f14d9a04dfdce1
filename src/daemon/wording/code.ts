// Errors about code that crosses a link.

import { messageOf, SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { listSome } from '../../git/paths.ts';
import { mebibytes } from '../../text/bytes.ts';
import type { Wording } from './commands.ts';
import { conflict, invalid, linkFailure, overLimit } from './commands.ts';

const USE_A_CLONE = 'Clone the repository on that host, and give the task that folder as its cwd.';

export const codeErrors = {
  cut: () => linkFailure('The transfer was cut.', 'Try again.'),
  damaged: (host: string, error: unknown, tries: number) =>
    new SaidsoError(
      'git_failed',
      `${tries} transfers over the link ${host} have failed. ${messageOf(error)}`,
      'Check the link, and the repository at each end with git fsck. Then try again.',
    ),
  tooLarge: (bytes: number) =>
    overLimit(
      `The commits to be sent come to ${mebibytes(bytes)}, and a link carries ${mebibytes(LIMITS.bundleBytes)} at a time.`,
      `${USE_A_CLONE} Keep large files out of its change.`,
    ),
  noRoom: (bytes: number) =>
    new SaidsoError(
      'storage_failed',
      `The disk has no room for ${mebibytes(2 * bytes)}, which the commits need as they arrive.`,
      'Free some space.',
    ),
  shortage: (error: unknown) =>
    error instanceof SaidsoError && error.code === 'storage_failed'
      ? error
      : new SaidsoError('storage_failed', `The commits could not be stored: ${messageOf(error)}`, 'Free some space.'),
  cannotCrossLink: (directory: string, why: string, host: string) =>
    invalid(`${directory} ${why}, whose content cannot cross a link to ${host}.`, USE_A_CLONE),
  lfsCannotCrossLink: (paths: string[], host: string | null) =>
    conflict(
      `Its change keeps ${listSome(paths)} in Git LFS, whose content cannot cross the link from ${host}.`,
      'Run this task on the host that its work is to land on.',
      { paths },
    ),
  notACandidate: (host: string | null) =>
    conflict(`What ${host} gave as the work is not one commit on top of its base.`, 'Retry the task.'),
  noCandidate: (host: string | null) => conflict(`${host} gave no commit for the work.`, 'Retry the task.'),
  cannotLand: (task: string, host: string) =>
    invalid(
      `Task ${task} would work in a clone on ${host} that shares no commit with a checkout here, so its work could not land.`,
      'Give it from a checkout of that repository, or leave out its cwd.',
      { task },
    ),
  otherRepository: (task: string, before: string): SaidsoError =>
    invalid(
      `${task} works in a clone that shares no commit with a checkout here, so it cannot begin with the code of ${before}, which is on another host.`,
      'Give it from a checkout of that repository, leave out its cwd, or give one of the two no worktree.',
      { task },
    ),
} satisfies Wording;

export function describeUnrelated(host: string, cwd: string, directory: string): string {
  return `${host}:${cwd} shares no commit with ${directory}, so work there begins at that clone's own commit, and stays there.`;
}
