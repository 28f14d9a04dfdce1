// Tasks as callers see them, each with the reason for its state.

import type { PlanStatus } from '../../../protocol/methods/status.ts';
import type { Need } from '../../../protocol/needs.ts';
import type { TaskCause, TaskState } from '../../../protocol/states.ts';
import { isUnfinished } from '../../../protocol/states.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { needsIn } from '../../rules/needs.ts';
import { EVERY_AGENT, endOfPause, waitsIn } from '../../rules/pauses.ts';
import { isInReview, reviewerIn } from '../../rules/review.ts';
import { holdOf, policyOf, type TaskStatus } from '../../rules/tasks.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { startOf } from '../../store/texts.ts';
import type { Context } from '../context.ts';
import { limitReasons } from '../wording/limits.ts';
import { dispatchView } from './dispatches.ts';
import { landingView } from './landings.ts';
import { heldView } from './proof.ts';
import { reviewsOf, verdictOn } from './reviews.ts';
import { isInReach, iso, workerView } from './rows.ts';
import { spendingOf } from './spending.ts';

type Dependency = TaskStatus & { name: string; id?: string };

type Why = Pick<Task, 'cause' | 'reason'>;

const NO_CAUSE: Why = { cause: null, reason: null };
/** These reasons give no duration, so that a task's line changes only when the task does. */
const REASON_OF_NEED = {
  report_refused: 'It has a refused report.',
  permission: 'It waits for permission.',
  idle: 'It is idle, with no report.',
  start_unknown: 'It has not called in.',
  silent: 'It has gone silent.',
} satisfies Partial<Record<Need['type'] & TaskCause, string>>;
const BLOCKED_BY: Partial<Record<TaskState, string>> = {
  failed: 'failed',
  cancelled: 'was cancelled',
  succeeded: 'is held for approval',
};
const MAX_NAMED = 5;
const STUCK_IN_STATUS = 20;

/** Use an instance only while the store does not change, because it caches which task blocks which. */
export class TaskViews {
  readonly #ctx: Context;

  readonly #causes = new Map<string, Dependency>();

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  of(task: TaskRow): Task {
    const { name, state, dispatchId, host, gate, approval } = task;
    const before = this.#ctx.store.tasks.before(task.id);
    return {
      name,
      state,
      after: before.map((each) => each.name),
      dispatch: dispatchId,
      ...this.whyOf(task, before),
      held: task.isHeld ? heldView(this.#ctx, this.#ctx.store.dispatches.get(dispatchId as string)) : null,
      landing: landingView(this.#ctx, task),
      reviews: reviewsOf(this.#ctx, task),
      verdict: verdictOn(this.#ctx, this.#ctx.store.dispatches.find(dispatchId ?? '')),
      ...spendingOf(this.#ctx, task),
      gate: gate !== null && approval === null ? this.#ctx.store.texts.read(gate, 'short') : undefined,
      host: host || undefined,
    };
  }

  /** Undefined for a run with no task. */
  planOf(runId: string): PlanStatus | undefined {
    const { tasks } = this.#ctx.store;
    const counts = tasks.counts(runId);
    if (Object.keys(counts).length === 0) return undefined;
    const stuck = (['gated', 'failed'] as const).flatMap((state) => tasks.inState(runId, state, STUCK_IN_STATUS));
    const held = tasks.heldPlanned(runId);
    const front = tasks.frontOfQueues(runId, 1);
    const obstacles = new Set(front.flatMap((task) => this.#ctx.queue.obstacleTo(task) ?? []));
    const waits = waitsIn(this.#ctx.store.runs.pausesOf(runId), Date.now())
      .filter(([name]) => front.some(({ agent }) => name === agent || name === EVERY_AGENT))
      .map(([name, until]) => ({ agent: name === EVERY_AGENT ? null : name, until: iso(until) }));
    const { jobs, land } = this.#ctx.store.runs.settingsOf(runId);
    return {
      run: runId,
      jobs,
      land: land ?? undefined,
      counts,
      held: held.length || undefined,
      stuck: [...held.slice(0, STUCK_IN_STATUS), ...tasks.atLanding(runId, 'blocked', STUCK_IN_STATUS), ...stuck].map((task) =>
        this.of(task),
      ),
      waits: waits.length > 0 ? waits : undefined,
      obstacle: [...obstacles].join(' ') || undefined,
    };
  }

  whyOf(task: TaskRow, before?: TaskRow[]): Why {
    const { texts, tasks } = this.#ctx.store;
    if (task.isHeld) return { cause: 'held', reason: 'Its work is held for approval.' };
    switch (task.state) {
      case 'waiting':
      case 'blocked':
        return { cause: 'earlier_task', reason: this.describeWait(before ?? tasks.before(task.id)) };
      case 'gated':
        return { cause: 'gate', reason: texts.read(task.gate, 'short') };
      case 'queued':
        return this.#whyQueued(task);
      case 'running':
        return isInReview(task) ? this.#whyInReview(task) : this.#whyRunning(task);
      default:
        return { cause: task.cause, reason: texts.read(task.reason) };
    }
  }

  /** `before` lists the task's direct dependencies. Null if none of them holds the task back. */
  describeWait(before: Dependency[]): string | null {
    const broken = before.find((each) => holdOf(each).broken > 0);
    if (broken) {
      const { name, state, landing } = this.#rootCause(broken, 'broken');
      return `It is after ${name}, which ${landing ? 'cannot land' : (BLOCKED_BY[state] ?? 'is blocked')}.`;
    }
    const held = before.filter((each) => holdOf(each).unmet > 0);
    const names = [...new Set(held.slice(0, MAX_NAMED).map((each) => this.#rootCause(each, 'unmet').name))];
    return held.length === 0
      ? null
      : `It waits for ${names.join(', ')}${held.length > MAX_NAMED ? ` and ${held.length - MAX_NAMED} more` : ''}.`;
  }

  /** Finds the root cause of a wait or a block, skipping dependencies that only pass it on. */
  #rootCause(start: Dependency, kind: 'unmet' | 'broken'): Dependency {
    const passesOn = ({ state, isHeld, landing }: Dependency): boolean =>
      !isHeld &&
      (kind === 'unmet'
        ? !landing && state === 'succeeded'
        : landing !== 'blocked' && state !== 'failed' && state !== 'cancelled');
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

  #whyQueued(task: TaskRow): Why {
    const { store, queue } = this.#ctx;
    const [jobs, obstacle] = [store.runs.settingsOf(task.runId).jobs, queue.obstacleTo(task)];
    const why = (cause: TaskCause, reason: string): Why =>
      task.reason === null
        ? { cause, reason: task.rounds > 0 ? `${reason} Its review asked for changes.` : reason }
        : {
            cause: cause === 'launching' || cause === 'no_place' ? 'retrying' : cause,
            reason: `${reason} Its last attempt failed. ${store.texts.read(task.reason, 'short')}`,
          };
    const pauses = store.runs.pausesOf(task.runId);
    const [limitEnd, slowEnd] = [task.agent, EVERY_AGENT].map((agent) => endOfPause(pauses, agent, Date.now()));
    if (limitEnd) return { cause: 'usage_limit', reason: limitReasons.waitsForAccount(task.agent, limitEnd) };
    if (obstacle) return why('cannot_launch', obstacle);
    if (queue.isLaunching(task)) return why('launching', 'It is being launched.');
    if (jobs === 0) return why('paused', 'The run is paused.');
    if (slowEnd) return why('launching', limitReasons.waitsAfterDeaths(slowEnd));
    return policyOf(task).isListed && store.tasks.count(task.runId, ['running']) >= jobs
      ? why('no_place', `It waits for a free place, of ${jobs}.`)
      : why('launching', 'It waits to be launched.');
  }

  #whyInReview(task: TaskRow): Why {
    const { tasks } = this.#ctx.store;
    const reviewer = tasks.reviewerOf(task.id);
    const own = reviewer && isUnfinished(reviewer.state) && this.whyOf(reviewer).reason;
    const round = `It is in review, round ${task.rounds + 1} of ${reviewerIn(tasks.optionsOf(task))?.rounds}.`;
    return { cause: 'review', reason: own ? `${round} ${reviewer.name}: ${own}` : round };
  }

  #whyRunning({ dispatchId }: TaskRow): Why {
    const ctx = this.#ctx;
    const dispatch = dispatchView(ctx, dispatchId as string, 'short');
    const row = ctx.store.workers.get(dispatch.workerId);
    if (!isInReach(ctx, row)) return { cause: 'link_down', reason: `The link ${row.host} is down.` };
    if (dispatch.state === 'stopping' || dispatch.state === 'stop_unknown')
      return {
        cause: 'stop_asked',
        reason: dispatch.reason ? `It is being stopped. ${dispatch.reason}` : 'It has been asked to stop.',
      };
    const arrival = ctx.store.arrivals.waitOf(row.id);
    if (arrival)
      return { cause: 'arriving', reason: `Its work is on its way from ${row.host}. ${arrival.obstacle ?? ''}`.trimEnd() };
    if (row.setup === 'running') return { cause: 'setup_running', reason: 'Its set-up runs.' };
    for (const { type, text } of needsIn({ workers: [workerView(ctx, row)], dispatches: [dispatch] })) {
      if (type === 'question') return { cause: type, reason: `It asks: ${text}` };
      if (type in REASON_OF_NEED)
        return { cause: type as TaskCause, reason: REASON_OF_NEED[type as keyof typeof REASON_OF_NEED] };
    }
    if (dispatch.checks.at(-1)?.state === 'running') return { cause: 'check_running', reason: 'Its check runs.' };
    return dispatch.phase ? { cause: 'phase', reason: `Its phase: ${startOf(dispatch.phase)}` } : NO_CAUSE;
  }
}
