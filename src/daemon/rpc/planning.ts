// Takes a request for new tasks from reading them to storing them.

import { resolve } from 'node:path';
import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { atLine, inKeys, readPlan } from '../../plans/read.ts';
import { existing } from '../../store/database.ts';
import { futureRun, runFor } from '../access/ownership.ts';
import type { Requester } from '../context.ts';
import { type Additions, addTasks, previewTasks, setJobs } from '../tasks/adding.ts';
import { cautionsFor } from '../tasks/cautions.ts';
import { Vetter } from '../tasks/vetting.ts';
import { additionsTo, type Wanted, wantedOf } from '../tasks/wanted.ts';
import { adderOf, askerOf } from './asker.ts';
import type { Call } from './call.ts';
import { requireReadableRun, viewsFor } from './task-steps.ts';

type Request = Pick<Params<'plan'>, 'run' | 'transient' | 'cwd' | 'env' | 'jobs' | 'dryRun'>;

export async function readWanted(call: Call, params: Params<'plan'>): Promise<{ wanted: Wanted[]; jobs?: number | undefined }> {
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
export async function addWanted(
  call: Call,
  request: Request,
  wanted: Wanted[],
  isPlan: boolean,
  planned?: number,
): Promise<Result<'plan'>> {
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
