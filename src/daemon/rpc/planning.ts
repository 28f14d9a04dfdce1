// Handles `plan` and `task add`: reads the tasks, validates them and stores them.

import { realpath } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { RunOptions } from '../../../protocol/run-terms.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { atLine, readPlan } from '../../plans/read.ts';
import { existing } from '../../store/database.ts';
import { newId } from '../../store/ids.ts';
import type { RunRow } from '../../store/runs.ts';
import { joinWarnings } from '../../text/warning.ts';
import { findRun } from '../access/lookup.ts';
import { commandToEnter, describeUnfinished, nameOrIdOf } from '../access/other-runs.ts';
import { checkRunFor, ensureRun, takeOver } from '../access/ownership.ts';
import type { Context, Requester } from '../context.ts';
import { changePlan } from '../ledger/tasks.ts';
import { type Additions, addTasks, previewTasks } from '../tasks/adding.ts';
import { describeUnmetered, renewBudget } from '../tasks/budgets.ts';
import { planWarningsFor } from '../tasks/plan-warnings.ts';
import { additionsTo, type RequestedTask, requestedTask } from '../tasks/requested.ts';
import { setRunOptions, settingsAfter } from '../tasks/run-options.ts';
import type { EarlierRun } from '../tasks/same-plan.ts';
import { isAtWorkOnPlan, runsWithSamePlan, waitsForPerson } from '../tasks/same-plan.ts';
import { TaskValidator } from '../tasks/validating.ts';
import { isOwnerAlive } from '../views/rows.ts';
import { TaskViews } from '../views/tasks.ts';
import { formatAdvice } from '../wording/commands.ts';
import { requestErrors } from '../wording/requests.ts';
import { runErrors, samePlanAdvice } from '../wording/runs.ts';
import { holdBase } from '../worktrees/bases.ts';
import { findLandBranch, makeLandBranch } from '../worktrees/land-branch.ts';
import type { Call } from './call.ts';
import { callerOf, callerWithLimitsOf } from './caller.ts';

type Request = Pick<Params<'plan'>, 'run' | 'transient' | 'cwd' | 'env' | 'dryRun' | 'tasks'> & RunOptions;

/**
 * Resolves symlinks in the plan's folder, because tasks start there and every path to that folder must give the same tasks. A
 * plan file that is itself a symlink stays in the symlink's folder. A path that does not exist is left for `readPlan` to report.
 */
async function resolvePlanPath(given: string): Promise<{ path: string; realPath: string }> {
  const path = join(await realpath(dirname(given)).catch(() => dirname(given)), basename(given));
  return { path, realPath: await realpath(path).catch(() => path) };
}

export async function readRequestedTasks(
  call: Call,
  params: Params<'plan'>,
): Promise<{ requested: RequestedTask[]; options?: RunOptions }> {
  const { file, text, tasks } = params;
  if ([file, text, tasks].filter((given) => given !== undefined).length !== 1)
    throw requestErrors.needsOneOf('plan', 'one of file, text and tasks');
  if (tasks) return { requested: tasks.map((spec) => requestedTask(spec)) };
  const { cwd, env } = callerOf(call, params);
  const place = file === undefined ? undefined : await resolvePlanPath(resolve(cwd, file));
  const plan = await readPlan(place ? { file: place.path } : { text: text as string, cwd }, env);
  const requested = plan.tasks.map(({ spec, line, lines, afterLines }) => ({
    ...requestedTask(spec, (error, key, nth) => atLine(plan.source, afterLines[nth ?? -1] ?? (key && lines[key]) ?? line, error)),
    folder: place && dirname(place.path),
    file: place?.realPath,
  }));
  return { requested, options: plan.options };
}

interface Destination {
  /** Undefined if a run is to be created. */
  runId?: string | undefined;
  /** A run whose coordinator has gone, and which the caller is to take over. */
  orphaned?: RunRow;
  warning?: string | undefined;
}

/**
 * Chooses the run for a plan, so that no work is paid for twice. A run that is still working on the same plan goes before the
 * caller's own. So does one that waits for a person, unless the caller has named a run or has just created one.
 */
function destinationOf(ctx: Context, actor: Requester, request: Request, earlier: EarlierRun[]): Destination {
  const { dryRun, run: named } = request;
  const runId = !dryRun ? checkRunFor(ctx, actor, request)?.id : named ? findRun(ctx, actor, named).id : actor.caller.runs[0];
  const beginsAfresh = named !== undefined || (runId !== undefined && ctx.store.tasks.count(runId) === 0);
  const atWork = earlier.find(isAtWorkOnPlan);
  const other = atWork ?? (beginsAfresh ? undefined : earlier.slice(0, 1).find(waitsForPerson));
  if (!other || earlier.some(({ run }) => run.id === runId)) return { runId };
  const { run } = other;
  const hasEnded = !atWork;
  if (named === undefined && !isOwnerAlive(ctx, run))
    return { runId: run.id, orphaned: run, warning: hasEnded ? formatAdvice(ctx.home, samePlanAdvice.continued) : undefined };
  const advice = actor.caller.runs.includes(run.id)
    ? samePlanAdvice.nameRun(nameOrIdOf(ctx, run), hasEnded)
    : samePlanAdvice.enterRun(commandToEnter(ctx, actor, run), hasEnded);
  const refusal = runErrors.planUnfinished(run, describeUnfinished(ctx, run.id), advice);
  if (dryRun) return { runId: run.id, warning: `${refusal.message} ${formatAdvice(ctx.home, advice)}` };
  throw refusal;
}

/** Creates a run if the caller has none. `planned` holds the run options from the plan file. */
export async function addRequestedTasks(
  call: Call,
  request: Request,
  requested: RequestedTask[],
  isPlan: boolean,
  planned: RunOptions = {},
): Promise<Result<'plan'>> {
  const { ctx, services } = call;
  const { tasks, bases } = ctx.store;
  const { dryRun = false } = request;
  // A list of `tasks` is not matched against earlier runs, because a program may well give the same list to several runs.
  const destination = (actor: Requester): Destination =>
    destinationOf(ctx, actor, request, isPlan && !request.tasks ? runsWithSamePlan(ctx, requested) : []);
  const compare = (runId: string | undefined): Additions => additionsTo(ctx, runId, requested, { isPlan });
  // The tasks are compared outside the step, because a step encodes its value as JSON. The final change compares them again.
  const { runId: knownRun } = await call.step(destination);
  const [{ additions }, { land, tokenLimit }] = [compare(knownRun), settingsAfter(ctx, knownRun, request, planned)];
  const isFirstWork = isPlan && (knownRun === undefined || tasks.count(knownRun) === 0);
  const unmetered =
    tokenLimit !== null &&
    describeUnmetered(
      additions.map(({ spec }) => spec),
      isFirstWork,
    );
  if (!dryRun && additions.some(({ spec }) => spec.host === undefined)) services.eligibility.requireEligible(call.actor.pid);
  const validator = new TaskValidator(ctx, services.links, callerOf(call, request), { isDryRun: dryRun, hasLand: land !== null });
  const origins = await validator.validate(additions);
  if (land !== null)
    for (const checkout of validator.checkouts)
      await (dryRun ? findLandBranch(checkout, land) : makeLandBranch(ctx, knownRun, checkout, land));
  const resultOf = (
    { runId, orphaned, warning }: Destination,
    added: Additions,
    jobs: number,
    previews?: Map<string, Task>,
  ): Result<'plan'> => {
    const views = new TaskViews(ctx);
    return {
      run: runId ?? null,
      tookOver: orphaned?.name,
      tasks: requested.map(({ spec: { name } }) => previews?.get(name) ?? views.of(existing(tasks.named(name, runId as string)))),
      added: added.additions.map(({ spec }) => spec.name),
      jobs,
      land: land ?? undefined,
      warning: joinWarnings(
        warning,
        validator.warning,
        unmetered,
        ...planWarningsFor(ctx, runId, requested, added, { isPlan, dryRun, land }),
      ),
    };
  };
  if (dryRun)
    return call.step((actor) => {
      const to = destination(actor);
      const added = compare(to.runId);
      const { jobs } = settingsAfter(ctx, to.runId, request, planned);
      return resultOf(to, added, jobs, previewTasks(ctx, to.runId, added));
    });
  const result = await call.change((caller) => {
    const to = destination(caller);
    const { actor, run } = to.orphaned ? takeOver(ctx, caller, to.orphaned, request) : ensureRun(ctx, caller, request);
    const added = compare(run.id);
    changePlan(ctx, run.id, () => {
      setRunOptions(ctx, actor, run.id, request, planned, () => callerOf(call, request));
      renewBudget(ctx, run.id, request, planned);
      for (const base of validator.bases) bases.add({ ...base, id: newId(), runId: run.id });
      addTasks(ctx, actor, run.id, added, origins, callerWithLimitsOf(call, request.env));
    });
    return resultOf({ ...to, runId: run.id }, added, ctx.store.runs.settingsOf(run.id).jobs);
  });
  if (validator.bases.length > 0) for (const base of bases.of(result.run as string)) await holdBase(ctx, base);
  return result;
}
