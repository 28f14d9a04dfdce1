// The lines of the page that can be selected: what needs a person, then tasks and workers.

import type { Need, Remedy } from '../../../protocol/needs.ts';
import type { Dispatch, Worker } from '../../../protocol/objects.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { subjectOf } from '../../text/needs.ts';
import { needsOfStatus, remedyLine } from '../render/headlines.ts';
import { type Layout, type Row, treesOf } from '../render/status.ts';
import type { Fleet } from './feed.ts';

export interface Item {
  /** Identifies the line from one refresh to the next. */
  key: string;
  run: string;
  name: string;
  task?: Task | undefined;
  worker?: Worker | undefined;
  dispatch?: Dispatch | undefined;
  row?: Row | undefined;
  /** A newer worker has this worker's name. */
  isFormer?: boolean;
  /** Set on a line that needs a person. */
  need?: Need;
  /** The commands for the need's remedies that have no key. */
  commands?: string[];
}

/** The label of the key that applies each remedy. `output` needs no key, because the page shows the output. */
export const KEYED_REMEDIES: Partial<Record<Remedy, string | null>> = {
  ...{ output: null, show: 'view', attach: 'attach', tell: 'tell', wake: 'tell' },
  ...{ restart: 'restart', retry: 'retry', task_retry: 'retry', stop: 'stop' },
  ...{ diff: 'diff', send_back: 'retry', approve: 'approve' },
};

export function keyOf(run: string, name: string): string {
  return `${run} ${name}`;
}

/** Numbers repeated keys, since two lines can have the same name or the same commands. */
function withUniqueKeys(items: Item[]): Item[] {
  const seen = new Map<string, number>();
  return items.map((item) => {
    const count = seen.get(item.key) ?? 0;
    seen.set(item.key, count + 1);
    return count === 0 ? item : { ...item, key: `${item.key} ${count}` };
  });
}

function itemOf(row: Row): Item {
  const { worker, dispatch } = row;
  return { key: keyOf(worker.run, worker.name), run: worker.run, name: worker.name, worker, dispatch, row };
}

export function itemsOf({ status, tasks }: Fleet, layout: Layout): { needs: Item[]; members: Item[] } {
  const found = needsOfStatus(status);
  const workers = treesOf(status, layout, found).flatMap(({ rows }) => rows.map(itemOf));
  const holders = new Map<string, Item>();
  for (const item of workers)
    if (!item.row?.isEarlier && (item.worker?.id ?? '') > (holders.get(item.key)?.worker?.id ?? '')) holders.set(item.key, item);
  for (const item of workers) item.isFormer = holders.get(item.key)?.worker?.id !== item.worker?.id;
  const planned = [...tasks].flatMap(([run, ofRun]) =>
    [...ofRun.values()].map((task): Item => {
      const key = keyOf(run, task.name);
      return { ...(holders.get(key)?.worker?.isTask && holders.get(key)), key, run, name: task.name, task };
    }),
  );
  for (const item of planned) holders.set(item.key, item);
  const others = workers.filter((item) => !item.worker?.isTask || !holders.get(item.key)?.task || item.row?.isEarlier);
  const lineOf = ({ run, name = '', dispatch: id, seq }: Need): Item | undefined => {
    const holder = holders.get(keyOf(run, name));
    // The worker of an escalation or a failure may have lost its name since.
    if (seq === undefined) return holder;
    const listed = [status, ...status.subruns].flatMap(({ dispatches }) => dispatches.find((each) => each.id === id) ?? []);
    return [holder, ...workers].find((item) => item?.worker && item.worker.id === listed[0]?.workerId);
  };
  const needs = found.map(
    (need): Item => ({
      ...lineOf(need),
      key: `! ${need.run} ${need.name} ${need.type} ${need.seq ?? need.id}`,
      run: need.run,
      name: subjectOf(need),
      need,
      commands: need.remedies
        .filter((remedy) => !(remedy in KEYED_REMEDIES))
        .map((remedy) => remedyLine(status, layout.isDefaultRun, need, remedy)),
    }),
  );
  return { needs: withUniqueKeys(needs), members: withUniqueKeys([...planned, ...others]) };
}
