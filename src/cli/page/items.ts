// The lines of the page that can be selected: what needs a person, then tasks and workers.

import type { Dispatch, Worker } from '../../../protocol/objects.ts';
import type { Task } from '../../../protocol/tasks.ts';
import type { Headline } from '../render/headlines.ts';
import { headlinesOf, type Layout, type Row, treesOf, unattributedHeadlines } from '../render/status.ts';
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
  /** Its name has passed to a newer worker. */
  isFormer?: boolean;
  /** Set on a line that needs a person. */
  need?: Headline;
}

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
  const trees = treesOf(status, layout);
  const workers = trees.flatMap(({ rows }) => rows.map(itemOf));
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
  const subjectOf = ({ run, who, dispatch: id }: Headline): Item | undefined => {
    const holder = holders.get(keyOf(run, who));
    if (id === undefined) return holder;
    const listed = [status, ...status.subruns].flatMap(({ dispatches }) => dispatches.find((each) => each.id === id) ?? []);
    return [holder, ...workers].find((item) => item?.worker && item.worker.id === listed[0]?.workerId);
  };
  const needs = [
    ...unattributedHeadlines(status),
    ...trees.flatMap(({ run, rows }) => headlinesOf(status, layout, run, rows)),
  ].map(
    (need): Item => ({
      ...subjectOf(need),
      key: `! ${need.run} ${need.who} ${need.seq ?? need.commands}`,
      run: need.run,
      name: need.who,
      need,
    }),
  );
  return { needs: withUniqueKeys(needs), members: withUniqueKeys([...planned, ...others]) };
}
