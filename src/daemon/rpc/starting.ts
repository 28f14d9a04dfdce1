// Finds the base commit of a worktree that `start` makes, and sends that commit to the worker's host.
import { systemCode } from '../../../protocol/errors.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { Launch } from '../../../protocol/placement.ts';
import type { Checkout } from '../../git/checkout.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { checkRunFor } from '../access/ownership.ts';
import { checkoutToSend } from '../links/home/far-places.ts';
import type { Uplink } from '../links/home/uplink.ts';
import type { Attempt } from '../tasks/attempt.ts';
import { sendStartingCode } from '../tasks/starting-code.ts';
import { codeErrors, describeUnrelated } from '../wording/code.ts';
import { beginsOnConfinedWork } from '../worktrees/confinement.ts';
import { makeLandBranch } from '../worktrees/land-branch.ts';
import { checkoutAt } from '../worktrees/rows.ts';
import type { Call } from './call.ts';
import { callerOf } from './caller.ts';

type Request = Pick<Params<'start'>, 'run' | 'transient' | 'cwd' | 'env'>;
type Start = Pick<Attempt, 'placement' | 'farWorktree'> & { warning?: string | undefined };

/** How long, and how many times, `start` waits for a link that drops during a transfer. */
const RECONNECT_WAIT_MS = 30_000;
const MAX_RECONNECTS = 3;

/** Repeats `send` once a dropped link is back. For a planned task, the scheduler repeats the launch instead. */
async function retryOnLinkDown<T>(call: Call, link: Uplink, send: () => Promise<T>): Promise<T> {
  for (let reconnects = 0; ; reconnects++) {
    const wasUp = link.isUp;
    try {
      return await send();
    } catch (error) {
      if (systemCode(error) !== 'link_down' || !wasUp || reconnects === MAX_RECONNECTS) throw error;
      await call.until([link.id], RECONNECT_WAIT_MS, (_actor, isLast) => link.isUp || isLast || undefined);
    }
  }
}

/** In a run with `land`, a worktree begins at that branch's tip. */
export async function placeWorktreeLaunch(
  call: Call,
  request: Request,
  worker: Pick<WorkerRow, 'id' | 'name'>,
  launch: Launch,
  link: Uplink | undefined,
): Promise<Start> {
  const { ctx, services } = call;
  const runId = await call.step((actor) => checkRunFor(ctx, actor, request)?.id);
  const land = runId === undefined ? null : ctx.store.runs.settingsOf(runId).land;
  const baseIn = async (origin: () => Promise<Checkout>): Promise<string | undefined> =>
    launch.base ?? (land === null ? undefined : makeLandBranch(ctx, runId, await origin(), land));
  if (!link) return { placement: { launch: { ...launch, base: await baseIn(() => checkoutAt(ctx, callerOf(call, request))) } } };

  const site = { caller: callerOf(call, { env: request.env }), links: services.links, link };
  const clone = launch.cwd === undefined ? undefined : { cwd: launch.cwd, base: launch.base };
  const origin = await checkoutToSend(ctx, site.caller, clone !== undefined);
  const code = { base: origin && (await baseIn(async () => origin)), sources: [] };
  const farStart = origin && (await retryOnLinkDown(call, link, () => sendStartingCode(ctx, site, origin, worker, code, clone)));
  if (!farStart) {
    if (land !== null) throw codeErrors.cannotLand(worker.name, link.name);
    return { warning: origin && clone && describeUnrelated(link.name, clone.cwd, origin.directory) };
  }
  const { cwd, row } = farStart;
  const confine = launch.confine ?? ((await beginsOnConfinedWork(ctx, row)) || undefined);
  return { placement: { launch: { ...launch, cwd, base: row.base, confine } }, farWorktree: row };
}
