import { describeFlaws, RESTART_ADVICE } from '../../../protocol/flaws.ts';
import { DEFAULTS, LIMITS } from '../../../protocol/limits.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { Call, Handlers } from '../call.ts';
import type { Daemon } from '../daemon.ts';
import { findDispatch, readableRun } from '../scope.ts';
import { dispatchView, refusalView, runView, workerView } from '../views.ts';

type Status = Result<'status'>;
type Members = Pick<Status, 'workers' | 'dispatches' | 'moreFinished'>;

function byId(a: { id: string }, b: { id: string }): number {
  return a.id < b.id ? -1 : 1;
}

/** What is live, and the latest of what is not. The cost does not grow with history. */
function membersOf(daemon: Daemon, runId: string | undefined, finishedLimit: number): Members {
  const { workers, dispatches } = daemon.store;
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
    workers: [...workerIds].map((id) => workerView(daemon, workers.get(id))).sort(byId),
    dispatches: [...new Set(listed.map(({ id }) => id))].map((id) => dispatchView(daemon, id)).sort(byId),
    moreFinished: finished.length > finishedLimit,
  };
}

function subrunsBelow(daemon: Daemon, top: Members, seen: Set<string>, finishedLimit: number): Status['subruns'] {
  const runs = top.workers.flatMap(({ id }) => daemon.store.runs.coordinatedBy(id));
  return runs.flatMap((run) => {
    // Takeovers can close a circle of runs.
    if (seen.has(run.id)) return [];
    seen.add(run.id);
    const members = membersOf(daemon, run.id, finishedLimit);
    const { workers, dispatches } = members;
    return [{ run: runView(daemon, run), workers, dispatches }, ...subrunsBelow(daemon, members, seen, finishedLimit)];
  });
}

function statusOf(
  call: Call,
  { run: typedRun, all, finished = LIMITS.finishedInStatus }: Params<'status'>,
  revision: string,
): Status {
  const { daemon, store } = call;
  const run = readableRun(call, typedRun);
  const members =
    run || all ? membersOf(daemon, all ? undefined : run?.id, finished) : { workers: [], dispatches: [], moreFinished: false };
  const flaws = describeFlaws(daemon.fitness.flawsFor(call.session.peerPid));
  const runIds = new Set([...(run ? [run.id] : []), ...members.workers.map((worker) => worker.run)]);
  return {
    run: run ? runView(daemon, run) : null,
    runs: [...runIds].map((id) => runView(daemon, store.runs.get(id))),
    ...members,
    subruns: all ? [] : subrunsBelow(daemon, members, runIds, finished),
    unattributed: all ? store.refusals.unattributed(finished).map(refusalView) : [],
    revision,
    warning: flaws && `${flaws} ${RESTART_ADVICE}`,
  };
}

export const statusHandlers: Handlers<'status' | 'dispatch_show'> = {
  status(call, params) {
    return call.until(['any'], params.timeoutMs ?? DEFAULTS.waitTimeoutMs, (isLast) => {
      const revision = `${process.pid}.${call.store.db.commits}`;
      return revision === params.changedSince && !isLast ? undefined : statusOf(call, params, revision);
    });
  },

  dispatch_show(call, params) {
    return call.step(() => ({
      dispatch: dispatchView(call.daemon, findDispatch(call, params.dispatch, () => readableRun(call, params.run)).id),
    }));
  },
};
