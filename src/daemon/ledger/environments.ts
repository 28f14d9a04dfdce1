// A saved environment is kept while a task, a landing, a run, a worktree or a link refers to it.
import { type CallerEnvironment, removeEnvironments, writeEnvironment } from '../../process/environments.ts';
import { newId } from '../../store/ids.ts';
import type { Context } from '../context.ts';

/** With no `id`, checks every environment, because a crash or a prune can leave any of them behind. */
export function removeUnusedEnvironments({ home, store }: Context, id?: string): void {
  const hasWorktree = (each: string): boolean => (store.worktrees.find(each)?.stage ?? 'removed') !== 'removed';
  removeEnvironments(
    home,
    (each) =>
      [store.tasks, store.landings, store.runs].some((table) => table.usesEnvironment(each)) ||
      hasWorktree(each) ||
      store.remotes.find(each) !== undefined,
    id,
  );
}

/** Removes an environment after the current transaction commits or rolls back, unless something refers to it then. */
export function releaseEnvironment(ctx: Context, id: string): void {
  const remove = (): void => removeUnusedEnvironments(ctx, id);
  setImmediate(() =>
    Promise.resolve(ctx.store.db.committed)
      .then(remove, remove)
      .catch((err) => ctx.log.warn({ err }, 'an environment could not be removed')),
  );
}

/** Call in the transaction that stores the returned id. Otherwise the environment is removed again. */
export function saveEnvironment(ctx: Context, environment: CallerEnvironment, id: string = newId()): string {
  writeEnvironment(ctx.home, id, environment);
  releaseEnvironment(ctx, id);
  return id;
}
