import { SaidsoError } from '../../protocol/errors.ts';
import type { Daemon } from './daemon.ts';

const RETRY_MS = 1000;

/** Makes a change, and resolves once all that it saw and did is on disk. */
export async function durably<T>({ store }: Daemon, body: () => T): Promise<T> {
  const result = store.db.change(body);
  await store.db.committed;
  return result;
}

/** Makes a change that no caller waits for. A full disk only delays it, so `body` must be safe to run again later. */
export function insist(daemon: Daemon, body: () => void): void {
  const retry = (error: unknown): void => {
    if (!(error instanceof SaidsoError)) throw error;
    daemon.log.warn({ code: error.code }, 'a change could not be stored, and will be tried again');
    setTimeout(() => insist(daemon, body), RETRY_MS);
  };
  try {
    daemon.store.db.change(body);
    daemon.store.db.committed?.catch(retry);
  } catch (error) {
    retry(error);
  }
}
