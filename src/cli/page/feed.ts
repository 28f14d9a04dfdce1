// Keeps the state of the fleet current, through restarts of the daemon.

import { messageOf, SaidsoError } from '../../../protocol/errors.ts';
import type { Status } from '../../../protocol/methods/status.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { pause } from '../../client/reach.ts';
import { escapeLine, harmless } from '../../text/escape.ts';
import type { Invocation } from '../invocation.ts';
import type { Notifier } from '../notifier.ts';
import { refreshDelayMs } from '../render/status.ts';

export interface Fleet {
  status: Status;
  /** By run, and then by name, in the order in which they were added. */
  tasks: Map<string, Map<string, Task>>;
  /** Once a plan has nothing left to run: the tasks that hold its work. */
  toMerge: string[];
}

const RETRY_MS = 1000;
/** A run's whole list is fetched again after this long per task, because a task's `reason` can change with no new revision. */
const RELIST_MS_FOR_A_TASK = 2;

export function describeError(error: unknown): string {
  return escapeLine(error instanceof SaidsoError ? `${error.message} ${error.next}` : messageOf(error));
}

export class Feed {
  fleet: Fleet;
  /** Why `fleet` is out of date, while it is. */
  trouble: string | undefined;
  readonly #args: Invocation;
  readonly #params: Params<'status'>;
  readonly #listed = new Map<string, { revision: number; wholeAt: number }>();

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

  /** Never ends. */
  async follow(notifier: Notifier, onChange: () => void): Promise<never> {
    for (;;) {
      try {
        await notifier.hear(this.fleet.status);
        await pause(refreshDelayMs(this.fleet.status));
        await this.#refresh(this.trouble ? undefined : this.fleet.status.revision);
        this.trouble = undefined;
      } catch (error) {
        this.trouble = describeError(error);
      }
      onChange();
      if (this.trouble) await pause(RETRY_MS);
    }
  }

  /** Someone who is in no run is shown them all. */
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
    this.fleet = { status: harmless(status), tasks, toMerge: harmless(toMerge) };
  }

  async #tasksOf(run: string): Promise<Map<string, Task>> {
    const [known, last] = [this.fleet.tasks.get(run), this.#listed.get(run)];
    const kept = known && last && Date.now() - last.wholeAt < known.size * RELIST_MS_FOR_A_TASK ? last : undefined;
    const { tasks, revision } = await this.#args.call('task_list', { run, changedSince: kept?.revision });
    this.#listed.set(run, { revision, wholeAt: kept?.wholeAt ?? Date.now() });
    return new Map([...((kept && known) || []), ...harmless(tasks).map((task): [string, Task] => [task.name, task])]);
  }
}
