// Why work has not landed: for the coordinator, and for the worker that is sent back.

import type { Command } from '../../../protocol/commands.ts';
import { saidso, TEXT } from '../../../protocol/commands.ts';
import { messageOf, SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { listSome } from '../../git/paths.ts';
import type { Setback } from '../../store/landings.ts';
import { oneLine } from '../../text/describe.ts';
import { findFirstFailure } from '../../text/failures.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Wording } from './commands.ts';
import { conflict, invalid, notFound } from './commands.ts';

interface Work {
  name: string;
  dispatchId: string;
}

export interface LandingSubject {
  work: Work;
  /** The work that had the setback. That is a dependency's work if this task is only waiting behind it. */
  cause: Work;
  branch: string;
}

type CheckSetback = Extract<Setback, { is: 'check' }>;

const QUOTED_BYTES = 300;

function describeFailure({ failure: { kind, line, exit, reason, freeFor }, isTipFailing }: CheckSetback, branch: string): string {
  const what = isHook({ kind }) ? `the ${line} hook` : `the check \`${oneLine(salvageText(line, QUOTED_BYTES))}\``;
  const how = `${exit ? ` (${exit.signal ?? `status ${exit.code}`})` : ''}.${reason ? ` ${reason}` : ''}`;
  if (isTipFailing && freeFor)
    return `this work is confined, and ${what} of ${freeFor} fails in a sandbox, also without this work${how}`;
  return isTipFailing
    ? `${branch} fails ${what} by itself, and still does with this work${how}`
    : `on top of ${branch} it fails ${what}${how}`;
}

/** Completes "It has not landed: …". */
function why({ cause, branch }: LandingSubject, setback: Setback): string {
  switch (setback.is) {
    case 'clash':
      return `it clashes with ${branch} in ${listSome(setback.paths)}.`;
    case 'check':
      return describeFailure(setback, branch);
    case 'edits':
      return `your uncommitted edits in ${setback.checkout} are in the way: ${listSome(setback.paths)}.`;
    case 'busy':
      return `a checkout of ${branch} is in the middle of ${setback.operation}.`;
    case 'error':
      return `the landing could not be attempted. ${setback.error.message}`;
    case 'follows':
      return `it comes after the work of ${cause.name}, which has not landed either: ${why({ work: cause, cause, branch }, setback.cause)}`;
    case 'withdrawn':
      return 'it was taken out of the queue, because its task was sent back or cancelled, or the run no longer lands there.';
  }
}

export function causeOf(setback: Setback): Exclude<Setback, { is: 'follows' }> {
  return setback.is === 'follows' ? causeOf(setback.cause) : setback;
}

function outputOf(setback: Setback): string {
  const cause = causeOf(setback);
  return cause.is === 'check' ? cause.failure.tail.trimEnd() : '';
}

/** The output from its first failure on, or else its end. */
function excerptOf(output: string): string {
  const [lines, size] = [output.split('\n'), LIMITS.shortTextCharacters];
  const first = findFirstFailure(lines);
  return (first < 0 ? output.slice(-size) : lines.slice(first).join('\n').slice(0, size)).toWellFormed();
}

export function describeSetback(subject: LandingSubject, setback: Setback): string {
  const [words, output] = [why(subject, setback), excerptOf(outputOf(setback))];
  const sentence = words.startsWith(`${subject.branch} fails`)
    ? `The branch ${words}`
    : words.replace(/^./, (first) => first.toUpperCase());
  return `${sentence}${output && `\n${output}`}`;
}

function sendBack({ cause: { dispatchId }, branch }: LandingSubject, { tip }: Setback & { tip: string }): Command {
  return saidso('retry', dispatchId, '--onto', branch === 'HEAD' ? tip : branch);
}

function isHook({ kind }: Pick<CheckSetback['failure'], 'kind'>): boolean {
  return kind === 'hook' || kind === 'message';
}

/** What a person can do about a setback, apart from merging again. */
export function adviceOnSetback(subject: LandingSubject, setback: Setback): (string | Command)[] {
  const cause = causeOf(setback);
  switch (cause.is) {
    case 'clash':
      return ['To send it back:', sendBack(subject, cause)];
    case 'check': {
      const { kind, exit } = cause.failure;
      const back = sendBack(subject, cause);
      if (kind === 'message') return ['To give it another subject:', { words: [...back.words, '--title', TEXT] }];
      if (!cause.isTipFailing) return ['To send it back:', back];
      if (cause.failure.freeFor)
        return ['To land it, send it back and run its checks outside the sandbox:', { words: [...back.words, '--no-confine'] }];
      if (exit?.code === 127 && isHook(cause.failure))
        return ['Hooks run in a clean checkout. Install what yours needs in the set-up, or name it in .worktreeinclude.'];
      return isHook(cause.failure)
        ? [`Fix ${subject.branch}.`]
        : [`Fix ${subject.branch}. Or, if the check needs this task's own files, send it back:`, back];
    }
    case 'edits':
      return ['Commit those edits, move them away or run git stash -u.'];
    case 'busy':
      return ['Finish that, or abort it. git status says how.'];
    case 'error':
      return [cause.error.next];
    case 'withdrawn':
      return [saidso('results')];
  }
}

/** `merged` lists the dependencies' work that did land. */
function errorOf(subject: LandingSubject, setback: Setback, merged: { name: string; commit: string | null }[] = []): SaidsoError {
  const [cause, output, advice] = [causeOf(setback), outputOf(setback), adviceOnSetback(subject, setback)];
  const before = merged.length > 0 ? ` The work before it has landed: ${listSome(merged.map(({ name }) => name))}.` : '';
  const message = `The work of ${subject.work.name} has not landed: ${why(subject, setback)}${before}${output && `\n${output}`}`;
  const about = { task: subject.cause.name, branch: subject.branch, ...(merged.length > 0 && { merged }) };
  if (cause.is === 'error') return SaidsoError.from(cause.error).reworded(message, about);
  if (cause.is !== 'check') return conflict(message, advice, 'paths' in cause ? { ...about, paths: cause.paths } : about);
  const { failure, isTipFailing } = cause;
  const skip = `To land it all the same, merge with ${isHook(cause.failure) ? '--no-verify' : '--no-check'}.`;
  return new SaidsoError('check_failed', message, [skip, ...advice], {
    ...about,
    check: failure.line,
    exit: failure.exit,
    isTipFailing,
  });
}

/** For the brief of a worker that is sent back. */
export function briefOnSetback({ branch }: LandingSubject, setback: Setback): string | undefined {
  if (setback.is !== 'clash' && setback.is !== 'check') return undefined;
  const since = setback.since.length > 0 ? `These tasks landed there after you began: ${listSome(setback.since)}.` : '';
  const what =
    setback.is === 'clash'
      ? `it clashed with ${branch} in ${listSome(setback.paths)}.`
      : `${describeFailure(setback, branch)}${setback.failure.tail.trim() && `\n${setback.failure.tail.trimEnd()}`}`;
  const next =
    setback.is === 'check' && setback.failure.kind === 'message'
      ? "The hook refused your commit's message. Report again with a subject that it accepts: --title TEXT"
      : "Make your work fit the branch, keep the other tasks' work as it is, and report again.";
  return [`Your last attempt could not land: ${what}`, since, next].filter(Boolean).join('\n');
}

export const landingErrors = {
  notLanded: errorOf,
  unexpected: (error: unknown) => new SaidsoError('git_failed', `${messageOf(error)}.`, 'Fix that.'),
  hiddenEdits: (paths: string[]) =>
    conflict(`Files of yours are in the way: ${listSome(paths)}.`, 'Move them away, or undo your edits.', { paths }),
  unborn: () => conflict('This branch has no commit to merge into. Nothing was changed.', 'git switch BRANCH'),
  branchGone: (branch: string) =>
    branch === 'HEAD'
      ? conflict('The checkout has since been put on a branch.', 'Merge again.')
      : conflict(`The branch ${branch} is gone.`, [`Make it again, for example with:`, { words: ['git', 'branch', branch] }], {
          branch,
        }),
  remoteBranch: (branch: string) =>
    invalid(
      `${branch} is a branch of a remote, and saidso never pushes.`,
      'Give land the name of a local branch, such as night.',
      { branch },
    ),
  notMade: (branch: string, why: string) =>
    invalid(`The branch ${branch} cannot be made: ${why}`, 'Give land another name.', { branch }),
  noEnvironment: () => notFound('The file that held its environment is gone.', "Merge it, or set the run's land option again."),
} satisfies Wording;
