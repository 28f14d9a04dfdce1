// Keeps the state of the fleet current, through restarts of the daemon.

import { messageOf, SaidsoError } from '../../../protocol/errors.ts';
import type { Status } from '../../../protocol/methods/status.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { pause } from '../../client/reach.ts';
import { escapeLine, escapeTexts } from '../../text/escape.ts';
import type { Invocation } from '../invocation.ts';
import type { Notifier } from '../notifier.ts';
import { refreshDelayMs } from '../render/status.ts';

export interface Fleet {
  status: Status;
  /** By run, and then by name, in the order in which they were added. */
  tasks: Map<string, Map<string, Task>>;
  /** The tasks to merge. Empty until the plan has nothing left to run. */
  toMerge: string[];
}

const RETRY_MS = 1000;
/** A run's whole list is fetched again after this long per task, because a task's `reason` can change with no new revision. */
const RELIST_MS_PER_TASK = 2;

export function describeError(error: unknown): string {
  return escapeLine(error instanceof SaidsoError ? `${error.message} ${error.next}` : messageOf(error));
}

export class Feed {
  fleet: Fleet;
  /** The error that keeps `fleet` out of date, while it lasts. */
  lastError: string | undefined;
  readonly #args: Invocation;
  readonly #params: Params<'status'>;
  readonly #lastListing = new Map<string, { revision: number; fullListAt: number }>();

  private constructor(args: Invocation, params: Params<'status'>, status: Status) {
    this.#args = args;
    this.#params = params;
    this.fleet = { status, tasks: new Map(), toMerge: [] };
  }

  static async open(args: Invocation, params: Params<'status'>): Promise<Feed> {
    const feed = new Feed(args, params, await args.call('status', params));
    await feed.#refresh(undefined);
    return feed;
  }

  async follow(notifier: Notifier, onChange: () => void): Promise<never> {
    for (;;) {
      try {
        await notifier.update(this.fleet.status);
        await pause(refreshDelayMs(this.fleet.status));
        await this.#refresh(this.lastError ? undefined : this.fleet.status.revision);
        this.lastError = undefined;
      } catch (error) {
        this.lastError = describeError(error);
      }
      onChange();
      if (this.lastError) await pause(RETRY_MS);
    }
  }

  /** A caller that is in no run is shown every run. */
  async #refresh(changedSince: string | undefined): Promise<void> {
    const isInNoRun = this.fleet.status.run === null;
    let status = await this.#args.call('status', { ...this.#params, all: this.#params.all || isInNoRun, changedSince });
    if (isInNoRun !== (status.run === null))
      status = await this.#args.call('status', { ...this.#params, all: this.#params.all || !isInNoRun });
    const tasks: Fleet['tasks'] = new Map();
    for (const { run } of status.plans ?? []) tasks.set(run, await this.#tasksOf(run));
    const counts = status.plans?.find(({ run }) => run === status.run?.id)?.counts;
    const isOver = counts && !(counts.waiting || counts.gated || counts.queued || counts.running);
    const toMerge = isOver ? (await this.#args.call('results', { run: status.run?.id, short: true })).toMerge : [];
    this.fleet = { status: escapeTexts(status), tasks, toMerge: escapeTexts(toMerge) };
  }

  async #tasksOf(run: string): Promise<Map<string, Task>> {
    const [known, last] = [this.fleet.tasks.get(run), this.#lastListing.get(run)];
    const kept = known && last && Date.now() - last.fullListAt < known.size * RELIST_MS_PER_TASK ? last : undefined;
    const { tasks, revision } = await this.#args.call('task_list', { run, changedSince: kept?.revision });
    this.#lastListing.set(run, { revision, fullListAt: kept?.fullListAt ?? Date.now() });
    return new Map([...((kept && known) || []), ...escapeTexts(tasks).map((task): [string, Task] => [task.name, task])]);
  }
}
