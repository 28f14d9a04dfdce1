import type { Dispatch } from '../../../protocol/objects.ts';
import { defaultHomeDirectory, type Home } from '../../home/paths.ts';
import { admitsCalls } from '../../rules/states.ts';
import { plural, quote } from '../../text/quote.ts';

/** Agents run commands with a trimmed environment, so any home but the default one is spelt out. */
export function homeFlag(home: Home): string {
  return home.directory === defaultHomeDirectory() ? '' : ` --home ${quote(home.directory)}`;
}

/** The task, and all that a worker needs to report on it. The quoted heredocs keep the shell out of its text. */
export function briefText(home: Home, dispatch: Dispatch, unread: number): string {
  const flags = `--dispatch ${dispatch.id}${homeFlag(home)}`;
  const withText = (command: string, text: string): string => `saidso ${command} <<'SAIDSO_END'\n${text}\nSAIDSO_END`;
  const heading = `You are worker ${dispatch.worker}. Dispatch ${dispatch.id}`;
  const task = dispatch.task.trimEnd();
  if (!admitsCalls(dispatch.state)) {
    return `${heading} is ${dispatch.state}, so do no more on its task:\n\n${task}\n\nFor the next task: saidso brief --wait${homeFlag(home)}\n`;
  }
  const notices = [
    dispatch.state === 'stop_unknown' && 'The coordinator has asked you to stop.',
    unread > 0 && `You have ${plural(unread, 'unread message')}: saidso inbox${homeFlag(home)}`,
    ...dispatch.questions.flatMap(({ text, answer }) =>
      answer === null ? [] : `You asked: ${text.trimEnd()}\nThe answer: ${answer.trimEnd()}`,
    ),
    ...dispatch.questions
      .filter(({ open }) => open)
      .map(({ id }) => `Your question is still open: saidso ask --resume ${id} ${flags}`),
  ];
  const sections = [
    `${heading} gives you this task:`,
    task,
    notices.filter(Boolean).join('\n'),
    `When you finish, report once. If you could not do it, make that --outcome failed.\n${withText(`done - --outcome succeeded ${flags}`, 'What you did, and what is left.')}`,
    `To ask the coordinator and wait. After exit status 4, run it again.\n${withText(`ask - ${flags}`, 'Your question.')}`,
    `To flag a problem and carry on:\n${withText(`escalate - ${flags}`, 'The problem.')}`,
    `Every few minutes; it also tells you of mail:\nsaidso heartbeat --phase working ${flags}`,
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}
