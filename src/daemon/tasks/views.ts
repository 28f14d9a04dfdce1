// Tasks as callers see them, each with why it waits.

import type { Result } from '../../../protocol/methods.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { holdOf } from '../../rules/tasks.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { startOf } from '../../store/texts.ts';
import type { Context } from '../context.ts';
import { openClaimOf } from '../ledger/claim-rows.ts';
import { isInReach } from '../ledger/views.ts';
import type { Scheduler } from './scheduler.ts';

type Before = Pick<TaskRow, 'name' | 'state' | 'unmet' | 'broken'> & { id?: string };
export type Plan = NonNullable<Result<'status'>['plans']>[number];

const NAMED = 5;
const STUCK_IN_STATUS = 20;

/** Use one only while the store does not change, because it caches which task holds up which. */
export class TaskViews {
  readonly #ctx: Context;
  readonly #scheduler: Scheduler;
  readonly #causes = new Map<string, Before>();

  constructor(ctx: Context, scheduler: Scheduler) {
    this.#ctx = ctx;
    this.#scheduler = scheduler;
  }

  of(task: TaskRow): Task {
    const { name, state, dispatchId, host, gate, approval } = task;
    const before = this.#ctx.store.tasks.before(task.id);
    return {
      name,
      state,
      after: before.map((each) => each.name),
      dispatch: dispatchId,
      reason: this.reasonOf(task, before),
      gate: gate !== null && approval === null ? this.#ctx.store.texts.read(gate, 'short') : undefined,
      host: host || undefined,
    };
  }

  /** Undefined for a run with no task. */
  planOf(runId: string): Plan | undefined {
    const { tasks } = this.#ctx.store;
    const counts = tasks.counts(runId);
    if (Object.keys(counts).length === 0) return undefined;
    const stuck = (['gated', 'failed'] as const).flatMap((state) => tasks.inState(runId, state, STUCK_IN_STATUS));
    const obstacles = tasks.frontOfQueues(runId, 1).flatMap((task) => this.#scheduler.obstacleTo(task) ?? []);
    return {
      run: runId,
      jobs: tasks.jobs(runId),
      counts,
      stuck: stuck.map((task) => this.of(task)),
      obstacle: obstacles.join(' ') || undefined,
    };
  }

  reasonOf(task: TaskRow, before?: TaskRow[]): string | null {
    const { texts, tasks } = this.#ctx.store;
    switch (task.state) {
      case 'waiting':
      case 'blocked':
        return this.describeWait(before ?? tasks.before(task.id));
      case 'gated':
        return texts.read(task.gate, 'short');
      case 'queued':
        return this.#describeQueue(task);
      case 'running':
        return this.#describeAttempt(task);
      default:
        return texts.read(task.reason);
    }
  }

  /** `before` are the tasks that it is directly after. Null if they do not hold it. */
  describeWait(before: Before[]): string | null {
    const broken = before.find((each) => holdOf(each).broken > 0);
    if (broken) {
      const { name, state } = this.#causeBehind(broken, 'broken');
      return state === 'blocked'
        ? `It is after ${name}, which is blocked.`
        : `It is after ${name}, which ${state === 'failed' ? state : 'was cancelled'}.`;
    }
    const held = before.filter((each) => holdOf(each).unmet > 0);
    const names = [...new Set(held.slice(0, NAMED).map((each) => this.#causeBehind(each, 'unmet').name))];
    return held.length === 0
      ? null
      : `It waits for ${names.join(', ')}${held.length > NAMED ? ` and ${held.length - NAMED} more` : ''}.`;
  }

  /** Finds the task that causes a wait or a block, going back past those that only pass it on. */
  #causeBehind(start: Before, kind: 'unmet' | 'broken'): Before {
    const passesOn = ({ state }: Before): boolean =>
      kind === 'unmet' ? state === 'succeeded' : state !== 'failed' && state !== 'cancelled';
    const passed: string[] = [];
    let cause = start;
    while (cause.id !== undefined && passesOn(cause)) {
      const key = `${kind} ${cause.id}`;
      passed.push(key);
      cause = this.#causes.get(key) ?? (this.#ctx.store.tasks.before(cause.id).find((each) => holdOf(each)[kind] > 0) as TaskRow);
    }
    for (const key of passed) this.#causes.set(key, cause);
    return cause;
  }

  #describeQueue(task: TaskRow): string {
    const { tasks, texts } = this.#ctx.store;
    const jobs = tasks.jobs(task.runId);
    const isFull = tasks.count(task.runId, ['running']) >= jobs;
    const forPlace =
      jobs === 0 ? 'The run is paused.' : `It waits ${isFull ? `for a free place, of ${jobs}` : 'to be launched'}.`;
    const now = this.#scheduler.obstacleTo(task) ?? (this.#scheduler.isLaunching(task) ? 'It is being launched.' : forPlace);
    return task.reason === null ? now : `${now} Its last attempt failed. ${texts.read(task.reason, 'short')}`;
  }

  #describeAttempt({ workerId, dispatchId }: TaskRow): string | null {
    const ctx = this.#ctx;
    const { workers, dispatches, questions, agents, texts } = ctx.store;
    const [worker, dispatch] = [workers.get(workerId as string), dispatches.get(dispatchId as string)];
    const [question] = questions.at('open', dispatch.id);
    const activity = agents.of(worker.id)?.activity;
    const { phase } = ctx.heartbeats.of(dispatch);
    const reasons = [
      !isInReach(ctx, worker) && `The link ${worker.host} is down.`,
      dispatch.state.startsWith('stop') && 'It has been asked to stop.',
      worker.setup === 'running' && 'Its set-up runs.',
      question && `It asks: ${texts.read(question.text, 'short')}`,
      dispatch.checkCommand !== null && openClaimOf(ctx, dispatch) && 'Its check runs.',
      activity === 'awaiting_permission' && 'It waits for permission.',
      activity === 'idle' && 'It is idle, with no report.',
      dispatch.state === 'start_unknown' && 'It has not called in.',
      ctx.heartbeats.isSilent(dispatch) && 'It has gone silent.',
      phase && `Its phase: ${startOf(phase)}`,
    ];
    return reasons.find((reason): reason is string => Boolean(reason)) ?? null;
  }
}
