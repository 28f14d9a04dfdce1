import { quote } from '../../../protocol/commands.ts';
import type { Dispatch } from '../../../protocol/objects.ts';
import type { Worktree } from '../../../protocol/proof.ts';
import type { TaskOptions } from '../../../protocol/terms.ts';
import { type Home, homeFlagValue } from '../../home/paths.ts';
import { admitsCalls } from '../../rules/states.ts';
import { existing } from '../../store/database.ts';
import { plural } from '../../text/plural.ts';
import type { Context } from '../context.ts';
import { describeLimits } from '../wording/limits.ts';
import { isConfined } from './confinement.ts';
import { worktreeView } from './rows.ts';
import { timeLeftIn } from './spending.ts';

/** Agents run commands with a trimmed environment, so any home except the default is passed as a flag. */
export function homeFlag(home: Home): string {
  return homeFlagValue(home, {}) ? ` --home ${quote(home.directory)}` : '';
}

interface BriefExtras {
  unread?: number;
  /** Shortens each long section of the brief, where space is limited. */
  shorten?(text: string): string;
  /** Replaces the text from `questionsOf`, where space is limited. */
  questions?: string;
}

/** What a task with a worktree may change. */
function rulesOf(
  { check, schema }: Dispatch,
  { protect = [], only = [], tests = [], allowTestEdits, allowEmpty, review }: TaskOptions,
): string {
  const reasons = [
    !allowTestEdits && `deleting a test file${tests.length > 0 ? ` (${tests.join(' ')})` : ''}`,
    !allowTestEdits && "changing the check's scripts or a test runner's configuration",
    !allowTestEdits && 'editing existing tests, if the check would fail without those edits',
    !allowEmpty && schema === undefined && 'changing nothing',
  ].filter(Boolean);
  const rules = [
    protect.length > 0 && `Change no path that matches: ${protect.join(' ')}`,
    only.length > 0 && `Change only paths that match: ${only.join(' ')}`,
    check &&
      reasons.length > 0 &&
      `You may add tests. These need a reason, given with --because TEXT, and then ${review ? "a reviewer's" : "a person's"} approval: ${reasons.join('; ')}.`,
    check && 'If the check cannot pass honestly, --outcome failed is a good answer.',
    review && 'A reviewer reads your change and your report, and may send the work back.',
  ];
  return rules.filter(Boolean).join('\n');
}

function termsOf(
  dispatch: Dispatch,
  worktree: Worktree | null,
  options: TaskOptions,
  shorten: (text: string) => string,
): (string | false)[] {
  const { note, handover, check, checks, schema } = dispatch;
  const latest = checks.at(-1);
  return [
    note !== undefined && `This work was sent back, with this note:\n${shorten(note.trimEnd())}`,
    handover !== undefined && shorten(handover),
    worktree !== null &&
      `You work in a git worktree of your own, ${worktree.path}, on branch ${worktree.branch}. Your report includes its files as they are, committed or not, so remove any that you made and that are not part of the work. Files that git ignores are left out. Do not use git stash, which all worktrees share.`,
    check !== undefined &&
      `A report of success counts only once this check exits 0 in ${worktree ? 'a clean checkout of your work' : 'your directory'}. saidso runs it when you report, and allows ${plural(check.attempts, 'attempt')}, so run it yourself first:\n${shorten(check.command)}`,
    worktree !== null && shorten(rulesOf(dispatch, options)),
    worktree !== null &&
      options.title === undefined &&
      'Your work lands as one commit. To give that its subject, report with --title TEXT.',
    latest?.state === 'running' && 'That check is running now. To wait for its verdict, send the same report again.',
    latest?.state === 'failed' &&
      `Your last report did not count, because ${check ? 'that' : 'its'} check ${latest.cutShort ? 'was cut short' : 'failed'}:\n${shorten(latest.tail)}`,
    schema !== undefined &&
      `A report of success must have data that fits this JSON Schema. Give it with --data JSON:\n${shorten(JSON.stringify(schema))}`,
  ];
}

/**
 * Says how to see an earlier attempt that another worker made in its own worktree, because this one does not have those files.
 */
function describeOtherWorkersAttempt(
  { dispatches, snapshots, worktrees }: Context['store'],
  { id, workerId, attempt }: Dispatch,
): string | false {
  const earlier =
    attempt > 1 ? dispatches.attemptsAt(dispatches.get(id).firstAttempt).findLast((each) => snapshots.of(each.id)) : undefined;
  const worktree = earlier && earlier.workerId !== workerId && worktrees.find(earlier.workerId);
  if (!earlier || !worktree) return false;
  const { base, commit } = JSON.parse(existing(snapshots.of(earlier.id)).totals);
  return `Another worker made the earlier attempt, in its own worktree. To see what it did: git --git-dir ${quote(worktree.commonDir)} diff ${base} ${commit}`;
}

function flagsFor(home: Home, dispatch: Dispatch): string {
  return `--dispatch ${dispatch.id}${homeFlag(home)}`;
}

/** The answers so far, and then the questions that are still open. */
export function questionsOf(home: Home, dispatch: Dispatch, shortenQuestion = (text: string): string => text): string[] {
  return [
    ...dispatch.questions.flatMap(({ text, answer }) =>
      answer === null ? [] : `You asked: ${shortenQuestion(text.trimEnd())}\nThe answer: ${answer.trimEnd()}`,
    ),
    ...dispatch.questions
      .filter(({ open }) => open)
      .map(({ id }) => `Your question is still open: saidso ask --resume ${id} ${flagsFor(home, dispatch)}`),
  ];
}

/**
 * The task, and all that a worker needs to report on it. The heredocs are quoted so that the shell does not expand their text.
 */
export function briefText(
  ctx: Context,
  dispatch: Dispatch,
  { unread = 0, shorten = (text) => text, questions = questionsOf(ctx.home, dispatch).join('\n') }: BriefExtras,
): string {
  const { home, store } = ctx;
  const [row, flags] = [store.dispatches.get(dispatch.id), flagsFor(home, dispatch)];
  const withText = (command: string, text: string): string => `saidso ${command} <<'SAIDSO_END'\n${text}\nSAIDSO_END`;
  const heading = `You are worker ${dispatch.worker}. Dispatch ${dispatch.id}`;
  const task = dispatch.task.trimEnd();
  if (!admitsCalls(dispatch.state)) {
    return `${heading} is ${dispatch.state}, so do no more on its task:\n\n${task}\n\nFor the next task: saidso brief --wait${homeFlag(home)}\n`;
  }
  const notices = [
    dispatch.state === 'stop_unknown' && 'The coordinator has asked you to stop.',
    unread > 0 && `You have ${plural(unread, 'unread message')}: saidso inbox${homeFlag(home)}`,
    questions,
  ];
  const sections = [
    `${heading} gives you this task:`,
    task,
    ...termsOf(
      dispatch,
      worktreeView(store.workers.get(dispatch.workerId)),
      store.tasks.optionsOf(store.tasks.get(row.taskId)),
      shorten,
    ),
    dispatch.check &&
      isConfined(ctx, row) &&
      'That check runs in a sandbox, with no network, no credentials and no writing outside its checkout.',
    describeLimits(row, timeLeftIn(ctx, store.runs.get(row.runId))),
    describeOtherWorkersAttempt(store, dispatch),
    notices.filter(Boolean).join('\n'),
    `When you finish, report once. If you could not do it, make that --outcome failed.\n${withText(`done - --outcome succeeded ${dispatch.schema === undefined ? '' : "--data 'JSON' "}${flags}`, 'What you did, and what is left.')}`,
    `To ask the coordinator and wait for the answer. If it exits with status 4, run it again.\n${withText(`ask - ${flags}`, 'Your question.')}`,
    `To flag a problem and carry on:\n${withText(`escalate - ${flags}`, 'The problem.')}`,
    `Run this every few minutes. It also tells you of mail:\nsaidso heartbeat --phase working ${flags}`,
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}
