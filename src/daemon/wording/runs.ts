// Errors about runs, and about who may act on them.

import { type Advice, type Command, saidso } from '../../../protocol/commands.ts';
import type { SaidsoError } from '../../../protocol/errors.ts';
import type { Run } from '../../../protocol/objects.ts';
import type { OtherRuns } from '../../../protocol/unfinished.ts';
import { listSome } from '../../git/paths.ts';
import type { Home } from '../../home/paths.ts';
import { describeCaller } from '../../rules/caller.ts';
import { existing } from '../../store/database.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { RunRow } from '../../store/runs.ts';
import { age } from '../../text/describe.ts';
import { describeUnfinishedRun } from '../../text/runs.ts';
import { didYouMean } from '../../text/suggest.ts';
import type { Actor, Requester } from '../context.ts';
import { BEGIN_AFRESH, conflict, fenced, formatAdvice, notFound, runFlag, type Wording } from './commands.ts';

export interface RunListing extends Omit<OtherRuns, 'unfinished'> {
  unfinished: { run: Run; work: string; command: Command }[];
}

/** `verb` is the command that found no run to read. */
function inNoRun({ unfinished, more, newest }: RunListing, verb: string): SaidsoError {
  if (newest)
    return notFound('You are in no run, and every run has finished.', ['For the newest:', saidso(verb, '--run', newest)]);
  if (unfinished.length === 0) return notFound('There is no run yet.', ['To begin one:', saidso('plan', { blank: 'FILE' })]);
  const runs = [...unfinished.map(describeUnfinishedRun), ...(more > 0 ? [`${more} more are in \`run list\``] : [])];
  return notFound(
    `You are in no run. These runs have unfinished work. ${runs.join('. ')}.`,
    unfinished.flatMap(({ command }, at) => (at > 0 ? ['or', command] : command)),
    { runs: unfinished.map(({ run }) => run.id) },
  );
}

function youAre({ caller }: Requester): string {
  return `You are ${describeCaller(caller)}.`;
}

/** What a refused caller could do instead: join the run, take it over, or work on its own task. */
interface Alternatives {
  join?: Command | undefined;
  otherwise?: Advice | undefined;
}

function joinOr({ join, otherwise }: Alternatives, advice: Advice): Advice {
  return otherwise ?? (join ? ['To join the run:', join] : advice);
}

export const runErrors = {
  unknown: (given: string, names: string[]) =>
    notFound(`There is no run ${given}.${didYouMean(given, names)}`, saidso('run list')),
  pruned: () => notFound('That run has been pruned.', saidso('run list')),
  inNoRun,
  planUnfinished: (run: RunRow, work: string, advice: Advice) =>
    conflict(`Run ${run.name} has not finished this plan (${work}), so it is not begun again.`, advice, { run: run.id }),
  kept: ({ id, name }: RunRow, reason: string, advice: Advice) =>
    conflict(`Run ${name} is kept: ${reason}.`, advice, { run: id }),
  noneToLog: () => notFound('You are in no run.', saidso('log', '--all')),
  noneOwned: (actor: Requester, ownerless: RunRow[], hasSeveral: boolean, alternatives: Alternatives) =>
    fenced(
      `You coordinate no run. ${youAre(actor)}${ownerless.length > 0 ? ` Runs with no owner: ${ownerless.map(({ id, name }) => `${name} (${id})`).join(', ')}.` : ''}`,
      joinOr(
        alternatives,
        hasSeveral
          ? ['Join one with `run join RUN`. To see them:', saidso('run list')]
          : "Run this in the coordinator's pane, or begin a run with `start`.",
      ),
      { ownerless: ownerless.map(({ id }) => id) },
    ),
  /** `forcedTakeover` is given for a run whose home may be gone for good. */
  notOwner: (actor: Requester, run: RunRow, isOwned: boolean, alternatives: Alternatives, forcedTakeover: Advice | false) => {
    const owner = run.remoteId === null ? `${run.ownerProgram}, pid ${run.ownerPid}` : 'on another host';
    const here = [
      "Run this in the coordinator's pane.",
      ...(forcedTakeover ? ['If its link is gone for good:', forcedTakeover].flat() : []),
    ];
    return fenced(
      `Only the coordinator of run ${run.name} (${owner}${isOwned ? '' : ', now gone'}) can do that. ${youAre(actor)}`,
      joinOr(alternatives, here),
      { run: run.id },
    );
  },
  notInRun: ({ id }: DispatchRow, run: string) => notFound(`Dispatch ${id} is not in run ${run}.`, 'Leave out --run.'),
  nameTaken: (name: string | undefined) =>
    conflict(`You already have a run named ${name}.`, 'Choose another name, or select that run with --run.'),
  underScript: (what: string) =>
    fenced(`Nothing under a check or a set-up can ${what}.`, 'If it tests saidso itself, give it a home of its own with --home.'),
  underWorker: (actor: Requester, what: string) =>
    fenced(`Workers cannot ${what}. ${youAre(actor)}`, 'Run this in a pane that does not belong to a worker.'),
  intruding: (actor: Requester, dispatch: string) =>
    fenced(
      `${youAre(actor)} While its dispatch is active you cannot become a coordinator.`,
      ['Use another pane, or have the coordinator run:', saidso('abandon', dispatch)],
      { dispatch },
    ),
  joinedByWorker: (actor: Requester, advice: Advice) =>
    fenced(`A run cannot be joined from a worker, or from a worker's pane. ${youAre(actor)}`, advice),
  notJoined: (actor: Requester, run: RunRow | undefined) =>
    notFound(`${run ? `You have not joined run ${run.name}.` : 'You have joined no run.'} ${youAre(actor)}`, saidso('run list')),
  takenOverByWorker: (actor: Requester) =>
    fenced(`A run cannot be taken over from one of its workers' panes. ${youAre(actor)}`, 'Run this in another pane.'),
  hasLiveOwner: ({ id, name, ownerProgram, ownerPid }: RunRow, pin: number | undefined) =>
    conflict(
      `Run ${name} has a live coordinator: ${ownerProgram}, pid ${ownerPid}.`,
      ['To take it all the same:', saidso('run takeover', id, '--force', pin === undefined ? [] : ['--pin', String(pin)])],
      { run: id, pid: ownerPid },
    ),
  noLiveWorker: (actor: Actor, { id, name }: RunRow) =>
    notFound(`Run ${name} has no live worker.`, saidso('status', runFlag(actor, id))),
} satisfies Wording;

/** For a plan that an earlier run has not finished. A fresh start is offered only once that run's work has ended. */
export const samePlanAdvice = {
  continued: ['An unchanged task is not run again.', ...BEGIN_AFRESH],
  nameRun: (run: string, hasEnded: boolean): Advice => [
    `You are in that run, and need no \`run join\`. Give the plan with --run ${run}.`,
    ...(hasEnded ? BEGIN_AFRESH : []),
  ],
  enterRun: (enter: Command, hasEnded: boolean): Advice => ['To go on with that run:', enter, ...(hasEnded ? BEGIN_AFRESH : [])],
};

/** Each completes "The run is kept: …". */
export const keptReasons = {
  unfinished: (work: string): string => `it has unfinished work (${work})`,
  attended({ owner, operators: [operator] }: Run): string {
    const [role, { program, pid }] = owner?.alive ? ['coordinator', owner] : ['operator', existing(operator)];
    return `its ${role} is still running (${program}, pid ${pid}), and only a terminal that is in the run can prune it`;
  },
  openWorkers: (names: string[]): string => `these workers are still open: ${listSome(names)}`,
  recent: (activeAt: string): string => `it was last active ${age(activeAt)} ago`,
  unread: (home: Home, handle: string): string =>
    `it has unread events. To remove it all the same: ${formatAdvice(home, saidso('prune', handle))}`,
};
