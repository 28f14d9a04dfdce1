// Handles `merge`: resolves the names, queues the landings and waits for them to end.

import type { SaidsoError } from '../../../protocol/errors.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import { readBranch } from '../../git/branch.ts';
import { homeFlagValue } from '../../home/paths.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { LandingRow, Setback } from '../../store/landings.ts';
import { joinWarnings } from '../../text/warning.ts';
import { ownedDispatch, ownedRun, requireOwner } from '../access/lookup.ts';
import type { Context, Requester } from '../context.ts';
import type { MergePlan } from '../landing/merging.ts';
import { landedWarnings, planMerge, queueMerge, requireMergeable, unmergedIn } from '../landing/merging.ts';
import { workOf } from '../landing/work.ts';
import { subjectOfLanding } from '../views/landings.ts';
import { landingErrors } from '../wording/landing.ts';
import { requestErrors } from '../wording/requests.ts';
import { checkoutAt } from '../worktrees/rows.ts';
import type { Call } from './call.ts';
import { callerOf } from './caller.ts';

type Merged = Result<'merge'>;

function chosenDispatches(
  ctx: Context,
  actor: Requester,
  { name, names, all, run, force = false }: Params<'merge'>,
): DispatchRow[] {
  if ([name, names, all || undefined].filter((given) => given !== undefined).length !== 1)
    throw requestErrors.needsOneOf('merge', 'one of name, names and all');
  if (all) return unmergedIn(ctx, ownedRun(ctx, actor, run).id);
  const chosen = (names ?? [name as string]).map((dispatch) => ownedDispatch(ctx, actor, { dispatch, run }));
  if (name !== undefined) requireMergeable(ctx, chosen[0] as DispatchRow, force);
  return chosen;
}

function hasEnded({ state }: LandingRow): boolean {
  return state !== 'queued' && state !== 'checking';
}

function errorOf(ctx: Context, landing: LandingRow, merged?: Merged['merged']): SaidsoError {
  return landingErrors.notLanded(subjectOfLanding(ctx, landing), landing.setback as Setback, merged);
}

/** `commit` is the branch's tip. */
function resultOf(ctx: Context, { refused }: MergePlan, landings: LandingRow[], commit: string): Merged {
  const landed = landings.filter(({ state }) => state === 'landed').map((landing) => workOf(ctx, landing));
  const failed = landings.filter((landing) => hasEnded(landing) && landing.state !== 'landed');
  const errors = [
    ...[...refused].map(([{ workerId }, error]) => [ctx.store.workers.get(workerId).name, error] as const),
    ...failed.map((landing) => [workOf(ctx, landing).worker.name, errorOf(ctx, landing)] as const),
  ];
  const newlyLanded = landed.filter(({ landing }) => !landing.isShown);
  return {
    commit,
    alreadyMerged: newlyLanded.length === 0 && landed.length === landings.length && errors.length === 0,
    merged: landed.map(({ worker, landing }) => ({ name: worker.name, commit: landing.commitId })),
    left: errors.map(([name, error]) => ({
      name,
      code: error.code,
      reason: error.message,
      next: error.forHome(homeFlagValue(ctx.home, {})).next,
    })),
    checked: [...new Set(newlyLanded.flatMap(({ landing }) => landing.checkedAt ?? []))],
    warning: joinWarnings(...landed.flatMap((work) => landedWarnings(ctx, work))),
  };
}

/** The landing continues if the call times out or is interrupted. Repeating the call waits for the same landing. */
export function merge(call: Call, params: Params<'merge'>): Promise<Merged> {
  const { ctx } = call;
  const { landings } = ctx.store;
  const { name, check, noVerify, timeoutMs, force = false } = params;
  const terms = { ...(check !== undefined && { check }), ...(noVerify && { noVerify }) };
  return call.preparedChange(
    (actor) => chosenDispatches(ctx, actor, params),
    async (chosen) => {
      const caller = callerOf(call, params);
      const plan = await planMerge(ctx, call.services.links, await checkoutAt(ctx, caller), chosen, force);
      const [refusal] = plan.refused.values();
      if (name !== undefined && refusal) throw refusal;
      const ids = await call.step((actor) => {
        const runIds = new Set(chosen.map(({ runId }) => runId));
        for (const runId of runIds) requireOwner(ctx, actor, runId);
        return queueMerge(ctx, actor, plan, terms, caller);
      });
      const current = (): LandingRow[] => ids.flatMap((id) => landings.find(id) ?? []);
      const hasAllEnded = (): boolean => ids.findLast((id) => landings.isAtWork(id)) === undefined;
      await call.until(
        chosen.map(({ runId }) => runId),
        timeoutMs,
        (_actor, isLast) => isLast || hasAllEnded() || undefined,
      );
      const tip = (await readBranch(plan.checkout, plan.target.ref))?.tip ?? plan.tip;
      if (!hasAllEnded()) return call.step(() => ({ ...resultOf(ctx, plan, current(), tip), checking: true as const }));
      return call.change(() => {
        const ended = current();
        const own = ended.find(({ dispatchId }) => name !== undefined && dispatchId === chosen[0]?.id);
        const result = resultOf(ctx, plan, ended, tip);
        for (const { id, isShown } of ended) if (!isShown) landings.update(id, { isShown: 1 });
        return own && own.state !== 'landed' ? errorOf(ctx, own, result.merged) : result;
      });
    },
  );
}
