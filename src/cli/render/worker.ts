// What a worker's commands print.
import type { Result } from '../../../protocol/methods.ts';
import { age } from '../../text/describe.ts';
import { plural } from '../../text/plural.ts';
import { command } from './commands.ts';
import { indent, lines, paint } from './style.ts';

function mailNotice(unread: number): string | false {
  return unread > 0 && `${plural(unread, 'unread message')}: ${command('inbox')}`;
}

export function renderDone({ dispatch, duplicate, delivered, checking }: Result<'worker_done'>): string {
  if (checking) return 'Your report is stored, and has no verdict yet. To keep waiting, run the same command again.';
  return lines(
    `${paint(dispatch.state === 'succeeded' ? 'green' : 'red', dispatch.state)} ${dispatch.id}${duplicate ? ' (already reported)' : ''}`,
    delivered === false && "Stored here. The coordinator's host does not have it yet, and will when the link is back.",
    !duplicate && mailNotice(dispatch.unreadAtReport),
  );
}

export function renderHeartbeat({ dispatch, unread }: Result<'heartbeat'>): string {
  return lines(dispatch.state === 'ready' ? 'ok' : 'ok, but you were asked to stop', mailNotice(unread));
}

export function renderQuestion({ question }: Result<'ask'>): string {
  return question.answer ?? `No answer yet. To keep waiting: ${command('ask', '--resume', question.id)}`;
}

export function renderInbox({ messages }: Result<'inbox'>): string {
  return (
    lines(...messages.map(({ text, sentAt }) => `${paint('dim', `${age(sentAt)} ago:`)}\n${indent(text)}`)) || 'No messages.'
  );
}

export function renderWhoami({ reason, run, coordinates, operates = [], chain, role }: Result<'whoami'>): string {
  const width = Math.max(...chain.map(({ pid }) => String(pid).length));
  const links = chain.map(({ pid, program, decided, sharedHost }) => {
    const marks = [sharedHost && paint('dim', '(shared host)'), decided && paint('cyan', `<- decided: ${role}`)];
    return [`  ${String(pid).padStart(width)}`, program.replace(/\s/g, ' '), ...marks].filter(Boolean).join('  ');
  });
  const owned = coordinates.length > 0 && `You coordinate ${coordinates.join(', ')}.`;
  return lines(
    `${reason}${run && role !== 'coordinator' && role !== 'operator' ? ` Run: ${run}.` : ''}`,
    owned,
    operates.length > 0 && `You have joined ${operates.join(', ')}.`,
    ...links,
  );
}
