import { isAbsolute, normalize, relative, resolve } from 'node:path';
import type { worktreeMethods } from '../../../protocol/methods/worktrees.ts';
import type { Params } from '../../../protocol/methods.ts';
import { topOfCheckout } from '../../git/checkout.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { withWarning } from '../../text/warning.ts';
import { findDispatch, readableRun } from '../access/lookup.ts';
import type { Context, Requester } from '../context.ts';
import { diffOnWorkerHost } from '../links/home/far-work.ts';
import type { Handlers } from '../rpc/call.ts';
import { merge } from '../rpc/merging.ts';
import { changesView } from '../views/proof.ts';
import { worktreeErrors } from '../wording/worktrees.ts';
import { requireWorktree } from '../worktrees/rows.ts';

/** A worker's name means its newest dispatch, if it has had one. */
function workOf(
  ctx: Context,
  actor: Requester,
  { name, run }: Params<'diff'>,
): { worker: WorkerRow; commit: string | undefined } {
  const { workers, dispatches, snapshots } = ctx.store;
  const scope = readableRun(ctx, actor, run);
  const named = scope && workers.named(name, scope.id);
  const dispatch = named ? dispatches.newestOf(named.id) : findDispatch(ctx, actor, name, () => scope);
  const snapshot = dispatch && snapshots.of(dispatch.id);
  return {
    worker: requireWorktree(named ?? workers.get(dispatch?.workerId as string)),
    commit: snapshot && changesView(ctx, snapshot, 'short').commit,
  };
}

/**
 * A path may be relative to the top of the repository, as a diff prints it, or to the caller's folder, as in git. Returns each
 * reading that is possible, relative to the top.
 */
function pathsFromTop(path: string, cwd: string | null): string[] {
  const absolute = resolve(cwd ?? '/', path);
  const top = topOfCheckout(absolute);
  const readings = [
    ...(top === undefined ? [] : [relative(top, absolute) || '.']),
    ...(isAbsolute(path) || (top !== undefined && /^\.(\/|$)/.test(path)) || normalize(path).split('/')[0] === '..'
      ? []
      : [path]),
  ];
  if (readings.length > 0) return readings;
  throw worktreeErrors.outsideCheckout(path);
}

export const worktreeHandlers: Handlers<keyof typeof worktreeMethods> = {
  async diff(call, params) {
    const { ctx, services } = call;
    const { worker, commit } = await call.step((actor) => workOf(ctx, actor, params));
    const { cwd } = ctx.processes.kernel.details(call.actor.pid);
    const range = { commit, stat: params.stat, paths: params.paths?.flatMap((path) => pathsFromTop(path, cwd)) };
    const diff = await diffOnWorkerHost(ctx, services.links, worker, range);
    // Runs as a step to apply backpressure to a client that is not reading.
    return call.step(() =>
      withWarning(diff, diff.patch === '' && range.paths?.length ? 'Nothing has changed under those paths.' : undefined),
    );
  },

  merge,
};
