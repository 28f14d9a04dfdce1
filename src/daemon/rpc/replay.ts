// A change that is sent again with its request id takes effect once, and gets its first result again.

import { hash } from 'node:crypto';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Method } from '../../../protocol/methods.ts';
import { isParty } from '../../rules/caller.ts';
import type { Context, Requester } from '../context.ts';

export function digestOf(method: Method, params: Record<string, unknown>): string {
  // A retry waits only for the time that is left, and may come from another process. None of that is part of the content.
  const { timeoutMs: _timeout, hint: _hint, short: _short, ...content } = params;
  // The first release ignored `keep` in a question, and a question that it parked is sent again after an upgrade.
  if (method !== 'inbox') delete content.keep;
  // So would a retry that it began, which had no `env`.
  if (method === 'retry') delete content.env;
  return hash('sha256', method + JSON.stringify(content), 'base64');
}

/** Only a party lasts from one try to the next. */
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
