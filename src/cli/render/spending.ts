// Time and tokens, for people.

import type { PlanStatus } from '../../../protocol/methods/status.ts';
import type { Dispatch } from '../../../protocol/objects.ts';
import { isFinal } from '../../../protocol/states.ts';
import type { RunTotals, Spending } from '../../../protocol/usage.ts';
import { countedTokens, elapsedOn } from '../../rules/spending.ts';
import { describeDuration } from '../../text/duration.ts';
import { shortTokens } from '../../text/tokens.ts';
import { describeCost } from '../../text/usage.ts';

/** The time and usage of the dispatch's whole task. An earlier attempt has only its own. */
export function spendingIn({ total, createdAt, changedAt, state, usage }: Dispatch): Spending {
  return (
    total ?? { startedAt: createdAt, endedAt: isFinal(state) || state === 'exited' ? changedAt : null, usage: usage ?? null }
  );
}

function inSeconds(ms: number): string {
  return ms < 1000 ? '0s' : describeDuration(ms);
}

export function timeCell({ startedAt, endedAt }: Spending): string {
  return startedAt ? inSeconds((endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt)) : '';
}

/** The tokens that a limit counts. */
export function tokensCell({ usage }: Pick<Spending, 'usage'>): string {
  return usage ? `${shortTokens(countedTokens(usage))} ${describeCost(usage.costUsd)}`.trimEnd() : '';
}

/** Empty for a run that has had no work. */
export function describeTotals(
  { workedMs, workingSince, usage, timeLimitMs, tokenLimit }: RunTotals,
  { isTerse = false } = {},
): string {
  if (workedMs === 0 && workingSince === null) return '';
  const worked = inSeconds(
    elapsedOn({ workedMs, workingSince: workingSince === null ? null : Date.parse(workingSince) }, Date.now()),
  );
  if (isTerse) return [worked, usage && tokensCell({ usage })].filter(Boolean).join(', ');
  const limited = (spent: string, limit: string | null): string => (limit ? `${spent} (limit ${limit})` : spent);
  const parts = [
    limited(worked, timeLimitMs === null ? null : describeDuration(timeLimitMs)),
    (usage || tokenLimit) &&
      limited(`${shortTokens(countedTokens(usage))} tokens`, tokenLimit === null ? null : shortTokens(tokenLimit)),
    usage?.cachedTokens && `${shortTokens(usage.cachedTokens)} cached`,
    describeCost(usage?.costUsd),
  ];
  return parts.filter(Boolean).join(', ');
}

export function describeWaits({ waits = [] }: PlanStatus): string[] {
  return waits.map(({ agent, until }) => {
    const at = new Date(until);
    const when = `${at.toTimeString().slice(0, 5)} (in ${inSeconds(at.getTime() - Date.now())})`;
    return agent
      ? `${agent} is at its usage limit, and its tasks wait until ${when}`
      : `workers die right after their launch, so the next launch waits until ${when}`;
  });
}
