import { SaidsoError } from '../../../protocol/errors.ts';
import type { Context } from '../context.ts';

const RETRY_MS = 1000;

/** Runs a body as one change, and resolves once that is on disk. The one that a request supplies also checks who is calling. */
export type Transact = <T>(body: () => T) => Promise<T>;

/** Makes a change, and resolves once all that it saw and did is on disk. */
export async function commit<T>({ store }: Context, body: () => T): Promise<T> {
  const result = store.db.change(body);
  await store.db.committed;
  return result;
}

/** Makes a change that no caller waits for. A full disk only delays it, so `body` must be safe to run again later. */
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
