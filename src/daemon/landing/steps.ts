// Collects the facts that `nextStep` needs, and carries out the step that it chooses.

import type { QueueEntry, QueueFacts, Step } from '../../rules/landing.ts';
import { existing } from '../../store/database.ts';
import { newId } from '../../store/ids.ts';
import type { BuildRow, Setback } from '../../store/landings.ts';
import { commit } from '../ledger/transactions.ts';
import { runBuild, runProbe } from './build.ts';
import { LandedWork } from './checks.ts';
import { moveBranchTo } from './move.ts';
import { recordSetback } from './outcomes.ts';
import type { Tick, Work } from './work.ts';
import { groupOf, landsConfined, pathsOf, prerequisitesOf } from './work.ts';

const BLOCKED_BY: Partial<Record<Setback['is'], QueueEntry['blockedBy']>> = { check: 'tip', follows: 'entry' };

export function factsOf({ ctx, queue, branch, waiting }: Tick): QueueFacts {
  const entries = waiting
    .filter(({ partOf }) => partOf === null)
    .map((landing): QueueEntry => {
      const { id, taskId, dispatchId, terms, state, setback } = landing;
      let files: string[] | undefined;
      return {
        id,
        follows: prerequisitesOf(waiting, id),
        terms: JSON.stringify([terms, landsConfined(ctx, landing)]),
        blockedBy: state === 'blocked' && setback ? (BLOCKED_BY[setback.is] ?? 'obstacle') : undefined,
        clashedWith: setback?.is === 'clash' ? setback.tip : undefined,
        sendBacks: ctx.store.tasks.get(taskId).sendBacks,
        files: () => (files ??= pathsOf(ctx, dispatchId)),
      };
    });
  const sentBackTasks = ctx.store.tasks.sentBack().flatMap(({ id, sendBacks }) => {
    const last = ctx.store.landings.ofTask(id).at(-1);
    return last?.queue === queue ? { sendBacks, files: pathsOf(ctx, last.dispatchId) } : [];
  });
  return { tip: branch.tip, entries, builds: ctx.store.builds.of(queue), sentBackTasks };
}

/** A new build row for a `build` or `probe` step. Undefined for other steps. */
export function buildFor({ ctx, queue, branch }: Tick, step: Step): BuildRow | undefined {
  const begun = { id: newId(), tip: branch.tip, state: 'running' as const, commits: [], candidates: [], isChecked: false };
  if (step.do === 'build') return { ...begun, subject: 'work', offered: step.ids, members: [] };
  if (step.do !== 'probe') return undefined;
  const { failure } = existing(ctx.store.builds.of(queue).find(({ id }) => id === step.build));
  return { ...begun, subject: step.on, offered: [step.id], members: [step.id], failure };
}

export async function runStep(tick: Tick, step: Step, begun: BuildRow | undefined): Promise<void> {
  const { ctx, queue, branch, waiting } = tick;
  const { builds } = ctx.store;
  const earlier = 'build' in step ? builds.of(queue).find(({ id }) => id === step.build) : undefined;
  if (begun) {
    const ended = await (step.do === 'build' ? runBuild(tick, begun) : runProbe(tick, begun));
    await commit(ctx, () => ended && builds.has(begun.id) && builds.put(queue, ended));
  } else if (step.do === 'send_back') {
    const clash = waiting.find(({ id }) => id === step.id)?.setback as Setback & { is: 'clash' };
    await commit(ctx, () => recordSetback(ctx, step.id, { ...clash, isFree: step.isFree }));
  } else if (step.do === 'defer') {
    const { dispatchId, setback } = existing(waiting.find(({ id }) => id === step.behind));
    await commit(ctx, () => recordSetback(ctx, step.id, { is: 'follows', dispatchId, cause: setback as Setback }));
  } else if (step.do === 'move' && earlier) await moveBranchTo(tick, earlier);
  else if ((step.do === 'blame' || step.do === 'excuse') && earlier?.failure) {
    const landed = await new LandedWork(tick).since(groupOf(tick, step.id).at(-1) as Work);
    const about = {
      tip: branch.tip,
      failure: earlier.failure,
      isTipFailing: step.do === 'excuse',
      since: landed.map(({ worker }) => worker.name),
    };
    await commit(ctx, () => builds.has(earlier.id) && recordSetback(ctx, step.id, { is: 'check', ...about }));
  }
}
