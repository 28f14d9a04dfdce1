// Stores validated tasks, all in one change.

import type { Task } from '../../../protocol/tasks.ts';
import { allHandled, optionsIn, START, TERMS } from '../../../protocol/terms.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { isSameWorkplace } from '../../rules/options.ts';
import { stateBeforeLaunch, type TaskStatus } from '../../rules/tasks.ts';
import { existing } from '../../store/database.ts';
import { newId } from '../../store/ids.ts';
import type { TaskOrigin, TaskPatch, TaskRow } from '../../store/tasks.ts';
import { startOf } from '../../store/texts.ts';
import type { Actor, Context } from '../context.ts';
import { saveEnvironment } from '../ledger/environments.ts';
import { audit } from '../ledger/runs.ts';
import { addTask, holdsFrom, moveTask, noteOnTask } from '../ledger/tasks.ts';
import { TaskViews } from '../views/tasks.ts';
import { taskErrors } from '../wording/tasks.ts';
import { detachLastAttempt } from './attempt.ts';
import { requireWithinLimits } from './budgets.ts';
import { type Addition, hasNeverRun } from './requested.ts';

export interface Additions {
  additions: Addition[];
  order: string[];
}

const AUDITED_NAMES = 100;

function inOrder({ additions, order }: Additions): Addition[] {
  const byName = new Map(additions.map((addition) => [addition.spec.name, addition]));
  return order.flatMap((name) => byName.get(name) ?? []);
}

function columnsOf({ spec, digest, file }: Addition, origin: TaskOrigin | undefined, environment: () => string): TaskPatch {
  if (!origin) throw taskErrors.changedMeanwhile(spec.name);
  const { after: _edges, gate = null, retries = TERMS.retries.default, ...rest } = optionsIn(spec, ['turn']);
  allHandled(rest);
  return {
    ...{
      digest,
      text: spec.task,
      gate,
      retries,
      host: spec.host ?? '',
      agent: spec.agent ?? '',
      hasWorktree: Number(spec.worktree === true),
    },
    options: JSON.stringify(optionsIn(spec, START)),
    origin: JSON.stringify({ ...origin, planFile: file }),
    environment: spec.host === undefined || spec.worktree ? environment() : null,
  };
}

/**
 * Replaces the spec of a task that has failed or has not begun. The task then waits again, unless it is cancelled. It loses its
 * approval, which was for the old spec. A task that has run keeps its worker and files, unless `host`, `cwd`, `worktree` or
 * `base` has changed.
 */
function replaceTask(ctx: Context, actor: Actor, { spec, replaces }: Addition, columns: TaskPatch, after: TaskRow[]): void {
  const { tasks } = ctx.store;
  const task = tasks.get(existing(replaces).id);
  const [own, { base }, found] = [tasks.optionsOf(task), JSON.parse(task.origin), JSON.parse(columns.origin as string)];
  // A different name for the same commit is not a change of base.
  const place = base !== undefined && base === found.base ? { ...spec, base: own.base } : spec;
  const keepsWorker = !hasNeverRun(ctx, task) && task.nextWorker !== 'new' && isSameWorkplace(own, place);
  tasks.setAfter(
    task.id,
    after.map(({ id }) => id),
  );
  if (task.state === 'failed') noteOnTask(ctx, actor, task, 'task_retried', { from: task.state });
  moveTask(ctx, task, {
    ...columns,
    ...holdsFrom(after),
    ...(task.state !== 'cancelled' && { state: 'waiting', reason: null, cause: null }),
    ...(keepsWorker ? { origin: JSON.stringify({ ...found, base }) } : { nextWorker: 'new' }),
    ...{ approval: null, failures: 0, sendBacks: 0, rounds: 0, isAttemptOpen: 0 },
  });
  detachLastAttempt(ctx, actor, task, 'retried');
}

/** Must be called inside `changePlan`, which starts the run's clock and wakes the scheduler. */
export function addTasks(
  ctx: Context,
  actor: Actor,
  runId: string,
  all: Additions,
  origins: Map<string, TaskOrigin>,
  caller: CallerEnvironment,
): void {
  const { tasks } = ctx.store;
  if (all.additions.length === 0) return;
  requireWithinLimits(ctx, runId);
  let saved: string | undefined;
  const environment = (): string => (saved ??= saveEnvironment(ctx, caller));
  // Ids are increasing, so they keep the order in which the tasks were given.
  const ids = new Map(all.additions.map(({ spec }) => [spec.name, newId()]));
  const names = [...ids.keys()];
  audit(ctx, actor, runId, 'tasks_added', { count: names.length, names: names.slice(0, AUDITED_NAMES) });
  for (const addition of inOrder(all)) {
    const { name } = addition.spec;
    const columns = columnsOf(addition, origins.get(name), environment);
    const after = addition.after.map((each) => existing(tasks.named(each, runId)));
    if (addition.replaces) replaceTask(ctx, actor, addition, columns, after);
    else addTask(ctx, { id: ids.get(name) as string, runId, name, ...columns }, after);
  }
}

/** For a dry run: the views that the new and changed tasks would have, by name. */
export function previewTasks(ctx: Context, runId: string | undefined, all: Additions): Map<string, Task> {
  const [{ store }, views] = [ctx, new TaskViews(ctx)];
  const rows = new Map<string, TaskStatus & { name: string }>();
  const previews = new Map<string, Task>();
  for (const { spec, after, replaces } of inOrder(all)) {
    const { name, gate, host } = spec;
    const before = after.map((each) => rows.get(each) ?? existing(store.tasks.named(each, runId as string)));
    const holds = holdsFrom(before);
    const state = replaces?.state === 'cancelled' ? replaces.state : stateBeforeLaunch(holds, gate !== undefined);
    const reason = state === 'gated' ? startOf(gate as string) : views.describeWait(before);
    const cause = state === 'gated' ? 'gate' : reason === null ? null : 'earlier_task';
    rows.set(name, { name, state, ...holds, isHeld: 0, landing: null });
    previews.set(name, {
      name,
      state,
      after,
      dispatch: null,
      reason,
      cause,
      held: null,
      landing: null,
      reviews: [],
      verdict: null,
      startedAt: null,
      endedAt: null,
      usage: null,
      gate: gate && startOf(gate),
      host,
    });
  }
  return previews;
}
