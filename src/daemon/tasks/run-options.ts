// Sets the options of a whole run.

import { RUN_TERM_LIST, type RunOptions, runOptionsIn } from '../../../protocol/terms.ts';
import { newId } from '../../store/ids.ts';
import { DEFAULT_RUN_SETTINGS, type RunSettings } from '../../store/runs.ts';
import type { Actor, Context } from '../context.ts';
import { enqueue } from '../ledger/outbox.ts';
import { audit } from '../ledger/runs.ts';
import { publish } from '../ledger/subscribers.ts';

function differing(options: RunOptions, from: RunOptions): RunOptions {
  return Object.fromEntries(
    RUN_TERM_LIST.flatMap(([name]) =>
      options[name] === undefined || options[name] === from[name] ? [] : [[name, options[name]]],
    ),
  );
}

/** `planned` are a plan file's. Each applies only when it is new, so that giving the file again does not undo a pause. */
export function settingsAfter(
  { store: { runs } }: Context,
  runId: string | undefined,
  given: RunOptions,
  planned: RunOptions,
): RunSettings {
  const [settings, known] =
    runId === undefined ? [DEFAULT_RUN_SETTINGS, {}] : [runs.settingsOf(runId), JSON.parse(runs.get(runId).plannedOptions)];
  return { ...settings, ...differing(planned, known), ...runOptionsIn(given) } as RunSettings;
}

export function setRunOptions(
  ctx: Context,
  actor: Actor,
  runId: string,
  given: RunOptions,
  planned: RunOptions = {},
): RunSettings {
  const { runs, workers } = ctx.store;
  const settings = settingsAfter(ctx, runId, given, planned);
  const options = differing(settings, runs.settingsOf(runId));
  runs.setOptions(runId, 'plannedOptions', planned);
  if (Object.keys(options).length === 0) return settings;
  runs.setOptions(runId, 'options', options);
  const { jobs, ...others } = options;
  if (jobs !== undefined) audit(ctx, actor, runId, 'jobs_set', { jobs });
  if (Object.keys(others).length > 0) {
    audit(ctx, actor, runId, 'run_set', others);
    const run = { id: runId, name: runs.get(runId).name };
    for (const linkId of workers.linksOf(runId))
      enqueue(ctx, actor, linkId, newId(), { type: 'configured', run, options: others });
  }
  publish(ctx, 'tasks', runId);
  return settings;
}
