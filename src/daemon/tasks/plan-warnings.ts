// Warnings about plans that are valid, but probably not what their author meant.

import { NAME, saidso } from '../../../protocol/commands.ts';
import { isUnfinished } from '../../../protocol/states.ts';
import { listSome } from '../../git/paths.ts';
import type { Context } from '../context.ts';
import { isOwnerAlive } from '../views/rows.ts';
import { formatAdvice } from '../wording/commands.ts';
import type { Additions } from './adding.ts';
import type { RequestedTask } from './requested.ts';

const COMPARED_TASKS = 20;

const NOTHING_TO_LAND = 'Only tasks that have a worktree can land, and this plan has none. Give them worktree: true.';

/** Warns if another run is working on some of the same tasks, from a different plan. */
function duplicateRunWarning(ctx: Context, runId: string | undefined, { additions }: Additions): string | undefined {
  const { store, home } = ctx;
  const { tasks, runs } = store;
  const sample = additions.slice(0, COMPARED_TASKS);
  const other = tasks
    .runsWithTasksLeft()
    .filter((id) => id !== runId && tasks.countUnfinished(id) > 0)
    .find((id) => sample.some(({ spec, digest }) => tasks.named(spec.name, id)?.digest === digest));
  if (other === undefined) return undefined;
  const fix = formatAdvice(home, [
    'To go on with that run, cancel these with `task cancel --all`, then:',
    saidso(isOwnerAlive(ctx, runs.get(other)) ? 'run join' : 'run takeover', other),
  ]);
  return `Run ${runs.get(other).name} is still at work on the same tasks, so the work will be done twice. ${fix}`;
}

/** Warns of the run's unfinished tasks that the plan omits. A wholly new plan gets no warning, since a run may have several. */
function leftOutWarning(
  { store, home }: Context,
  runId: string,
  requested: RequestedTask[],
  { additions }: Additions,
): string | undefined {
  if (additions.filter(({ replaces }) => !replaces).length === requested.length) return undefined;
  const names = new Set(requested.map(({ spec }) => spec.name));
  const left = store.tasks
    .inRun(runId)
    .filter(({ name, state }) => !names.has(name) && (isUnfinished(state) || state === 'blocked'));
  if (left.length === 0) return undefined;
  return `The run keeps these tasks, which are not in the plan: ${listSome(left.map(({ name }) => name))}. To drop one: ${formatAdvice(home, saidso('task cancel', NAME))}`;
}

function noCodeWarning(requested: RequestedTask[]): string | undefined {
  const hasWorktree = new Map(requested.map(({ spec }) => [spec.name, spec.worktree === true]));
  const pairs = requested.flatMap(({ spec: { name }, after }) =>
    after.filter((each) => hasWorktree.get(each) === !hasWorktree.get(name)).map((each) => `${name} after ${each}`),
  );
  return pairs.length > 0
    ? `Code is passed on only between tasks that both have a worktree. So no code is passed on for: ${listSome(pairs)}.`
    : undefined;
}

export function planWarningsFor(
  ctx: Context,
  runId: string | undefined,
  requested: RequestedTask[],
  added: Additions,
  { isPlan, dryRun, land }: { isPlan: boolean; dryRun: boolean; land: string | null },
): (string | undefined)[] {
  if (!isPlan) return [];
  return [
    land !== null && !requested.some(({ spec }) => spec.worktree) ? NOTHING_TO_LAND : undefined,
    duplicateRunWarning(ctx, runId, added),
    runId && leftOutWarning(ctx, runId, requested, added),
    dryRun ? noCodeWarning(requested) : undefined,
  ];
}
