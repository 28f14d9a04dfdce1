import { resolve } from 'node:path';
import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { taskMethods } from '../../../protocol/methods/tasks.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import { isUnfinished } from '../../../protocol/states.ts';
import { type Task, taskSpec } from '../../../protocol/tasks.ts';
import { nameSome } from '../../git/paths.ts';
import { atLine, inKeys, readPlan } from '../../plans/read.ts';
import { existing } from '../../store/database.ts';
import type { RunRow } from '../../store/runs.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { ownedRun, readableRun } from '../access/lookup.ts';
import { futureRun, runFor } from '../access/ownership.ts';
import type { Requester } from '../context.ts';
import { isInReach, runView } from '../ledger/views.ts';
import { adderOf, askerOf } from '../rpc/asker.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { type Additions, addTasks, previewTasks, setJobs } from '../tasks/adding.ts';
import { cautionsFor } from '../tasks/cautions.ts';
import { remainingIn, resultsOf } from '../tasks/results.ts';
import { approveTask, cancelTask, retryTask, taskIn } from '../tasks/steering.ts';
import { Vetter } from '../tasks/vetting.ts';
import { TaskViews } from '../tasks/views.ts';
import { additionsTo, type Wanted, wantedOf } from '../tasks/wanted.ts';
import { abandonUnstopped } from '../workers/closing.ts';

type Request = Pick<Params<'plan'>, 'run' | 'transient' | 'cwd' | 'env' | 'jobs' | 'dryRun'>;

export function viewsFor({ ctx, services }: Call): TaskViews {
  return new TaskViews(ctx, services.scheduler);
}

function ownedTask({ ctx }: Call, actor: Requester, { name, run }: { name: string; run?: string | undefined }): TaskRow {
  return taskIn(ctx, actor, ownedRun(ctx, actor, run), name);
}

function requireReadableRun({ ctx }: Call, actor: Requester, given: string | undefined): RunRow {
  const run = readableRun(ctx, actor, given);
  if (!run) throw new SaidsoError('not_found', 'You are in no run.', 'Name one with --run. To see them: saidso run list');
  return run;
}

async function readWanted(call: Call, params: Params<'plan'>): Promise<{ wanted: Wanted[]; jobs?: number | undefined }> {
  const { file, text, tasks } = params;
  if ([file, text, tasks].filter((given) => given !== undefined).length !== 1)
    throw new SaidsoError('invalid_params', 'Give one of file, text and tasks.', 'saidso plan --help');
  if (tasks) return { wanted: tasks.map((spec) => wantedOf(spec)) };
  const { cwd, env } = askerOf(call, params);
  const plan = await readPlan(file === undefined ? { text: text as string, cwd } : { file: resolve(cwd, file) }, env);
  const wanted = plan.tasks.map(({ spec, line, lines, afterLines }) =>
    wantedOf(spec, (error, key, nth) => atLine(plan.source, afterLines[nth ?? -1] ?? (key && lines[key]) ?? line, inKeys(error))),
  );
  return { wanted, jobs: plan.jobs };
}

/** A caller that has no run yet gets one with its first task. `planned` is the limit that a file gives. */
async function add(call: Call, request: Request, wanted: Wanted[], isPlan: boolean, planned?: number): Promise<Result<'plan'>> {
  const { ctx, services } = call;
  const { tasks, runs } = ctx.store;
  const { dryRun = false } = request;
  const runOf = (actor: Requester): string | undefined =>
    dryRun && request.run !== undefined
      ? requireReadableRun(call, actor, request.run).id
      : dryRun
        ? actor.caller.runs[0]
        : futureRun(ctx, actor, request)?.id;
  const compare = (runId: string | undefined): Additions => additionsTo(ctx, runId, wanted, { isPlan });
  // Compared outside the step, because a step encodes its value as JSON. The change compares again.
  const { additions } = compare(await call.step(runOf));
  if (!dryRun && additions.some(({ spec }) => spec.host === undefined)) services.fitness.requireFitToLaunch(call.actor.pid);
  const vetter = new Vetter(ctx, services.links, askerOf(call, request), dryRun);
  const vetted = await vetter.vet(additions);
  const resultOf = (runId: string | undefined, added: Additions, jobs: number, previews?: Map<string, Task>): Result<'plan'> => {
    const views = viewsFor(call);
    return {
      run: runId ?? null,
      tasks: wanted.map(({ spec: { name } }) => previews?.get(name) ?? views.of(existing(tasks.named(name, runId as string)))),
      added: added.additions.map(({ spec }) => spec.name),
      jobs,
      warning:
        [vetter.warning, ...cautionsFor(ctx, runId, wanted, added, { isPlan, dryRun })].filter(Boolean).join('\n') || undefined,
    };
  };
  if (dryRun)
    return call.step((actor) => {
      const runId = runOf(actor);
      const added = compare(runId);
      const isKnown = runId !== undefined && (planned === undefined || planned === runs.get(runId).plannedJobs);
      const jobs = request.jobs ?? (isKnown ? tasks.jobs(runId) : (planned ?? DEFAULTS.jobs));
      return resultOf(runId, added, jobs, previewTasks(ctx, runId, added, viewsFor(call)));
    });
  return call.change((caller) => {
    const { actor, run } = runFor(ctx, caller, request);
    const added = compare(run.id);
    setJobs(ctx, actor, run.id, request.jobs, planned);
    addTasks(ctx, actor, run.id, added, vetted, adderOf(call, request.env));
    return resultOf(run.id, added, tasks.jobs(run.id));
  });
}

/** Queues a task for another attempt, and warns of what that means for the tasks after it. Call it inside a change. */
export function sendBack(
  call: Call,
  actor: Requester,
  task: TaskRow,
  { note, env }: Pick<Params<'task_retry'>, 'note' | 'env'>,
): Result<'task_retry'> {
  const { ctx, services } = call;
  if (task.host === '') services.fitness.requireFitToLaunch(actor.pid);
  const { begun, shut } = retryTask(ctx, actor, task, note, adderOf(call, env));
  const warnings = [
    begun.length > 0 &&
      `These tasks have begun with its earlier work, and keep it unless you send them back too: ${nameSome(begun)}.`,
    shut.length > 0 && `These tasks after it must be approved again: ${nameSome(shut)}.`,
  ];
  const warning = warnings.filter(Boolean).join('\n') || undefined;
  return { task: viewsFor(call).of(ctx.store.tasks.get(task.id)), begun, warning };
}

/** Like a stop, it returns once the end of each dispatch is proven, or known to be unproven. */
async function cancel(call: Call, { name, all, run, graceMs }: Params<'task_cancel'>): Promise<Result<'task_cancel'>> {
  const { ctx } = call;
  const { tasks, dispatches } = ctx.store;
  if ((name === undefined) === !all)
    throw new SaidsoError('invalid_params', 'Name one task, or all, and not both.', 'saidso task cancel --help');
  const { ids, attempts } = await call.change((actor) => {
    const chosen =
      name === undefined
        ? tasks.inRun(ownedRun(ctx, actor, run).id).filter(({ state }) => isUnfinished(state) || state === 'blocked')
        : [ownedTask(call, actor, { name, run })];
    // In reverse order, so that cancelling one does not first block those after it.
    for (const { id } of chosen.toReversed()) cancelTask(ctx, actor, tasks.get(id), graceMs);
    const running = chosen.filter(({ state }) => state === 'running');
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
      const views = viewsFor(call);
      const shown = ids.flatMap((id) => tasks.find(id) ?? []).map((task) => views.of(task));
      const untold = rows.map(({ workerId }) => ctx.store.workers.get(workerId)).filter((worker) => !isInReach(ctx, worker));
      const warning = `A link is down, so these go on until it is back: ${nameSome(untold.map((worker) => worker.name))}.`;
      return { task: shown[0] ?? null, tasks: shown, warning: untold.length > 0 ? warning : undefined };
    },
  );
}

export const taskHandlers: Handlers<keyof typeof taskMethods> = {
  async task_add(call, params) {
    const { run, transient, env } = params;
    const { tasks, warning } = await call.preparedChange(
      (actor) => futureRun(call.ctx, actor, params),
      () => add(call, { run, transient, env }, [wantedOf(taskSpec.parse(params))], false),
    );
    return { task: tasks[0] as Task, warning };
  },

  plan(call, params) {
    return call.preparedChange(
      (actor) => params.dryRun || futureRun(call.ctx, actor, params),
      async () => {
        const { wanted, jobs } = await readWanted(call, params);
        return add(call, params, wanted, true, jobs);
      },
    );
  },

  async task_list(call, { run, changedSince, timeoutMs = 0 }) {
    const { tasks } = call.ctx.store;
    const runId = await call.step((actor) => readableRun(call.ctx, actor, run)?.id ?? '');
    return call.until(['any'], timeoutMs, (_actor, isLast) => {
      const revision = tasks.lastTurn(runId);
      if (revision === changedSince && !isLast) return undefined;
      const rows =
        changedSince === undefined
          ? tasks.inRun(runId)
          : [
              ...tasks.inState(runId, 'running').filter(({ turn }) => turn <= changedSince),
              ...tasks.changedSince(runId, changedSince),
            ];
      const views = viewsFor(call);
      return { tasks: rows.map((task) => views.of(task)), counts: tasks.counts(runId), jobs: tasks.jobs(runId), revision };
    });
  },

  task_approve(call, params) {
    return call.change((actor) => {
      const task = ownedTask(call, actor, params);
      approveTask(call.ctx, actor, task, params.text);
      return { task: viewsFor(call).of(call.ctx.store.tasks.get(task.id)) };
    });
  },

  task_retry(call, params) {
    return call.change((actor) => sendBack(call, actor, ownedTask(call, actor, params), params));
  },

  task_cancel: cancel,

  run_jobs(call, { jobs, run: given }) {
    const { ctx } = call;
    return call.change((actor) => {
      const run = ownedRun(ctx, actor, given);
      setJobs(ctx, actor, run.id, jobs);
      return { run: runView(ctx, run), jobs };
    });
  },

  async results(call, { run, wait, timeoutMs }) {
    const { ctx } = call;
    const runId = await call.step((actor) => requireReadableRun(call, actor, run).id);
    return call.until(['any'], wait ? timeoutMs : 0, (_actor, isLast) => {
      if (!ctx.store.runs.find(runId)) throw new SaidsoError('not_found', 'That run has been pruned.', 'saidso run list');
      const isAtWork = ctx.store.tasks.countUnfinished(runId) > 0 || remainingIn(ctx, runId) > 0;
      return isAtWork && !isLast ? undefined : resultsOf(ctx, runId, viewsFor(call), call.form);
    });
  },
};
