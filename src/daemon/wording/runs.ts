// Errors about runs, and about who may act on them.

import { type Advice, type Command, saidso } from '../../../protocol/commands.ts';
import { describeCaller } from '../../rules/caller.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { RunRow } from '../../store/runs.ts';
import { didYouMean } from '../../text/suggest.ts';
import type { Actor, Requester } from '../context.ts';
import { conflict, fenced, notFound, runFlag, type Wording } from './commands.ts';

function youAre({ caller }: Requester): string {
  return `You are ${describeCaller(caller)}.`;
}

/** What the caller could do in place of what was refused: join the run, take it over, or see to its own task. */
export interface Ways {
  join?: Command | undefined;
  otherwise?: Advice | undefined;
}

function joinOr({ join, otherwise }: Ways, advice: Advice): Advice {
  return otherwise ?? (join ? ['To act beside its coordinator:', join] : advice);
}

export const runErrors = {
  unknown: (given: string, names: string[]) =>
    notFound(`There is no run ${given}.${didYouMean(given, names)}`, saidso('run list')),
  pruned: () => notFound('That run has been pruned.', saidso('run list')),
  noneToRead: () => notFound('You are in no run.', ['Name one with --run. To see them:', saidso('run list')]),
  noneToLog: () => notFound('You are in no run.', saidso('log', '--all')),
  noneOwned: (actor: Requester, ownerless: RunRow[], hasSeveral: boolean, ways: Ways) =>
    fenced(
      `You coordinate no run. ${youAre(actor)}${ownerless.length > 0 ? ` Runs with no owner: ${ownerless.map(({ id, name }) => `${name} (${id})`).join(', ')}.` : ''}`,
      joinOr(
        ways,
        hasSeveral
          ? ['Join one with `run join RUN`. To see them:', saidso('run list')]
          : "Run this in the coordinator's pane, or begin a run with `start`.",
      ),
      { ownerless: ownerless.map(({ id }) => id) },
    ),
  /** `forcedTakeover` is given for a run whose home may be gone for good. */
  notOwner: (actor: Requester, run: RunRow, isOwned: boolean, ways: Ways, forcedTakeover: Advice | false) => {
    const owner = run.remoteId === null ? `${run.ownerProgram}, pid ${run.ownerPid}` : 'on another host';
    const here = [
      "Run this in the coordinator's pane.",
      ...(forcedTakeover ? ['If its link is gone for good:', forcedTakeover].flat() : []),
    ];
    return fenced(
      `Only the coordinator of run ${run.name} (${owner}${isOwned ? '' : ', now gone'}) can do that. ${youAre(actor)}`,
      joinOr(ways, here),
      { run: run.id },
    );
  },
  notInRun: ({ id }: DispatchRow, run: string) => notFound(`Dispatch ${id} is not in run ${run}.`, 'Leave out --run.'),
  nameTaken: (name: string | undefined) =>
    conflict(`You already have a run named ${name}.`, 'Choose another name, or name that one with --run.'),
  underScript: (what: string) =>
    fenced(`Nothing under a check or a set-up can ${what}.`, 'If it tests saidso itself, give it a home of its own with --home.'),
  underWorker: (actor: Requester, what: string) =>
    fenced(`Workers cannot ${what}. ${youAre(actor)}`, "Run this in a pane that is no worker's."),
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
