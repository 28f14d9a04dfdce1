// A change that is sent again with its request id takes effect once, and gets its first result again.

import { hash } from 'node:crypto';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Method } from '../../../protocol/methods.ts';
import { isParty } from '../../rules/caller.ts';
import type { Context, Requester } from '../context.ts';

export function digestOf(method: Method, params: Record<string, unknown>): string {
  // These are left out, because a repeat waits only for the time that is left, and may come from another process.
  const { timeoutMs: _timeout, hint: _hint, short: _short, ...content } = params;
  // A request that an older daemon took may be sent again after an upgrade, and must have the same digest. So this leaves out
  // what those daemons ignored: `keep` in a question, and `env` in a retry.
  if (method !== 'inbox') delete content.keep;
  if (method === 'retry') delete content.env;
  return hash('sha256', method + JSON.stringify(content), 'base64');
}

/** The key under which a caller's receipts are kept. Only a party has one, since no other caller can be recognised again. */
export function partyOf({ caller }: Requester): string | undefined {
  return isParty(caller) ? caller.decidedBy?.incarnation : undefined;
}

export function earlierResult<T>({ store }: Context, actor: Requester, requestId: string, digest: string): T | undefined {
  const party = partyOf(actor);
  const receipt = party && store.receipts.find(requestId, party);
  if (!receipt) return undefined;
  if (receipt.digest === digest) return receipt.result as T;
  throw new SaidsoError(
    'conflict',
    `The request id ${requestId} was used before, for other content.`,
    'Make a new request id for each change.',
  );
}
