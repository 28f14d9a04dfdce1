// The view for `status`: everything that is live, and the latest of what has ended. Its cost does not grow with history.

import { LIMITS } from '../../../protocol/limits.ts';
import type { Status } from '../../../protocol/methods/status.ts';
import type { Worker } from '../../../protocol/objects.ts';
import type { RunRow } from '../../store/runs.ts';
import type { Form } from '../../store/texts.ts';
import type { Context } from '../context.ts';
import { type DispatchRows, formThatFitsRows, rowsOf, viewOf } from './dispatches.ts';
import { refusalView, runView, workerView } from './rows.ts';

interface Members {
  workers: Worker[];
  dispatches: DispatchRows[];
  moreFinished: boolean;
}

interface StatusScope {
  run: RunRow | undefined;
  all: boolean;
  /** How many finished dispatches to list. */
  finished: number;
  form: Form;
}

const NO_MEMBERS: Members = { workers: [], dispatches: [], moreFinished: false };

function membersOf(ctx: Context, runId: string | undefined, { finished: finishedLimit, form }: StatusScope): Members {
  const { workers, dispatches } = ctx.store;
  const present = workers.present(runId);
  const finished = dispatches.finished(finishedLimit + 1, runId);
  const listed = [
    ...dispatches.active(runId),
    ...finished.slice(0, finishedLimit),
    ...present.flatMap(({ id }) => dispatches.newestOf(id) ?? []),
  ];
  const workerIds = new Set([...present.map(({ id }) => id), ...listed.map(({ workerId }) => workerId)]);
  if (runId !== undefined) for (const id of workers.latestExited(runId, finishedLimit)) workerIds.add(id);
  return {
    workers: [...workerIds].sort().map((id) => workerView(ctx, workers.get(id))),
    dispatches: [...new Set(listed.map(({ id }) => id))].sort().map((id) => rowsOf(ctx, id, form)),
    moreFinished: finished.length > finishedLimit,
  };
}

function subrunsBelow(ctx: Context, top: Members, seen: Set<string>, scope: StatusScope): (Members & { run: RunRow })[] {
  const runs = top.workers.flatMap(({ id }) => ctx.store.runs.coordinatedBy(id));
  return runs.flatMap((run) => {
    // Takeovers can create a cycle of runs.
    if (seen.has(run.id)) return [];
    seen.add(run.id);
    const members = membersOf(ctx, run.id, scope);
    return [{ run, ...members }, ...subrunsBelow(ctx, members, seen, scope)];
  });
}

export function statusView(
  ctx: Context,
  scope: StatusScope,
): Omit<Status, 'revision' | 'yours' | 'joins' | 'alarms' | 'totals' | 'lastSeq'> {
  const { run, all, finished, form: wanted } = scope;
  const { runs, refusals } = ctx.store;
  const members = run || all ? membersOf(ctx, all ? undefined : run?.id, scope) : NO_MEMBERS;
  const planned = all ? ctx.store.tasks.runsWithTasksLeft() : [];
  const runIds = new Set([...(run ? [run.id] : []), ...members.workers.map((worker) => worker.run), ...planned]);
  const subruns = all ? [] : subrunsBelow(ctx, members, new Set(runIds), scope);
  const form = formThatFitsRows(
    [members, ...subruns].flatMap(({ dispatches }) => dispatches),
    wanted,
  );
  const shown = ({ workers, dispatches }: Members): Pick<Status, 'workers' | 'dispatches'> => ({
    workers,
    dispatches: dispatches.map((rows) => viewOf(ctx, rows, form)),
  });
  return {
    run: run ? runView(ctx, run) : null,
    runs: [...runIds].map((id) => runView(ctx, runs.get(id))),
    ...shown(members),
    moreFinished: members.moreFinished,
    subruns: subruns.map((subrun) => ({ run: runView(ctx, subrun.run), ...shown(subrun) })),
    unattributed: all ? refusals.unattributed(finished).map((refusal) => refusalView(ctx, refusal, form)) : [],
    warning:
      form === wanted
        ? undefined
        : `The texts exceed ${LIMITS.wholeTextBytes} bytes in all, so each is cut short. Read one dispatch at a time with show.`,
  };
}
