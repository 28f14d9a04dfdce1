// Reasons, other than a failed check, why a report of success does not count. Each says what the worker can do next.

import { messageOf } from '../../../protocol/errors.ts';
import { listSome } from '../../git/paths.ts';
import { startOf } from '../../store/texts.ts';
import { findFirstFailure } from '../../text/failures.ts';
import { salvageText } from '../../text/salvage.ts';

interface ReportFailure {
  reason: string;
  next: string;
  paths: string[];
}

type Place = { path: string; base: string };

const AGAIN = 'and report again.';
const QUOTED_BYTES = 700;

function undo(base: string): string {
  return `Put those files back as they are in commit ${base.slice(0, 12)}, ${AGAIN}`;
}

function orGiveReason(what: string): string {
  return `Or, if the task ${what}, report again with --because TEXT: the work then waits for a person's approval.`;
}

function failure(paths: string[], reason: string, next: string): ReportFailure {
  return { reason, next, paths };
}

export const objections = {
  rebasing: (paths: string[]) =>
    failure(
      paths,
      'Your worktree is in the middle of a rebase, so some of your work may be missing.',
      `Finish it with git rebase --continue, or give it up with git rebase --abort, ${AGAIN}`,
    ),
  unmerged: (paths: string[]) =>
    failure(paths, `These files are unmerged: ${listSome(paths)}.`, `Resolve them, stage them with git add, ${AGAIN}`),
  clashing: (paths: string[], { base }: Place) =>
    failure(
      paths,
      `You have moved off the commit that your work must go on top of, and your edits clash with it in ${listSome(paths)}.`,
      `Commit your work, run git switch --detach ${base}, bring your own commits over with git cherry-pick, resolve the clash, ${AGAIN}`,
    ),
  repository: (paths: string[]) =>
    failure(
      paths,
      `These folders are git repositories of their own, so their files cannot be part of your change: ${listSome(paths)}.`,
      `If they are part of your work, delete the .git in each, and run git rm --cached on any that you have staged. If not, delete them or have git ignore them. Then report again.`,
    ),
  submodule: (paths: string[]) =>
    failure(
      paths,
      `These submodules are at a commit that only your worktree has, so nobody else could check it out: ${listSome(paths)}.`,
      `Push that commit if your task allows it, or move the submodule back to a commit that its remote has, ${AGAIN}`,
    ),
  elsewhere: (paths: string[], { path }: Place) =>
    failure(
      paths,
      `Your report names files that were edited in the user's own checkout, and not in your worktree: ${listSome(paths)}.`,
      `Make those edits in ${path}, take only your own edits out of the user's files, ${AGAIN} If the edits are not yours, leave those files out of --file.`,
    ),
  markersLeft: (paths: string[]) => failure(paths, `Conflict markers are left in ${listSome(paths)}.`, `Resolve them, ${AGAIN}`),
  markersAdded: (paths: string[]) =>
    failure(
      paths,
      `Your change adds conflict markers to ${listSome(paths)}.`,
      `Resolve them, ${AGAIN} If a file is meant to hold such lines, give it conflict-marker-size=32 in .gitattributes.`,
    ),
  forbidden(paths: string[], { protect, only }: Record<'protect' | 'only', string[]>, base: string): ReportFailure {
    const rules = [protect.length > 0 && `protected: ${protect.join(' ')}`, only.length > 0 && `only: ${only.join(' ')}`];
    return failure(
      paths,
      `This task may not change ${listSome(paths)} (${salvageText(rules.filter(Boolean).join('; '), QUOTED_BYTES)}).`,
      `${undo(base)} Delete any that are new. This rule holds whatever reason you give.`,
    );
  },
  empty: (ignored: string[]) =>
    failure(
      [],
      `You have changed no file${ignored.length > 0 ? `, except ignored ones: ${listSome(ignored)}` : ''}.`,
      `Do the work in your worktree, ${AGAIN} ${orGiveReason('needs no change')}`,
    ),
  testsChanged(deleted: string[], definition: string[], base: string): ReportFailure {
    const parts = [
      deleted.length > 0 && `deletes tests: ${listSome(deleted)}`,
      definition.length > 0 && `alters what the check runs: ${listSome(definition)}`,
    ];
    return failure(
      [...new Set([...deleted, ...definition])],
      `Your change ${parts.filter(Boolean).join('. It also ')}.`,
      `${undo(base)} ${orGiveReason('calls for this')}`,
    );
  },
  testsEdited: (paths: string[], base: string) =>
    failure(
      paths,
      `The check passes only with your edits to ${listSome(paths)}. Above, it ran with those tests as they were given.`,
      `Make the code pass those tests as they are in commit ${base.slice(0, 12)}, ${AGAIN} ${orGiveReason('calls for those edits')}`,
    ),
  tampered: (paths: string[]) =>
    failure(
      paths,
      `In the clean checkout, the set-up altered tests or what the check runs: ${listSome(paths)}.`,
      `Make the set-up leave those files as your change has them, ${AGAIN}`,
    ),
  otherBranchLeftOut: (base: string): string =>
    `You have merged or moved to another branch, and its files are left out of your change. If the task needs them, commit your work and run: git switch --detach ${base.slice(0, 12)} && git merge --squash HEAD@{1}`,
  unreadable: (error: unknown) => failure([], `It could not be checked. ${messageOf(error)}`, `Fix that, ${AGAIN}`),
  setupFailed: (line: string, why: string | null): string =>
    `The set-up failed in the clean checkout, so the check never ran. ${why ? `${why} ` : ''}The set-up is: ${salvageText(line, QUOTED_BYTES)}`,
};

const CONFINED = '[saidso: It ran in a sandbox';

/** Added as the last line of every confined failure, because a command that is denied access can fail in any way. */
export function confinementNote(hasNetwork: boolean): string {
  return `${CONFINED}, with no credentials${hasNetwork ? '' : ', no network'} and no writing outside its checkout. If it needs more, the task must be given --no-confine.]`;
}

/** The first failure in a check's output, or else its last line, with the note on its sandbox if it has one. */
export function describeFailedCheck(tail: string): string {
  const lines = tail.split('\n');
  const note = lines.at(-1)?.startsWith(CONFINED) ? lines.pop() : undefined;
  // A last line added by saidso gives a cause that the output does not show, such as a timeout.
  const cause = startOf(lines.at(lines.at(-1)?.startsWith('[saidso: ') ? -1 : findFirstFailure(lines))?.trim() ?? '');
  return `Its check failed${cause === '' ? '.' : `: ${cause}`}${note ? ` ${note}` : ''}`;
}
