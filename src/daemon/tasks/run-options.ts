// Sets the options of a whole run.

import { RUN_TERM_LIST, type RunOptions, runOptionsIn } from '../../../protocol/run-terms.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { elapsedOn } from '../../rules/spending.ts';
import { newId } from '../../store/ids.ts';
import { DEFAULT_RUN_SETTINGS, type RunSettings } from '../../store/runs.ts';
import type { Actor, Context } from '../context.ts';
import { releaseEnvironment, saveEnvironment } from '../ledger/environments.ts';
import { discardBuilds, withdrawLanding } from '../ledger/landings.ts';
import { enqueue } from '../ledger/outbox.ts';
import { publish } from '../ledger/publish.ts';
import { audit } from '../ledger/runs.ts';
import { changePlan, moveTask } from '../ledger/tasks.ts';
import { isOntoLand } from '../views/landings.ts';

function changedOptions(options: RunOptions, from: RunOptions): RunOptions {
  return Object.fromEntries(
    RUN_TERM_LIST.flatMap(([name]) =>
      options[name] === undefined || options[name] === (from[name] ?? null) ? [] : [[name, options[name]]],
    ),
  );
}

/**
 * The run's settings once the options are applied. `planned` holds a plan file's options. Each of those applies only when it has
 * changed, so that giving the file again does not undo a pause.
 */
export function settingsAfter(
  { store: { runs } }: Context,
  runId: string | undefined,
  given: RunOptions,
  planned: RunOptions,
): RunSettings {
  const [settings, known] =
    runId === undefined ? [DEFAULT_RUN_SETTINGS, {}] : [runs.settingsOf(runId), JSON.parse(runs.get(runId).plannedOptions)];
  return { ...settings, ...changedOptions(planned, known), ...runOptionsIn(given) } as RunSettings;
}

/**
 * Queues all succeeded work for the run's `land` branch, including blocked and failed landings. Withdraws automatic landings onto
 * any other branch.
 */
function requeueLandings(ctx: Context, runId: string): void {
  const { tasks, landings } = ctx.store;
  const succeeded = [...tasks.inRun(runId), ...tasks.byHand(runId)].filter(
    ({ state, hasWorktree }) => state === 'succeeded' && hasWorktree,
  );
  // In launch order, so that each task comes after its dependencies.
  for (const { id, dispatchId } of succeeded.sort((a, b) => ((a.dispatchId as string) < (b.dispatchId as string) ? -1 : 1))) {
    for (const landing of landings.ofTask(id).filter((each) => each.dispatchId === dispatchId && each.state !== 'landed'))
      if (isOntoLand(ctx, landing) ? ['blocked', 'failed'].includes(landing.state) : landing.isAuto)
        withdrawLanding(ctx, landing);
    moveTask(ctx, tasks.get(id), {});
  }
}

function replaceEnvironment(
  ctx: Context,
  runId: string,
  { land, landCheck }: RunSettings,
  readCaller?: () => CallerEnvironment,
): void {
  const { environment } = ctx.store.runs.get(runId);
  if (readCaller) ctx.store.runs.setEnvironment(runId, (land ?? landCheck) && saveEnvironment(ctx, readCaller()));
  if (environment !== null) releaseEnvironment(ctx, environment);
}

/** Discards the builds that used the previous `land-check`, because queued work must pass the new one. */
function discardRunBuilds(ctx: Context, runId: string): void {
  for (const state of ['queued', 'checking'] as const)
    for (const landing of ctx.store.landings.inRun(runId, state)) discardBuilds(ctx, landing);
}

/** `readCaller` is needed if the options have `land` or `land-check`. */
export function setRunOptions(
  ctx: Context,
  actor: Actor,
  runId: string,
  given: RunOptions,
  planned: RunOptions = {},
  readCaller?: () => CallerEnvironment,
): RunSettings {
  const { runs, workers } = ctx.store;
  const settings = settingsAfter(ctx, runId, given, planned);
  const options = changedOptions(settings, runs.settingsOf(runId));
  runs.setOptions(runId, 'plannedOptions', planned);
  runs.setOptions(runId, 'options', options);
  const asked = { ...options, ...runOptionsIn(given) };
  if (asked.land !== undefined || asked.landCheck !== undefined) {
    // A land-check keeps the variables of whoever gave it.
    if (asked.landCheck || !settings.landCheck) replaceEnvironment(ctx, runId, settings, readCaller);
    if (options.landCheck !== undefined) discardRunBuilds(ctx, runId);
    changePlan(ctx, runId, () => requeueLandings(ctx, runId));
  }
  if (asked.timeLimitMs !== undefined) {
    runs.update(runId, { timedFromMs: elapsedOn(runs.get(runId), Date.now()) });
    publish(ctx, 'spent', runId);
  }
  const { jobs, ...others } = options;
  if (jobs !== undefined) audit(ctx, actor, runId, 'jobs_set', { jobs });
  if (Object.keys(others).length > 0) audit(ctx, actor, runId, 'run_set', others);
  if (others.checkJobs !== undefined) {
    const change = {
      type: 'configured',
      run: { id: runId, name: runs.get(runId).name },
      options: { checkJobs: others.checkJobs },
    } as const;
    for (const linkId of workers.linksOf(runId)) enqueue(ctx, actor, linkId, newId(), change);
  }
  if (Object.keys(options).length > 0) publish(ctx, 'tasks', runId);
  return settings;
}
