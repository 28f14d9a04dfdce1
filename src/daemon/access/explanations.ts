// What a caller that admission has refused is told.

import { SaidsoError } from '../../../protocol/errors.ts';
import { type Claim, CODE_OF_GROUND, type Refused } from '../../rules/admission.ts';
import { describeCaller } from '../../rules/caller.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { Context, Requester } from '../context.ts';
import { ownTaskAdvice, rebindCommand } from './advice.ts';

function explain(
  ctx: Context,
  actor: Requester,
  { ground, target }: Refused<DispatchRow>,
  claim: Claim,
): [message: string, next: string] {
  const { store } = ctx;
  const { caller } = actor;
  const own = caller.worker && store.dispatches.newestOf(caller.worker.id);
  const workerId = target?.workerId ?? caller.intrudes[0]?.id;
  const worker = workerId === undefined ? undefined : store.workers.get(workerId);
  const rebind = worker && rebindCommand(ctx, actor, worker);
  const handOver = rebind ? `If you are ${worker?.name} now, have the coordinator run: ${rebind}` : 'saidso whoami';
  const isItsToEnd = target?.endedAt === null && caller.runs.includes(target.runId);
  const asCoordinator = isItsToEnd ? `To end the dispatch yourself: saidso abandon ${target.id}` : 'saidso status';
  const claimed =
    claim.from && claim.from !== caller.worker?.name && store.workers.isNameKnown(claim.from) ? claim.from : worker?.name;

  switch (ground) {
    case 'unknown_dispatch':
      return [
        `No single dispatch has the id ${claim.dispatch}.${own ? ` Yours is ${own.id}.` : ''}`,
        own ? 'saidso brief' : 'saidso whoami',
      ];
    case 'another_worker':
      return [`Only worker ${claimed} can speak for ${claimed}.`, caller.worker ? ownTaskAdvice(ctx, actor) : asCoordinator];
    case 'coordinator':
      return ['Only a worker can do that.', asCoordinator];
    case 'intruder':
      return [
        `Worker ${worker?.name} is pinned to pid ${worker?.pid}${worker?.presence === 'exited' ? ', which has exited' : ''}.`,
        handOver,
      ];
    case 'unverified':
      return [
        'Only the pinned process of a worker, and its descendants, can do that.',
        caller.decidedBy?.sharedHost?.cure ?? handOver,
      ];
    case 'no_dispatch':
      return ['You have no dispatch yet.', 'saidso brief --wait'];
    case 'other_task':
      return [`That digest is not of the task of dispatch ${target?.id}.`, `saidso brief --dispatch ${target?.id}`];
    case 'which_dispatch':
      return ['Your process has had more than one dispatch, so a report must name its own with --dispatch.', 'saidso brief'];
    case 'inactive':
      return [`Dispatch ${target?.id} is ${target?.state}.`, 'Stop working on it. For the next task: saidso brief --wait'];
  }
}

export function refusalError(
  ctx: Context,
  actor: Requester,
  refused: Refused<DispatchRow>,
  claim: Claim,
  postscript = '',
): SaidsoError {
  const [message, next] = explain(ctx, actor, refused, claim);
  return new SaidsoError(
    CODE_OF_GROUND[refused.ground],
    `${message} You are ${describeCaller(actor.caller)}.${postscript}`,
    next,
  );
}
