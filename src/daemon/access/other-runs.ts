// Finds the runs that have unfinished work, for a caller that is in no run.

import { adviceText, type Command, saidso } from '../../../protocol/commands.ts';
import { isCancelledAtLimit } from '../../../protocol/states.ts';
import type { OtherRuns } from '../../../protocol/unfinished.ts';
import { homeFlagValue } from '../../home/paths.ts';
import type { RunRow } from '../../store/runs.ts';
import { listCounts } from '../../text/plural.ts';
import type { Context, Requester } from '../context.ts';
import { remainingIn } from '../views/results.ts';
import { isOwnerAlive, runView } from '../views/rows.ts';
import type { RunListing } from '../wording/runs.ts';
import { mayJoin, pinFlag } from './advice.ts';

const LISTED_RUNS = 5;

/** The work that can still end or land, as in "2 running" and "1 gated". An exited worker without a plan can be restarted. */
export function openWorkIn({ store: { tasks, dispatches, landings, workers } }: Context, runId: string): string[] {
  const { running = 0, queued, waiting, gated } = tasks.counts(runId);
  const byHand = dispatches.active(runId).filter(({ workerId }) => workers.get(workerId).taskId === null);
  const exited = byHand.filter(({ state }) => state === 'exited').length;
  return listCounts({
    running: running + byHand.length - exited + tasks.countBetweenAttempts(runId),
    ...{ queued, waiting, gated, exited },
    'yet to land': landings.countAtWork(runId) + landings.inRun(runId, 'blocked').length,
  });
}

/** The open work, and the tasks that have ended and wait for a person. Empty for a run that has finished. */
export function describeUnfinished(ctx: Context, runId: string): string {
  const { tasks } = ctx.store;
  const { blocked, failed, cancelled } = tasks.counts(runId);
  const atLimit = cancelled && tasks.inState(runId, 'cancelled').filter(isCancelledAtLimit).length;
  const ended = listCounts({ blocked, failed, held: tasks.held(runId).length, 'cancelled at a limit': atLimit });
  return [...openWorkIn(ctx, runId), ...ended].join(', ');
}

/** The run's name, or its id if another run has the same name. */
export function nameOrIdOf({ store }: Context, { id, name }: RunRow): string {
  return store.runs.matching(name).length === 1 ? name : id;
}

/** The command to join the run or take it over. A caller that may do neither gets the command to read it. */
export function commandToEnter(ctx: Context, actor: Requester, run: RunRow): Command {
  if (!mayJoin(ctx, actor, run)) return saidso('status', '--run', nameOrIdOf(ctx, run));
  return saidso(isOwnerAlive(ctx, run) ? 'run join' : 'run takeover', nameOrIdOf(ctx, run), pinFlag(actor));
}

export function listOtherRuns(ctx: Context, actor: Requester): RunListing {
  // Leaves out runs that are controlled elsewhere: from another host, or by a live worker that coordinates them.
  const runs = ctx.store.runs
    .list()
    .filter((run) => run.remoteId === null && (run.parentWorkerId === null || !isOwnerAlive(ctx, run)));
  const unfinished = runs
    .map((run) => ({ run, work: describeUnfinished(ctx, run.id) }))
    .filter(({ work }) => work !== '')
    .map((each) => ({ ...each, isAtWork: remainingIn(ctx, each.run.id) > 0 }))
    .sort((a, b) => Number(b.isAtWork) - Number(a.isAtWork));
  return {
    unfinished: unfinished
      .slice(0, LISTED_RUNS)
      .map(({ run, work }) => ({ run: runView(ctx, run), work, command: commandToEnter(ctx, actor, run) })),
    more: Math.max(0, unfinished.length - LISTED_RUNS),
    newest: unfinished.length === 0 ? runs[0]?.id : undefined,
  };
}

export function otherRunsView(ctx: Context, actor: Requester): OtherRuns {
  const listing = listOtherRuns(ctx, actor);
  const home = homeFlagValue(ctx.home, ctx.processes.kernel.environment(actor.pid));
  return { ...listing, unfinished: listing.unfinished.map((each) => ({ ...each, command: adviceText(each.command, home) })) };
}
