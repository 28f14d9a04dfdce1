import { SaidsoError } from '../../../protocol/errors.ts';
import type { Context } from '../context.ts';

const RETRY_MS = 1000;

/** Runs `body` in a transaction, and resolves once that is on disk. A request's version also checks who is calling. */
export type Transact = <T>(body: () => T) => Promise<T>;

/** Runs `body` in a transaction, and resolves once everything that it read and wrote is on disk. */
export async function commit<T>({ store }: Context, body: () => T): Promise<T> {
  const result = store.db.change(body);
  await store.db.committed;
  return result;
}

/** Runs a transaction that no caller waits for. It is retried on a full disk, so `body` must be safe to run again later. */
export function commitWithRetry(ctx: Context, body: () => void): void {
  const retry = (error: unknown): void => {
    if (!(error instanceof SaidsoError)) throw error;
    ctx.log.warn({ code: error.code }, 'a change could not be stored, and will be tried again');
    setTimeout(() => commitWithRetry(ctx, body), RETRY_MS);
  };
  try {
    ctx.store.db.change(body);
    ctx.store.db.committed?.catch(retry);
  } catch (error) {
    retry(error);
  }
}
