// What of the user's keeps a branch from moving, and when it has gone.

import type { Branch } from '../../git/branch.ts';
import { isBeingRewritten, operationIn, readBranch } from '../../git/branch.ts';
import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import { namedDifferences } from '../../git/differences.ts';
import { editsInTheWay } from '../../git/fast-forward.ts';
import { shownPath } from '../../git/paths.ts';
import type { BuildRow, LandingRow, Setback } from '../../store/landings.ts';
import { lastCommitOf } from '../../store/landings.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { labelsOf } from '../worktrees/labels.ts';
import { checkoutAt } from '../worktrees/rows.ts';
import { recordSetback, unblock } from './outcomes.ts';
import type { Turn } from './work.ts';
import { callerOfLanding, checkoutOfLanding } from './work.ts';

/** The checkout that has the branch, if one does. */
export async function holderOf(ctx: Context, landing: LandingRow, { checkedOutIn: cwd }: Branch): Promise<Checkout | undefined> {
  if (cwd === undefined) return undefined;
  const own = checkoutOfLanding(ctx, landing);
  return cwd === own.directory ? own : checkoutAt(ctx, { ...callerOfLanding(ctx, landing), cwd, env: own.env });
}

/** What of the user's keeps the branch from moving to a commit. */
async function obstacleTo(ctx: Context, landing: LandingRow, branch: Branch, to: string): Promise<Setback | undefined> {
  const holder = await holderOf(ctx, landing, branch);
  if (!holder) {
    const isRewritten = await isBeingRewritten(checkoutOfLanding(ctx, landing), landing.target.ref);
    return isRewritten ? { is: 'busy', operation: 'a rebase or a bisection' } : undefined;
  }
  const operation = await operationIn(holder);
  if (operation) return { is: 'busy', operation };
  const paths = (await editsInTheWay(holder, { from: branch.tip, to })).map(shownPath);
  return paths.length > 0 ? { is: 'edits', tip: branch.tip, commit: to, paths, checkout: holder.directory } : undefined;
}

/** Each member that changes a file with the user's edits, with those files. */
async function concernedBy(
  history: Checkout,
  { members, commits }: BuildRow,
  edits: Setback & { is: 'edits' },
): Promise<Map<string, Setback>> {
  const [concerned, edited] = [new Map<string, Setback>(), new Set(edits.paths)];
  for (const [at, made] of commits.entries()) {
    const changed = made === null ? [] : await namedDifferences(history, `${made}^`, made);
    const paths = labelsOf(changed.map(({ name }) => name).filter((name) => edited.has(name)));
    if (paths.length > 0) concerned.set(members[at] as string, { ...edits, paths });
  }
  return concerned;
}

/** Records what is in a build's way, against only those of its members that it concerns. Resolves to whether anything is. */
export async function isObstructed({ ctx, branch, waiting }: Turn, build: BuildRow): Promise<boolean> {
  const first = waiting.find(({ id }) => id === build.members[0]) as LandingRow;
  const obstacle = await obstacleTo(ctx, first, branch, lastCommitOf(build));
  if (!obstacle) return false;
  const setbacks =
    obstacle.is === 'edits'
      ? await concernedBy(historyOf(checkoutOfLanding(ctx, first)), build, obstacle)
      : new Map(build.members.map((id) => [id, obstacle]));
  await commit(ctx, () => {
    for (const [id, setback] of setbacks) recordSetback(ctx, id, setback);
  });
  return true;
}

/** Queues blocked work again if what blocked it has gone. Nothing announces that, so this is called from time to time. */
export async function lookAgain(ctx: Context, blocked: LandingRow[]): Promise<void> {
  const [branches, obstacles] = [new Map<string, Branch | undefined>(), new Map<string, Setback | undefined>()];
  const isOver = async (landing: LandingRow, setback: Setback): Promise<boolean> => {
    const { queue, target } = landing;
    if (setback.is === 'error') return Date.now() >= setback.retryAt;
    if (setback.is === 'follows') return ctx.store.landings.of(setback.dispatchId, queue)?.state !== 'blocked';
    if (!branches.has(queue)) branches.set(queue, await readBranch(checkoutOfLanding(ctx, landing), target.ref));
    const branch = branches.get(queue);
    if (!branch || ('tip' in setback && setback.tip !== branch.tip)) return true;
    if (setback.is === 'check') return false;
    const to = setback.is === 'edits' ? setback.commit : branch.tip;
    if (!obstacles.has(queue + to)) obstacles.set(queue + to, await obstacleTo(ctx, landing, branch, to));
    const now = obstacles.get(queue + to);
    return now?.is === 'edits' && setback.is === 'edits' ? !now.paths.some((path) => setback.paths.includes(path)) : !now;
  };
  const freed: string[] = [];
  for (const landing of blocked) if (await isOver(landing, landing.setback as Setback).catch(() => false)) freed.push(landing.id);
  const isFreed = (dispatchId: string): boolean =>
    blocked.some((each) => each.dispatchId === dispatchId && freed.includes(each.id));
  // Work that is behind other work goes on in the same change, so that no caller sees only one of the two go on.
  for (const { id, setback } of blocked) if (setback?.is === 'follows' && isFreed(setback.dispatchId)) freed.push(id);
  if (freed.length > 0) await commit(ctx, () => freed.map((id) => unblock(ctx, id)));
}
