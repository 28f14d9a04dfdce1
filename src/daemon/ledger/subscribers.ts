import type { Context, Notices } from '../context.ts';

/** Tells the subscribers once the present change is on disk. One that fails does not keep the news from the others. */
export function publish<Name extends keyof Notices>({ store, notices }: Context, name: Name, ...notice: Notices[Name]): void {
  if (notices.listenerCount(name) === 0) return;
  for (const listener of notices.listeners(name) as ((...notice: unknown[]) => void)[])
    store.db.afterCommit(() => listener(...notice));
}
