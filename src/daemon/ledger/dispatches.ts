import { hash } from 'node:crypto';
import { allHandled, type Options, TERMS } from '../../../protocol/terms.ts';
import type { Budget } from '../../rules/spending.ts';
import type { AttemptTerms } from '../../store/dispatches.ts';
import { whereIs } from '../../store/workers.ts';
import { supersededWith } from '../../store/worktrees.ts';
import { isInReach } from '../views/rows.ts';
import type { Appliers } from './entry.ts';
import { publish } from './publish.ts';
import { cancelRunsOf } from './runs.ts';

type Handled = 'dispatched' | 'called' | 'start_timed_out' | 'fell_silent' | 'stop_asked' | 'stop_unproven' | 'ended' | 'merged';

/** Options that the verdict and the landing read directly from the task. A task's options cannot change during an attempt. */
type ReadByVerdict = 'review' | 'confine' | 'cache' | 'tests' | 'allowTestEdits' | 'allowEmpty' | 'protect' | 'only' | 'title';

function termsOf(
  options: Omit<Options<'attempt'>, 'schema'>,
): Pick<AttemptTerms, 'check' | 'checkAttempts' | 'startTimeoutMs' | 'silentAfterMs' | keyof Budget> {
  const {
    check: command,
    checkTimeoutMs: timeoutMs = TERMS.checkTimeoutMs.default,
    checkAttempts = TERMS.checkAttempts.default,
    startTimeoutMs = TERMS.startTimeoutMs.default,
    silentAfterMs = TERMS.silentAfterMs.default,
    timeLimitMs = null,
    tokenLimit = null,
    ...rest
  } = options;
  allHandled(rest as Omit<typeof rest, ReadByVerdict>);
  return {
    check: command === undefined ? undefined : { command, timeoutMs },
    checkAttempts,
    startTimeoutMs,
    silentAfterMs,
    timeLimitMs,
    tokenLimit,
  };
}

export const dispatchAppliers: Appliers<Handled> = {
  dispatched(entry, { type: _type, dispatch: id, options, ...order }) {
    const { store, worker } = entry;
    const [taskDigest, { attempt }] = [hash('sha256', order.task), order];
    store.dispatches.add({ id, runId: worker.runId, workerId: worker.id, taskDigest }, { ...order, ...termsOf(options) });
    if (options.review) store.dispatches.update(id, { isUnapproved: 1 });
    entry.assign(id);
    entry.note('dispatched', id, { taskDigest, attempt });
    publish(entry.ctx, 'moved', id);
    // The home sent this task before it learned that the worker had exited.
    if (worker.presence !== 'present') entry.move(id, 'exited');
  },

  called(entry, { dispatch }) {
    if (entry.move(dispatch, 'called')) entry.note('ready', dispatch);
  },

  start_timed_out(entry, { dispatch }) {
    if (entry.move(dispatch, 'start_timed_out')) entry.raise('start_unknown', dispatch, {});
  },

  fell_silent(entry, { dispatch }) {
    if (entry.store.dispatches.get(dispatch).state !== 'ready') return;
    entry.store.dispatches.update(dispatch, { silentSince: Date.now() });
    entry.raise('silent', dispatch, {});
  },

  stop_asked(entry, { dispatch, graceMs, reason = null }) {
    const { worker, ctx } = entry;
    const signalled = worker.launched === 1 && isInReach(ctx, worker);
    const isAlreadyStopping = entry.store.dispatches.get(dispatch).state === 'stopping';
    if (!isAlreadyStopping && !entry.move(dispatch, signalled ? 'stop_signalled' : 'stop_unsignalled')) return;
    // A requested stop overrides a stop for a limit, after which the task would be retried.
    entry.store.dispatches.update(dispatch, {
      limitMet: null,
      ...((reason || entry.store.dispatches.get(dispatch).limitMet) && { reason }),
    });
    cancelRunsOf(ctx, worker.id);
    entry.noteAlive();
    entry.note('stop_asked', dispatch, { graceMs, signalled });
    if (signalled) publish(ctx, 'stopping', worker, dispatch, graceMs);
  },

  stop_unproven(entry, { dispatch }) {
    if (entry.move(dispatch, 'stop_unproven')) entry.note('stop_unknown', dispatch);
  },

  ended(entry, { dispatch, reason, report, changes }) {
    if (!entry.move(dispatch, report ? `accepted_${report.outcome}` : 'abandoned', { settledBy: 'coordinator', reason })) return;
    if (report) entry.store.dispatches.addReport(dispatch, report);
    if (changes) entry.store.snapshots.add(entry.worker.runId, dispatch, changes);
    entry.note(report ? 'accepted' : 'abandoned', dispatch, { reason });
  },

  merged({ store, worker }, { dispatch }) {
    store.snapshots.markMerged(dispatch);
    const row = whereIs(worker).is === 'guest' ? store.worktrees.find(worker.id) : undefined;
    if (!row) return;
    // The branch exists only at the run's home, so on this host the candidate stands in for it. The earlier candidates are
    // superseded, because the home has their refs.
    const commits = store.snapshots
      .versionsOf(worker.id)
      .flatMap(({ dispatchId, commit }) => (dispatchId <= dispatch ? commit : []));
    store.worktrees.update(worker.id, { landedOn: commits.at(-1) ?? null, superseded: supersededWith(row, commits) });
  },
};
