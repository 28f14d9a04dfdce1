import type { taskMethods } from '../../../protocol/methods/tasks.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import { isUnfinished } from '../../../protocol/states.ts';
import { type Task, taskSpec } from '../../../protocol/tasks.ts';
import { topOfCheckout } from '../../git/checkout.ts';
import { listSome } from '../../git/paths.ts';
import { isInReview } from '../../rules/review.ts';
import { withWarning } from '../../text/warning.ts';
import { ownedRun, ownedTask, readableRun, requireReadableRun } from '../access/lookup.ts';
import { otherRunsView } from '../access/other-runs.ts';
import { checkRunFor, ensureRun } from '../access/ownership.ts';
import { describeMissing } from '../landing/missing.ts';
import { unblockCleared } from '../landing/obstacles.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { callerOf, callerWithLimitsOf } from '../rpc/caller.ts';
import { addRequestedTasks, readRequestedTasks } from '../rpc/planning.ts';
import { retry } from '../rpc/retrying.ts';
import { describeUnmetered } from '../tasks/budgets.ts';
import { requestedTask } from '../tasks/requested.ts';
import { queueRetries } from '../tasks/retry.ts';
import { setRunOptions } from '../tasks/run-options.ts';
import { approveTask, cancelTask } from '../tasks/steering.ts';
import { remainingIn, resultsOf } from '../views/results.ts';
import { isInReach, runView } from '../views/rows.ts';
import { TaskViews } from '../views/tasks.ts';
import { requestErrors } from '../wording/requests.ts';
import { runErrors } from '../wording/runs.ts';
import { abandonUnstopped } from '../workers/closing.ts';
import { makeLandBranch } from '../worktrees/land-branch.ts';
import { checkoutAt } from '../worktrees/rows.ts';

/** Like `stop`, resolves once each dispatch has ended or become `stop_unknown`. */
async function cancel(call: Call, { name, all, run, graceMs }: Params<'task_cancel'>): Promise<Result<'task_cancel'>> {
  const { ctx } = call;
  const { tasks, dispatches } = ctx.store;
  if ((name === undefined) === !all) throw requestErrors.needsOneOf('task cancel', "one task's name, or all, and not both");
  const { ids, attempts } = await call.change((actor) => {
    const chosen =
      name === undefined
        ? tasks
            .inRun(ownedRun(ctx, actor, run).id)
            .filter(({ state, landing }) => isUnfinished(state) || state === 'blocked' || landing !== null)
        : [ownedTask(ctx, actor, name, run)];
    // In reverse order, so that cancelling a task does not first block its dependents.
    for (const { id } of chosen.toReversed()) cancelTask(ctx, actor, tasks.get(id), graceMs);
    const running = chosen
      .flatMap((task) => (isInReview(task) ? (tasks.reviewerOf(task.id) ?? []) : task))
      .filter(({ state }) => state === 'running');
    return {
      ids: chosen.map(({ id }) => id),
      attempts: running.map(({ dispatchId, workerId }) => ({ id: dispatchId as string, workerId: workerId as string })),
    };
  });
  return call.until(
    attempts.map(({ workerId }) => workerId),
    undefined,
    (actor) => {
      const rows = attempts.flatMap(({ id }) => dispatches.find(id) ?? []);
      if (rows.some(({ state }) => state === 'stopping')) return undefined;
      for (const dispatch of rows) if (actor.caller.runs.includes(dispatch.runId)) abandonUnstopped(ctx, actor, dispatch);
      const views = new TaskViews(call.ctx);
      const shown = ids.flatMap((id) => tasks.find(id) ?? []).map((task) => views.of(task));
      const unreachable = rows.map(({ workerId }) => ctx.store.workers.get(workerId)).filter((worker) => !isInReach(ctx, worker));
      const warning = `A link is down, so these go on until it is back: ${listSome(unreachable.map((worker) => worker.name))}.`;
      return { task: shown[0] ?? null, tasks: shown, warning: unreachable.length > 0 ? warning : undefined };
    },
  );
}

async function retryTasks(call: Call, params: Params<'task_retry'>): Promise<Result<'task_retry'>> {
  const { ctx } = call;
  const { tasks } = ctx.store;
  const { name, all, run } = params;
  if ((name === undefined) === !all) throw requestErrors.needsOneOf('task retry', "one task's name, or all, and not both");
  if (name !== undefined) {
    const { task, begun, warning } = await retry(call, (actor) => ownedTask(ctx, actor, name, run), params);
    return { task, tasks: [task], begun, warning };
  }
  return call.change((actor) => {
    const chosen = tasks.inRun(ownedRun(ctx, actor, run).id).filter(({ state }) => state === 'failed' || state === 'cancelled');
    if (chosen.some(({ host }) => host === '')) call.services.eligibility.requireEligible(actor.pid);
    queueRetries(ctx, actor, chosen, params, callerWithLimitsOf(call, params.env));
    const views = new TaskViews(ctx);
    const shown = chosen.map(({ id }) => views.of(tasks.get(id)));
    return { task: shown[0] ?? null, tasks: shown, begun: [] };
  });
}

export const taskHandlers: Handlers<keyof typeof taskMethods> = {
  async task_add(call, params) {
    const { run, transient, env } = params;
    const { tasks, warning } = await call.preparedChange(
      (actor) => checkRunFor(call.ctx, actor, params),
      () => addRequestedTasks(call, { run, transient, env }, [requestedTask(taskSpec.parse(params))], false),
    );
    return { task: tasks[0] as Task, warning };
  },

  plan(call, params) {
    return call.preparedChange(
      (actor) => params.dryRun || checkRunFor(call.ctx, actor, params),
      async () => {
        const { requested, options } = await readRequestedTasks(call, params);
        return addRequestedTasks(call, params, requested, true, options);
      },
    );
  },

  async task_list(call, { run, changedSince, timeoutMs = 0 }) {
    const { tasks, runs } = call.ctx.store;
    const runId = await call.step((actor) => readableRun(call.ctx, actor, run)?.id ?? '');
    return call.until(['any'], timeoutMs, (actor, isLast) => {
      const revision = tasks.lastTurn(runId);
      if (revision === changedSince && !isLast) return undefined;
      const rows =
        changedSince === undefined
          ? tasks.inRun(runId)
          : [
              ...[...tasks.inState(runId, 'running'), ...tasks.atLanding(runId, 'pending')].filter(
                ({ turn }) => turn <= changedSince,
              ),
              ...tasks.changedSince(runId, changedSince),
            ];
      const views = new TaskViews(call.ctx);
      return {
        tasks: rows.map((task) => views.of(task)),
        counts: tasks.counts(runId),
        held: tasks.heldPlanned(runId).length || undefined,
        jobs: runs.settingsOf(runId).jobs,
        revision,
        otherRuns: runId === '' ? otherRunsView(call.ctx, actor) : undefined,
      };
    });
  },

  task_approve(call, params) {
    return call.change((actor) => {
      const task = ownedTask(call.ctx, actor, params.name, params.run);
      approveTask(call.ctx, actor, task, params.text);
      return { task: new TaskViews(call.ctx).of(call.ctx.store.tasks.get(task.id)) };
    });
  },

  task_retry: retryTasks,

  task_cancel: cancel,

  run_jobs(call, { jobs, run: given }) {
    const { ctx } = call;
    return call.change((actor) => {
      const run = ownedRun(ctx, actor, given);
      setRunOptions(ctx, actor, run.id, { jobs });
      return { run: runView(ctx, run), jobs };
    });
  },

  async run_set(call, params) {
    const { ctx } = call;
    if (params.land) {
      const [runId, caller] = [await call.step((actor) => checkRunFor(ctx, actor, params)?.id), callerOf(call, params)];
      // Outside a checkout, the branch is made later, when the first task needs it.
      if (topOfCheckout(caller.cwd) !== undefined) await makeLandBranch(ctx, runId, await checkoutAt(ctx, caller), params.land);
    }
    return call.change((caller) => {
      const { actor, run } = ensureRun(ctx, caller, params);
      const { tasks } = ctx.store;
      const unfinished = params.tokenLimit ? tasks.inRun(run.id).filter(({ state }) => isUnfinished(state)) : [];
      const specs = unfinished.map((task) => ({ ...tasks.optionsOf(task), name: task.name }));
      const warning = describeUnmetered(specs, run.usage === null && ctx.store.dispatches.countAtWork(run.id) === 0);
      return { run: runView(ctx, run), ...setRunOptions(ctx, actor, run.id, params, {}, () => callerOf(call, params)), warning };
    });
  },

  async results(call, { run, wait, timeoutMs }) {
    const { ctx } = call;
    const runId = await call.step((actor) => requireReadableRun(ctx, actor, run, 'results').id);
    await unblockCleared(ctx, ctx.store.landings.inRun(runId, 'blocked'));
    const results = await call.until(['any'], wait ? timeoutMs : 0, (_actor, isLast) => {
      if (!ctx.store.runs.find(runId)) throw runErrors.pruned();
      return remainingIn(ctx, runId) > 0 && !isLast ? undefined : resultsOf(ctx, runId, call.form);
    });
    return withWarning(results, await describeMissing(ctx, runId).catch(() => undefined));
  },
};
