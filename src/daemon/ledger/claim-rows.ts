// A claim is a report that was admitted, and waits for a snapshot or a check. Until its verdict the dispatch stays active.

import type { ChangeOf } from '../../../protocol/changes.ts';
import type { ClaimRow } from '../../store/claims.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { Context } from '../context.ts';
import { reportView } from './views.ts';

export type Verdict = Pick<ChangeOf<'judged'>, 'verdict' | 'exit' | 'tail' | 'reason'>;

/** Most dispatches can have no claim, and are spared the queries. */
export function takesClaims({ store }: Context, { checkCommand, workerId }: DispatchRow): boolean {
  return checkCommand !== null || store.workers.get(workerId).worktree !== null;
}

export function openClaimOf(ctx: Context, dispatch: DispatchRow): ClaimRow | undefined {
  return takesClaims(ctx, dispatch) ? ctx.store.claims.openOf(dispatch.id) : undefined;
}

export function isChecked({ checkCommand }: DispatchRow, { outcome }: Pick<ClaimRow, 'outcome'>): boolean {
  return checkCommand !== null && outcome === 'succeeded';
}

/** A claim that settles nothing is kept as a refusal with the same id, so both ends of a link have it, and `accept` can take it. */
export function closeClaim(ctx: Context, claim: ClaimRow, { verdict, exit, tail, reason }: Verdict): void {
  const { claims, dispatches, refusals } = ctx.store;
  const { id, dispatchId } = claim;
  const { runId } = dispatches.get(dispatchId);
  claims.close(runId, id, verdict, exit, [tail, reason && `[saidso: ${reason}]`].filter(Boolean).join('\n'));
  if (verdict === 'passed') return;
  const code = verdict === 'failed' ? 'check_failed' : 'dispatch_inactive';
  const refusal = { id, dispatchId, callerKey: 'claim', code, method: 'worker_done', caller: JSON.parse(claim.caller), reason };
  refusals.add(runId, refusal, reportView(ctx, claim));
}
