// Takes a request for new tasks from reading them to storing them.
import { dirname, resolve } from 'node:path';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { RunOptions } from '../../../protocol/run-terms.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { atLine, readPlan } from '../../plans/read.ts';
import { existing } from '../../store/database.ts';
import { newId } from '../../store/ids.ts';
import { joinWarnings } from '../../text/warning.ts';
import { requireReadableRun } from '../access/lookup.ts';
import { futureRun, runFor } from '../access/ownership.ts';
import type { Requester } from '../context.ts';
import { type Additions, addTasks, previewTasks } from '../tasks/adding.ts';
import { describeUnmetered, renewBudget } from '../tasks/budgets.ts';
import { cautionsFor } from '../tasks/cautions.ts';
import { additionsTo, type RequestedTask, requestedTask } from '../tasks/requested.ts';
import { setRunOptions, settingsAfter } from '../tasks/run-options.ts';
import { Vetter } from '../tasks/vetting.ts';
import { TaskViews } from '../views/tasks.ts';
import { requestErrors } from '../wording/requests.ts';
import { holdBase } from '../worktrees/bases.ts';
import { findLandBranch, makeLandBranch } from '../worktrees/land-branch.ts';
import type { Call } from './call.ts';
import { callerOf, lastingCallerOf } from './caller.ts';

type Request = Pick<Params<'plan'>, 'run' | 'transient' | 'cwd' | 'env' | 'dryRun'> & RunOptions;

export async function readRequested(
  call: Call,
  params: Params<'plan'>,
): Promise<{ requested: RequestedTask[]; options?: RunOptions }> {
  const { file, text, tasks } = params;
  if ([file, text, tasks].filter((given) => given !== undefined).length !== 1)
    throw requestErrors.needsOneOf('plan', 'one of file, text and tasks');
  if (tasks) return { requested: tasks.map((spec) => requestedTask(spec)) };
  const { cwd, env } = callerOf(call, params);
  const plan = await readPlan(file === undefined ? { text: text as string, cwd } : { file: resolve(cwd, file) }, env);
  const folder = file === undefined ? undefined : dirname(resolve(cwd, file));
  const requested = plan.tasks.map(({ spec, line, lines, afterLines }) => ({
    ...requestedTask(spec, (error, key, nth) => atLine(plan.source, afterLines[nth ?? -1] ?? (key && lines[key]) ?? line, error)),
    folder,
  }));
  return { requested, options: plan.options };
}

/** A caller that has no run yet gets one with its first task. `planned` are the run's options that a file gives. */
export async function addRequested(
  call: Call,
  request: Request,
  requested: RequestedTask[],
  isPlan: boolean,
  planned: RunOptions = {},
): Promise<Result<'plan'>> {
  const { ctx, services } = call;
  const { tasks, bases } = ctx.store;
  const { dryRun = false } = request;
  const runOf = (actor: Requester): string | undefined =>
    dryRun && request.run !== undefined
      ? requireReadableRun(ctx, actor, request.run).id
      : dryRun
        ? actor.caller.runs[0]
        : futureRun(ctx, actor, request)?.id;
  const compare = (runId: string | undefined): Additions => additionsTo(ctx, runId, requested, { isPlan });
  // Compared outside the step, because a step encodes its value as JSON. The change compares again.
  const knownRun = await call.step(runOf);
  const [{ additions }, { land, tokenLimit }] = [compare(knownRun), settingsAfter(ctx, knownRun, request, planned)];
  const isFirstWork = isPlan && (knownRun === undefined || tasks.count(knownRun) === 0);
  const unmetered =
    tokenLimit !== null &&
    describeUnmetered(
      additions.map(({ spec }) => spec),
      isFirstWork,
    );
  if (!dryRun && additions.some(({ spec }) => spec.host === undefined)) services.fitness.requireFitToLaunch(call.actor.pid);
  const vetter = new Vetter(ctx, services.links, callerOf(call, request), { isLenient: dryRun, lands: land !== null });
  const vetted = await vetter.vet(additions);
  if (land !== null)
    for (const origin of vetter.origins)
      await (dryRun ? findLandBranch(origin, land) : makeLandBranch(ctx, knownRun, origin, land));
  const resultOf = (runId: string | undefined, added: Additions, jobs: number, previews?: Map<string, Task>): Result<'plan'> => {
    const views = new TaskViews(ctx);
    return {
      run: runId ?? null,
      tasks: requested.map(({ spec: { name } }) => previews?.get(name) ?? views.of(existing(tasks.named(name, runId as string)))),
      added: added.additions.map(({ spec }) => spec.name),
      jobs,
      land: land ?? undefined,
      warning: joinWarnings(vetter.warning, unmetered, ...cautionsFor(ctx, runId, requested, added, { isPlan, dryRun, land })),
    };
  };
  if (dryRun)
    return call.step((actor) => {
      const runId = runOf(actor);
      const added = compare(runId);
      const { jobs } = settingsAfter(ctx, runId, request, planned);
      return resultOf(runId, added, jobs, previewTasks(ctx, runId, added));
    });
  const result = await call.change((caller) => {
    const { actor, run } = runFor(ctx, caller, request);
    const added = compare(run.id);
    const { jobs } = setRunOptions(ctx, actor, run.id, request, planned, () => callerOf(call, request));
    renewBudget(ctx, run.id, request, planned);
    for (const base of vetter.bases) bases.add({ ...base, id: newId(), runId: run.id });
    addTasks(ctx, actor, run.id, added, vetted, lastingCallerOf(call, request.env));
    return resultOf(run.id, added, jobs);
  });
  if (vetter.bases.length > 0) for (const base of bases.of(result.run as string)) await holdBase(ctx, base);
  return result;
}
