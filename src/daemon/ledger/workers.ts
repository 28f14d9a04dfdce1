import type { ChangeOf } from '../../../protocol/changes.ts';
import type { EventDetail } from '../../../protocol/events.ts';
import { RESTART_MARK } from '../../process/log-file.ts';
import { isUnlaunched, policyOf } from '../../rules/tasks.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { worktreeView } from '../views/rows.ts';
import { openSubmissionOf } from '../views/submissions.ts';
import type { Appliers, Entry } from './entry.ts';
import { failAtLimit } from './limits.ts';
import { pauseIfDiedEarly } from './pauses.ts';
import { publish } from './publish.ts';
import { cancelRunsOf } from './runs.ts';

/** The text of the mail that a worker gets with a stop. */
export function stopMailText(dispatchId: string): string {
  return `The coordinator asks you to stop work on dispatch ${dispatchId}.`;
}

const LAST_LINES = 3;
const LAST_CHARACTERS = 300;

const NEW_PROCESS = { presence: 'present', exit: null, closure: null, survivors: null, aliveAt: null } as const;

/** The last few lines of this process's output, joined into one. The final line alone is often just a prompt or a version. */
function lastWordsIn(tail = ''): string | null {
  const words = (tail.split(RESTART_MARK).at(-1) ?? '')
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean)
    .slice(-LAST_LINES)
    .join(' / ');
  return (words.length > LAST_CHARACTERS ? `…${words.slice(-LAST_CHARACTERS).toWellFormed()}` : words) || null;
}

/** Whether the worker is only being closed between two attempts at its task. If so, its runs are kept for the next attempt. */
function hasAttemptComing({ store, worker }: Entry): boolean {
  const dispatch = store.dispatches.newestOf(worker.id);
  if (!dispatch) return false;
  const task = store.tasks.get(dispatch.taskId);
  // A remote host does not schedule the task, and can judge only by the dispatch.
  return policyOf(task).isScheduled
    ? isUnlaunched(task.state)
    : dispatch.limitMet === 'usage' || store.texts.read(dispatch.reason) === 'retried';
}

export function moveForExit(entry: Entry, dispatch: DispatchRow, detail: Omit<EventDetail<'worker_exited'>, 'state'>): void {
  const { id, state, limitMet } = dispatch;
  if (limitMet) {
    entry.note('exited', id, detail.exit ?? {});
    failAtLimit(entry, id);
    return;
  }
  const wasAskedToStop = state === 'stopping' || state === 'stop_unknown';
  if (!wasAskedToStop && entry.worker.taskId !== null) pauseIfDiedEarly(entry.ctx, dispatch);
  const hasMoved = entry.move(
    id,
    'exited',
    wasAskedToStop ? { settledBy: 'coordinator' } : { lastWords: lastWordsIn(detail.tail) },
  );
  // The exit of a worker that is being stopped raises no event, because the reply to `stop` reports it.
  if (hasMoved && state !== 'stopping')
    entry.raise('worker_exited', id, { state: entry.store.dispatches.get(id).state, ...detail });
  else entry.note(hasMoved ? 'stopped' : 'exited', id, detail.exit ?? {});
}

function markExited(entry: Entry, reason: string | null, { exit = null, tail = '', survivors }: ChangeOf<'exited'>): void {
  const { store, worker } = entry;
  const dispatch = store.dispatches.activeOf(worker.id);
  store.workers.update(worker.id, { presence: 'exited', exit: exit && JSON.stringify(exit), survivors: survivors ?? null });
  // If a report is waiting for its verdict, the verdict decides the dispatch, and not the exit.
  if (dispatch && !openSubmissionOf(entry.ctx, dispatch)) moveForExit(entry, dispatch, { reason, exit, tail });
  else entry.note('exited', dispatch?.id ?? null, exit ?? {});
}

/** Abandons the dispatch of a worker whose command never ran. There is nothing to rebind, and this frees the name. */
function abandonLaunch(entry: Entry, reason: string): void {
  const dispatch = entry.store.dispatches.activeOf(entry.worker.id);
  if (dispatch) entry.move(dispatch.id, 'abandoned', { reason });
}

/** Marks unread stop requests as read, because they were meant for the previous process. */
function dropStopRequests({ store: { messages, texts, dispatches }, worker }: Entry): void {
  const requests = new Set(dispatches.idsOf(worker.id).map(stopMailText));
  for (const { id, text } of messages.unread(worker.id))
    if (requests.has(texts.read(text, 'short'))) messages.markRead(id, worker.id);
}

export const workerAppliers: Appliers<
  'pinned' | 'sandboxed' | 'placement_failed' | 'set_up' | 'exited' | 'released' | 'close_asked' | 'closed'
> = {
  pinned(entry, { pid, pane, launched, logFile, restart, worktree, isSettingUp }) {
    const { store, worker } = entry;
    const patch = {
      pid,
      pane,
      logFile,
      launched: Number(launched),
      placing: 0,
      placementError: null,
      setup: isSettingUp ? ('running' as const) : null,
      ...(worktree && { worktree: JSON.stringify(worktree) }),
    };
    store.workers.update(worker.id, { ...patch, ...NEW_PROCESS, restart: restart ? JSON.stringify(restart) : null });
    if (worker.pid === null) {
      entry.note(launched ? 'started' : 'adopted', null, { pid, pane });
      return;
    }
    // The new process has a session of its own, and may not know the task.
    store.agents.forget(worker.id);
    store.agents.set(worker.id, { needsBrief: 1 });
    if (restart) dropStopRequests(entry);
    const dispatch = store.dispatches.activeOf(worker.id)?.id ?? null;
    if (dispatch) {
      entry.assign(dispatch);
      entry.move(dispatch, 'rebound');
    }
    entry.raise('rebound', dispatch, { pid, restart });
  },

  sandboxed(entry) {
    entry.store.workers.update(entry.worker.id, { isSandboxed: 1 });
    entry.note('sandboxed', null);
  },

  placement_failed(entry, { error }) {
    entry.store.workers.update(entry.worker.id, { placing: 0, placementError: JSON.stringify(error) });
    if (entry.worker.pid !== null) {
      entry.note('rebind_failed', null, { code: error.code });
      return;
    }
    markExited(entry, error.message, { type: 'exited' });
    abandonLaunch(entry, error.message);
  },

  set_up(entry, { error }) {
    const { store, worker } = entry;
    const dispatch = store.dispatches.activeOf(worker.id);
    store.workers.update(worker.id, { setup: error && 'failed', placementError: error && JSON.stringify(error) });
    entry.note(error ? 'setup_failed' : 'set_up', dispatch?.id ?? null);
    if (!dispatch) return;
    // The dispatch's deadlines start when the set-up ends.
    store.dispatches.update(dispatch.id, { changedAt: Date.now() });
    publish(entry.ctx, 'moved', dispatch.id);
  },

  exited(entry, change) {
    const { setup, restart, placementError } = entry.worker;
    markExited(entry, setup === 'failed' ? 'Its set-up failed, so its command never ran.' : null, change);
    if (setup === 'failed' && restart === null) abandonLaunch(entry, JSON.parse(placementError as string).message);
  },

  released(entry) {
    entry.store.workers.unpin(entry.worker.id);
    entry.note('released', null);
  },

  close_asked(entry) {
    entry.store.workers.update(entry.worker.id, { closure: 'closing' });
    entry.noteAlive();
    entry.note('close_asked', null);
    if (entry.actor.signature || !hasAttemptComing(entry)) cancelRunsOf(entry.ctx, entry.worker.id);
  },

  closed(entry, { type: _type, survivors, isPaneLeft, ...remains }) {
    const [{ store, worker }, { keptAt }] = [entry, remains];
    const worktree = worktreeView(worker);
    if (worktree && keptAt) store.workers.update(worker.id, { worktree: JSON.stringify({ ...worktree, ...remains }) });
    // If the process or the pane has survived, the close failed and can be tried again.
    const hasSurvived = worker.launched === 1 && (worker.presence === 'present' || isPaneLeft);
    store.workers.update(worker.id, { closure: hasSurvived ? null : 'closed', survivors: survivors ?? null });
    if (!worker.launched) store.workers.unpin(worker.id);
    else if (!hasSurvived) store.workers.leavePane(worker.id);
    entry.note(hasSurvived ? 'close_failed' : worker.launched ? 'closed' : 'released', null, { survivors, keptAt });
  },
};
