// How a worker is told that its check has failed.

import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { ClaimRow } from '../../store/claims.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { Context } from '../context.ts';
import { checkView } from '../ledger/proof-views.ts';

export function latestFailure(ctx: Context, dispatch: DispatchRow): ClaimRow | undefined {
  const latest = dispatch.checkCommand === null ? undefined : ctx.store.claims.of(dispatch.id).at(-1);
  return latest?.state === 'failed' ? latest : undefined;
}

export function unshownFailure(ctx: Context, dispatch: DispatchRow): ClaimRow | undefined {
  const failure = latestFailure(ctx, dispatch);
  return failure?.isShown ? undefined : failure;
}

/** Notes that the worker has been told of these failed checks. Ids of another worker's claims are ignored. */
export function markShown({ store }: Context, workerId: string, claimIds: string[]): void {
  for (const { id, dispatchId, state, isShown } of claimIds.flatMap((each) => store.claims.find(each) ?? [])) {
    if (state === 'failed' && !isShown && store.dispatches.get(dispatchId).workerId === workerId) store.claims.markShown(id);
  }
}

export function describeFailure(ctx: Context, claim: ClaimRow, tailCharacters: number = LIMITS.textBytes): SaidsoError {
  const { id, checkAttempts, endedAt, state } = ctx.store.dispatches.get(claim.dispatchId);
  const attempt =
    ctx.store.claims
      .of(id)
      .filter((each) => each.state === 'failed')
      .findIndex((each) => each.id === claim.id) + 1;
  const { exit, tail } = checkView(ctx, claim);
  const output = tail === '' ? 'It printed nothing.' : `The end of its output:\n${tail.slice(-tailCharacters).toWellFormed()}`;
  const status = exit?.code ? ` with status ${exit.code}` : '';
  return new SaidsoError(
    'check_failed',
    `The check failed${status}, so your report does not count (attempt ${attempt} of ${checkAttempts}). ${output}`,
    endedAt === null
      ? 'Mend that and report again. If you cannot, report with --outcome failed.'
      : `The dispatch is ${state}. For the next task: saidso brief --wait`,
  );
}
