// Launches queued tasks while their run has a free job slot. The scheduler does not poll: it reacts to the ledger's notices, and
// its timers only end a pause or retry after an obstacle.

import { messageOf, SaidsoError, systemCode } from '../../../protocol/errors.ts';
import { LONGEST_WAIT_MS } from '../../process/awake.ts';
import { savedEnvironment } from '../../process/environments.ts';
import { EVERY_AGENT, waitsIn } from '../../rules/pauses.ts';
import { paneRoot } from '../../rules/process.ts';
import { freeSlots, policyOf } from '../../rules/tasks.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { Context, Queue } from '../context.ts';
import { endPause, hasCalledIn } from '../ledger/pauses.ts';
import { failTask } from '../ledger/tasks.ts';
import { commit, commitWithRetry } from '../ledger/transactions.ts';
import type { OutboundLinks } from '../links/home/links.ts';
import { isShortage } from '../shortages.ts';
import { isEnding } from '../views/spending.ts';
import { daemonErrors } from '../wording/requests.ts';
import { taskErrors } from '../wording/tasks.ts';
import type { LaunchEligibility } from '../workers/launch-eligibility.ts';
import { isTaskUnchanged, launchTask, sendBack } from './launching.ts';
import type { Site } from './starting-code.ts';

const MAX_PARALLEL_LAUNCHES = 16;
const PAUSE_MS = 1000;

/** A problem that stops a run's launches on one host, and is not the tasks' fault. */
interface Obstacle {
  reason: string;
  /** False once the launch may be tried again. The reason is still shown until a launch gets past the obstacle. */
  isPausing: boolean;
}

function keyOf({ runId, host }: Pick<TaskRow, 'runId' | 'host'>): string {
  return `${runId} ${host}`;
}

export class Scheduler implements Queue {
  readonly #ctx: Context;
  readonly #links: OutboundLinks;
  readonly #eligibility: LaunchEligibility;
  /** By run: the tasks whose launch is being prepared. They are still `queued`, but each holds a job slot. */
  readonly #launching = new Map<string, Set<string>>();
  readonly #obstacles = new Map<string, Obstacle>();
  /** By run: the timer for the end of its next pause. */
  readonly #timers = new Map<string, NodeJS.Timeout>();
  #hasBegun = false;

  constructor(ctx: Context, links: OutboundLinks, eligibility: LaunchEligibility) {
    this.#ctx = ctx;
    this.#links = links;
    this.#eligibility = eligibility;
    ctx.notices.on('tasks', (runId) => {
      // Wakes launches that wait for a previous worker, so that each gives up its slot if its task has changed.
      if (this.#launching.has(runId)) ctx.waiters.wake(runId);
      this.#fill(runId);
    });
    ctx.notices.on('links', () => this.#fillAll());
    // A heartbeat shows that a worker has called in, which ends the launch pause. Heartbeats bypass the ledger, so that is done
    // here.
    ctx.notices.on('heartbeat', (dispatch) => {
      const { runId, workerId } = dispatch;
      if (
        this.#timers.has(runId) &&
        ctx.store.workers.get(workerId).taskId !== null &&
        ctx.store.runs.pausesOf(runId)[EVERY_AGENT]
      )
        setImmediate(() => commitWithRetry(ctx, () => hasCalledIn(ctx, dispatch) && endPause(ctx, runId, EVERY_AGENT)));
    });
  }

  /** Starts launching. Call this once the daemon has recovered its stored state. */
  begin(): void {
    this.#hasBegun = true;
    this.#fillAll();
  }

  isLaunching({ id, runId }: TaskRow): boolean {
    return this.#launching.get(runId)?.has(id) ?? false;
  }

  obstacleTo(task: Pick<TaskRow, 'runId' | 'host'>): string | undefined {
    return this.#isLinkDown(task.host) ? `The link ${task.host} is down.` : this.#obstacles.get(keyOf(task))?.reason;
  }

  /** False for a link that has been removed, so that its tasks fail instead of waiting. */
  #isLinkDown(host: string): boolean {
    const link = host === '' ? undefined : this.#ctx.store.remotes.links().find(({ name }) => name === host);
    return link !== undefined && !this.#links.isUp(link.id);
  }

  #fillAll(): void {
    for (const runId of this.#ctx.store.tasks.runsWithTasksLeft()) this.#fill(runId);
  }

  #fill(runId: string): void {
    const { tasks, runs } = this.#ctx.store;
    const launching = this.#launching.get(runId) ?? new Set();
    const [{ jobs }, pauses] = [runs.settingsOf(runId), runs.pausesOf(runId)];
    // Counts the slots held by launches. A task whose launch has just committed is already counted as `running`.
    const held = [...launching].map((id) => tasks.find(id)).filter((task) => task?.isPlanned && task.state !== 'running').length;
    // While workers keep dying right after launch, only one is launched at a time.
    const maxLaunches = (pauses[EVERY_AGENT] ? 1 : MAX_PARALLEL_LAUNCHES) - launching.size;
    if (!this.#hasBegun || maxLaunches <= 0 || jobs === 0) return;
    const free = Math.min(freeSlots(jobs, tasks.count(runId, ['running']) + held), maxLaunches, tasks.count(runId, ['queued']));
    const unplanned = tasks.queuedUnplanned(runId);
    if (free + unplanned.length === 0 || isEnding(this.#ctx, runId)) return;
    const waits = new Map(waitsIn(pauses, Date.now()));
    this.#fillAfter(runId, [...waits.values()]);
    if (waits.has(EVERY_AGENT)) return;
    const isReady = (task: TaskRow): boolean =>
      !launching.has(task.id) &&
      !waits.has(task.agent) &&
      !this.#obstacles.get(keyOf(task))?.isPausing &&
      !this.#isLinkDown(task.host);
    const planned = free === 0 ? [] : tasks.frontOfQueues(runId, launching.size + free);
    const next = [...unplanned.filter(isReady), ...planned.filter(isReady).slice(0, free)].slice(0, maxLaunches);
    for (const task of next) {
      this.#launching.set(runId, launching.add(task.id));
      this.#launch(task).then(() => {
        launching.delete(task.id);
        if (launching.size === 0) this.#launching.delete(runId);
        this.#fill(runId);
        this.#ctx.waiters.wake(runId);
      });
    }
  }

  #fillAfter(runId: string, ends: number[]): void {
    clearTimeout(this.#timers.get(runId));
    this.#timers.delete(runId);
    if (ends.length > 0)
      this.#timers.set(
        runId,
        setTimeout(() => this.#fill(runId), Math.min(Math.min(...ends) - Date.now(), LONGEST_WAIT_MS)),
      );
  }

  async #siteOf(task: TaskRow): Promise<Site> {
    const [links, caller] = [this.#links, savedEnvironment(this.#ctx.home, task.environment)];
    if (task.host !== '')
      return { caller: caller ?? { cwd: '/', env: {}, chain: [] }, links, link: await links.opened(links.named(task.host).id) };
    if (!caller) throw taskErrors.noEnvironment();
    const flaws = caller.limits ? this.#eligibility.flawsForLimits(caller.limits) : [];
    if (flaws.length > 0) throw daemonErrors.cannotLaunchFor('daemon_unavailable', flaws);
    // Once the caller's pane has gone, the saved ancestry cannot say where to open a window.
    const root = paneRoot(caller.chain);
    return { links, caller: root && this.#ctx.processes.isAlive(root.pid, root.incarnation) ? caller : { ...caller, chain: [] } };
  }

  /** Never rejects: a launch that fails either pauses the run's queue for that host, or fails the task. */
  async #launch(task: TaskRow): Promise<void> {
    const ctx = this.#ctx;
    try {
      // The task was read from a change that may not be on disk yet.
      await ctx.store.db.committed;
      await (policyOf(task).ownsWorker ? launchTask : sendBack)(ctx, task, await this.#siteOf(task));
      this.#obstacles.delete(keyOf(task));
    } catch (err) {
      const code = systemCode(err);
      if (code === 'cancelled') return;
      const why = err instanceof SaidsoError ? `${err.message} ${err.next}` : messageOf(err);
      if (code === 'link_down' || code === 'daemon_unavailable' || isShortage(err)) return this.#pause(task, why);
      if (!(err instanceof SaidsoError)) ctx.log.error({ err }, 'a task could not be launched');
      this.#obstacles.delete(keyOf(task));
      await commit(
        ctx,
        () =>
          isTaskUnchanged(ctx, task) &&
          failTask(ctx, ctx.store.tasks.get(task.id), { cause: 'launch_failed', why: `It could not be launched. ${why}` }),
      ).catch((error) => this.#pause(task, messageOf(error)));
    }
  }

  /** Retries after a delay, because nothing announces that a disk has space again. The task loses no attempt. */
  #pause(task: TaskRow, reason: string): void {
    const obstacle = { reason, isPausing: true };
    this.#obstacles.set(keyOf(task), obstacle);
    setTimeout(() => {
      obstacle.isPausing = false;
      this.#fill(task.runId);
    }, PAUSE_MS);
  }
}
