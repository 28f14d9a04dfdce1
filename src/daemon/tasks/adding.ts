// Writes the tasks that have been vetted: all of them, in one change.

import { SaidsoError } from '../../../protocol/errors.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { stateBeforeLaunch } from '../../rules/tasks.ts';
import { existing } from '../../store/database.ts';
import { newId } from '../../store/ids.ts';
import type { TaskPatch, TaskRow } from '../../store/tasks.ts';
import { startOf } from '../../store/texts.ts';
import type { Actor, Context } from '../context.ts';
import { audit } from '../ledger/runs.ts';
import { publish } from '../ledger/subscribers.ts';
import { addTask, holdsFrom, moveTask } from '../ledger/tasks.ts';
import { type Adder, saveAdder } from './surroundings.ts';
import type { Terms } from './vetting.ts';
import type { TaskViews } from './views.ts';
import type { Addition } from './wanted.ts';

export interface Additions {
  additions: Addition[];
  order: string[];
}

const AUDITED_NAMES = 100;

function inOrder({ additions, order }: Additions): Addition[] {
  const byName = new Map(additions.map((addition) => [addition.spec.name, addition]));
  return order.flatMap((name) => byName.get(name) ?? []);
}

function columnsOf({ spec, digest }: Addition, terms: Terms | undefined, surroundings: () => string): TaskPatch {
  if (!terms) throw new SaidsoError('conflict', `Task ${spec.name} was changed by another command meanwhile.`, 'Try again.');
  return {
    digest,
    text: spec.task,
    gate: spec.gate ?? null,
    retries: spec.retries ?? 0,
    host: spec.host ?? '',
    hasWorktree: Number(spec.worktree === true),
    terms: JSON.stringify(terms),
    surroundings: spec.host === undefined ? surroundings() : null,
  };
}

/** Rewrites a task that has not run. It loses its approval, which was for the old task, and waits anew unless cancelled. */
function replaceTask(ctx: Context, id: string, columns: TaskPatch, after: TaskRow[]): void {
  const task = ctx.store.tasks.get(id);
  ctx.store.tasks.setAfter(
    id,
    after.map((each) => each.id),
  );
  const anew = task.state === 'cancelled' ? {} : ({ state: 'waiting', reason: null } as const);
  moveTask(ctx, task, {
    ...columns,
    ...holdsFrom(after),
    ...anew,
    approval: null,
    failures: 0,
    workerId: null,
    dispatchId: null,
  });
}

export function addTasks(
  ctx: Context,
  actor: Actor,
  runId: string,
  all: Additions,
  vetted: Map<string, Terms>,
  adder: Adder,
): void {
  const { tasks } = ctx.store;
  if (all.additions.length === 0) return;
  let saved: string | undefined;
  const surroundings = (): string => (saved ??= saveAdder(ctx, adder));
  // Ids rise, so they keep the order in which the tasks were given.
  const ids = new Map(all.additions.map(({ spec }) => [spec.name, newId()]));
  const names = [...ids.keys()];
  audit(ctx, actor, runId, 'tasks_added', { count: names.length, names: names.slice(0, AUDITED_NAMES) });
  for (const addition of inOrder(all)) {
    const { name } = addition.spec;
    const columns = columnsOf(addition, vetted.get(name), surroundings);
    const after = addition.after.map((each) => existing(tasks.named(each, runId)));
    if (addition.replaces) replaceTask(ctx, addition.replaces.id, columns, after);
    else addTask(ctx, { id: ids.get(name) as string, runId, name, ...columns }, after);
  }
  publish(ctx, 'tasks', runId);
}

/** How the new and changed tasks would stand, by name. */
export function previewTasks({ store }: Context, runId: string | undefined, all: Additions, views: TaskViews): Map<string, Task> {
  const rows = new Map<string, Pick<TaskRow, 'name' | 'state' | 'unmet' | 'broken'>>();
  const previews = new Map<string, Task>();
  for (const { spec, after, replaces } of inOrder(all)) {
    const { name, gate, host } = spec;
    const before = after.map((each) => rows.get(each) ?? existing(store.tasks.named(each, runId as string)));
    const holds = holdsFrom(before);
    const state = replaces?.state === 'cancelled' ? replaces.state : stateBeforeLaunch(holds, gate !== undefined);
    const reason = state === 'gated' ? startOf(gate as string) : views.describeWait(before);
    rows.set(name, { name, state, ...holds });
    previews.set(name, { name, state, after, dispatch: null, reason, gate: gate && startOf(gate), host });
  }
  return previews;
}

/** `planned` is a plan file's limit. It applies only when it is new, so that giving the file again does not undo a pause. */
export function setJobs(ctx: Context, actor: Actor, runId: string, given: number | undefined, planned?: number): void {
  const { runs, tasks } = ctx.store;
  const isNew = planned !== undefined && planned !== runs.get(runId).plannedJobs;
  const jobs = given ?? (isNew ? planned : undefined);
  if (isNew) runs.setJobs(runId, { plannedJobs: planned });
  if (jobs === undefined || jobs === tasks.jobs(runId)) return;
  runs.setJobs(runId, { jobs });
  audit(ctx, actor, runId, 'jobs_set', { jobs });
  publish(ctx, 'tasks', runId);
}
