// A change that is resent with the same request id takes effect once, and returns the first result again.

import { hash } from 'node:crypto';
import type { Method } from '../../../protocol/methods.ts';
import { isParty } from '../../rules/caller.ts';
import type { Context, Requester } from '../context.ts';
import { requestErrors } from '../wording/requests.ts';

export function digestOf(method: Method, params: Record<string, unknown>): string {
  // These params may differ in a repeat, which waits only for the remaining time and may come from another process.
  const { timeoutMs: _timeout, hint: _hint, short: _short, ...content } = params;
  // Also left out, to match the digests of stored receipts: the `keep` of a question, and the `env` of a retry.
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
  throw requestErrors.reusedId(requestId);
}
