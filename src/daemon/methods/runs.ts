import type { runMethods } from '../../../protocol/methods/runs.ts';
import type { Result } from '../../../protocol/methods.ts';
import { joinWarnings, withWarning } from '../../text/warning.ts';
import { findRun, requireReadableRun } from '../access/lookup.ts';
import { joinRun, leaveRun } from '../access/operators.ts';
import { createRun, refuseWorkers, takeOver } from '../access/ownership.ts';
import type { Requester } from '../context.ts';
import { removeAbandonedMirrors } from '../links/far/mirrors.ts';
import { linksWithPrunedWorktrees, pruneFarWorktrees } from '../links/home/far-worktrees.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { callerOf } from '../rpc/caller.ts';
import { whenClosed } from '../rpc/closing.ts';
import { runView } from '../views/rows.ts';
import { askToClose } from '../workers/closing.ts';
import { pruneOldRuns, pruneRuns, purge, requirePrunable } from '../workers/pruning.ts';
import { describeKept, forgetWorktrees, pruneWorktrees } from '../worktrees/removing.ts';

/** Closes the run's finished workers, and then removes the run. */
function pruneOne(call: Call, given: string | undefined): Promise<Result<'prune'>> {
  const { ctx } = call;
  const closeFinished = (actor: Requester): { runId: string; workerIds: string[] } => {
    refuseWorkers(ctx, actor, 'prune');
    const run = requireReadableRun(ctx, actor, given, 'prune');
    const finished = requirePrunable(ctx, actor, run, { mayClose: run.remoteId === null });
    for (const worker of finished) askToClose(ctx, actor, worker, {});
    return { runId: run.id, workerIds: finished.map(({ id }) => id) };
  };
  return call.preparedChange(closeFinished, async ({ runId, workerIds }) => {
    await whenClosed(call, workerIds, () => true);
    return call.change((actor) => {
      const run = findRun(ctx, actor, runId);
      requirePrunable(ctx, actor, run, { mayClose: false });
      return { runs: pruneRuns(ctx, actor, [run]), kept: [] };
    });
  });
}

export const runHandlers: Handlers<keyof typeof runMethods> = {
  run_create(call, params) {
    return call.change((actor) => ({ run: runView(call.ctx, createRun(call.ctx, actor, params).run) }));
  },

  run_list(call) {
    const { runs, dispatches } = call.ctx.store;
    return call.step(({ caller }) => ({
      runs: runs.list().map((run) => ({
        ...runView(call.ctx, run),
        mine: caller.runs.includes(run.id),
        joined: caller.operates.includes(run.id),
        active: dispatches.active(run.id).length,
      })),
    }));
  },

  run_takeover(call, params) {
    const { ctx } = call;
    return call.change((actor) => ({ run: runView(ctx, takeOver(ctx, actor, findRun(ctx, actor, params.run), params).run) }));
  },

  run_join(call, params) {
    const { ctx } = call;
    return call.change((actor) => {
      const run = findRun(ctx, actor, params.run);
      joinRun(ctx, actor, run, params);
      return { run: runView(ctx, run) };
    });
  },

  run_leave(call, { run: given }) {
    const { ctx } = call;
    return call.change((actor) => {
      const run = given === undefined ? ctx.store.runs.find(actor.caller.operates[0] ?? '') : findRun(ctx, actor, given);
      return { run: runView(ctx, leaveRun(ctx, actor, run)) };
    });
  },

  async prune(call, { olderThanMs, run }) {
    const { ctx } = call;
    const before = olderThanMs === undefined ? undefined : Date.now() - olderThanMs;
    const result = await (before === undefined
      ? pruneOne(call, run)
      : call.change((actor) => {
          refuseWorkers(ctx, actor, 'prune');
          return pruneOldRuns(ctx, actor, before);
        }));
    const expected = linksWithPrunedWorktrees(ctx);
    await purge(ctx, before);
    await call.services.checkouts.tidy();
    const [own, far] = await Promise.all([pruneWorktrees(ctx), pruneFarWorktrees(ctx, call.services.links, expected)]);
    await forgetWorktrees(
      ctx,
      own.map(({ path }) => path),
    );
    await removeAbandonedMirrors(ctx, callerOf(call));
    const worktrees = [...own, ...far.worktrees];
    const kept = worktrees.flatMap(({ path, host, reason }) =>
      reason ? describeKept(host ? `${host}:${path}` : path, reason) : [],
    );
    return withWarning(worktrees.length > 0 ? { ...result, worktrees } : result, joinWarnings(...kept, ...far.warnings));
  },
};
