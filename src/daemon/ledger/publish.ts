import type { Context, Notices } from '../context.ts';

/** Notifies the subscribers once the current transaction is on disk. A subscriber that throws does not affect the others. */
export function publish<Name extends keyof Notices>({ store, notices }: Context, name: Name, ...notice: Notices[Name]): void {
  if (notices.listenerCount(name) === 0) return;
  for (const listener of notices.listeners(name) as ((...notice: unknown[]) => void)[])
    store.db.afterCommit(() => listener(...notice));
}
