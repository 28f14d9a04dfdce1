// What a coordinator's commands print after they have changed something.

import type { Result } from '../../../protocol/methods.ts';
import type { Dispatch, Worker } from '../../../protocol/objects.ts';
import { oneLine } from '../../text/describe.ts';
import { describePlace, dispatchLine } from './dispatch.ts';
import { lines } from './style.ts';
import { taskLine } from './tasks.ts';

export function renderChanged({ dispatch }: { dispatch: Dispatch }): string {
  const unproven = 'It may still be running. The request is in its inbox, and its report would still count.';
  return lines(dispatchLine(dispatch), dispatch.state === 'stop_unknown' && unproven);
}

function renderClosed({ name, presence, worktree }: Worker): string {
  if (presence === 'closed')
    return `closed ${name}${worktree?.keptAt ? `; its worktree is removed, and its work kept at ${oneLine(worktree.keptAt)}` : ''}`;
  return presence === 'released'
    ? `released ${name}; its process ${worktree ? 'and its worktree are' : 'is'} left alone`
    : `${name} is not closed yet`;
}

function renderRestarted(worker: Worker): string {
  const { restart, agent } = worker;
  const session = restart?.resumed
    ? `resumed session ${agent?.session}`
    : restart?.reason && `in a fresh session: ${restart.reason}`;
  return `restarted ${worker.name}: ${describePlace(worker)}${session ? `; ${session}` : ''}`;
}

export function renderStarted({ worker, dispatch }: Result<'start'>): string {
  return lines(
    `started ${worker.name}: ${describePlace(worker)}`,
    worker.worktree && `worktree ${oneLine(worker.worktree.path)}, branch ${worker.worktree.branch}`,
    worker.settingUp && 'Its set-up is still running. If that fails, `wait` says so.',
    dispatch && dispatchLine(dispatch),
  );
}

export function renderClose({ workers }: Result<'close'>): string {
  return lines(...workers.map(renderClosed)) || 'Nothing to close.';
}

export function renderRestart({ workers, warning }: Result<'restart'>): string {
  return lines(...workers.map(renderRestarted)) || lines(!warning && 'No launched worker has exited without a report.');
}

export function renderTold({ messages }: Result<'tell'>): string {
  return `told ${messages.map(({ worker }) => worker).join(', ')}`;
}

export function renderRetried({ dispatch, task }: Result<'retry'>): string {
  return dispatch && task.state === 'running' ? dispatchLine(dispatch) : taskLine(task);
}
