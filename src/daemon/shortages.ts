// A shortage of disk, memory or descriptors is the machine's fault, and must cost no worker an attempt.

import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, SaidsoError, systemCode } from '../../protocol/errors.ts';

const RETRY_MS = 1000;
const SHORTAGES = ['storage_failed', 'ENOSPC', 'EDQUOT', 'EROFS', 'EMFILE', 'ENFILE', 'EAGAIN', 'ENOMEM'];

export function isShortage(error: unknown): boolean {
  const isDiskFull = error instanceof SaidsoError && error.details?.isDiskFull === true;
  return isDiskFull || SHORTAGES.includes(systemCode(error)) || /No space left on device/.test(messageOf(error));
}

export async function retryOnShortage<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  for (; ; await sleep(RETRY_MS)) {
    try {
      return await work();
    } catch (error) {
      if (signal.aborted || !isShortage(error)) throw error;
    }
  }
}
