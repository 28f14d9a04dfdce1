// Commits waiting work on the branch's tip, one task after another, and runs the checks on the result.

import { LIMITS } from '../../../protocol/limits.ts';
import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import { commitTree, signsCommits, treeOf } from '../../git/commits.ts';
import type { CommitHooks } from '../../git/hooks.ts';
import { commitHooksOf } from '../../git/hooks.ts';
import { newlyMarked } from '../../git/markers.ts';
import { applyChange } from '../../git/merge.ts';
import { allEnded, git } from '../../git/run.ts';
import { appliedIn } from '../../git/shared-work.ts';
import type { CheckFailure } from '../../rules/landing.ts';
import type { BuildRow, LandingRow } from '../../store/landings.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { approverOf } from '../views/reviews.ts';
import type { LandingCheck } from './checks.ts';
import { distinctChecks, LandedWork, runChecks } from './checks.ts';
import { probeHook, runHooks } from './hooks.ts';
import type { MessageParts } from './message.ts';
import { messageFor } from './message.ts';
import { isObstructed } from './obstacles.ts';
import { recordClash, recordError, recordLanded } from './outcomes.ts';
import type { Tick, Work } from './work.ts';
import { candidateHistoriesOf, checkoutOfLanding, groupOf, prerequisitesOf } from './work.ts';

/** The commits that a build has made so far. */
interface Stack {
  head: string;
  tree: string;
  members: string[];
  commits: BuildRow['commits'];
  candidates: BuildRow['candidates'];
  checks: LandingCheck[];
}

interface CommitOptions {
  checkout: Checkout;
  isSigned: boolean;
  hooks: CommitHooks | undefined;
}

type CommitResult = { commit: string | null; tree: string; candidates: string[] } | { clashes: string[] } | CheckFailure;

function messagePartsOf(ctx: Context, { task, dispatch, worker }: Work): MessageParts {
  const { texts, dispatches, tasks } = ctx.store;
  const [report] = dispatches.reports(dispatch.id);
  return {
    name: worker.name,
    title: tasks.optionsOf(task).title ?? report?.title ?? undefined,
    text: texts.read(dispatches.task(dispatch.id)),
    summary: texts.read(report?.summary ?? null) ?? '',
    approver: approverOf(ctx, dispatch),
  };
}

async function commitGroup(
  tick: Tick,
  { head, tree, commits }: Stack,
  group: Work[],
  checks: LandingCheck[],
  options: CommitOptions,
): Promise<CommitResult> {
  const [{ ctx }, work] = [tick, group.at(-1) as Work];
  const checkout = checkoutOfLanding(ctx, work.landing);
  const ownCommits = options.hooks
    ? [
        ...commits,
        ...ctx.store.landings.inRun(work.landing.runId, 'landed').map(({ commitId, isMade }) => (isMade ? commitId : null)),
      ]
    : [];
  const applied = await applyChange(
    checkout,
    head,
    work.changes.commit,
    candidateHistoriesOf(ctx, work.dispatch),
    ownCommits.flatMap((each) => each ?? []),
  );
  if ('clashes' in applied) return applied;
  // Work that failed, or that the coordinator accepted, has had no verdict on its conflict markers.
  const isVerified = work.dispatch.state === 'succeeded' && work.dispatch.settledBy === 'worker';
  const marked = isVerified ? [] : await newlyMarked(checkout, head, applied.tree);
  if (marked.length > 0) return { clashes: marked };
  if (applied.tree === tree) return { ...applied, commit: null };
  const message = messageFor(
    group.map((each) => messagePartsOf(ctx, each)),
    checks.map(({ line }) => line),
    applied.candidates,
  );
  const draft = options.hooks
    ? await runHooks(tick, work, options.hooks, head, { tree: applied.tree, message })
    : { ...applied, message };
  if ('key' in draft) return draft;
  const commit = draft.tree === tree ? null : await commitTree(checkout, draft.tree, [head], draft.message || message, options);
  return { ...applied, tree: draft.tree, commit };
}

/**
 * Commits the landings one on top of another. Only the landing directly on the tip can be blamed here. A clash or a hook failure
 * higher up may be caused by the work below, so that landing stays queued for a later build.
 */
async function stackCommits(
  tick: Tick,
  landed: LandedWork,
  ids: string[],
  options: CommitOptions,
): Promise<Stack & { failure?: CheckFailure }> {
  const { ctx, branch, signal } = tick;
  const history = historyOf(options.checkout);
  const stack: Stack = {
    head: branch.tip,
    tree: await treeOf(history, branch.tip),
    members: [],
    commits: [],
    candidates: [],
    checks: [],
  };
  const skipped = new Set<string>();
  for (const id of ids) {
    signal.throwIfAborted();
    const group = groupOf(tick, id);
    const [work, isOnTip] = [group.at(-1) as Work, stack.members.length === 0];
    skipped.add(id);
    if (prerequisitesOf(tick.waiting, id).some((each) => skipped.has(each))) continue;
    try {
      const checks = await landed.checksFor(group);
      const result = await commitGroup(tick, stack, group, checks, options);
      if ('key' in result) {
        if (isOnTip) return { ...stack, members: [id], failure: result };
      } else if ('clashes' in result) {
        const since = (await landed.since(work)).map(({ worker }) => worker.name);
        if (isOnTip)
          await commit(ctx, () =>
            recordClash(ctx, id, { is: 'clash', tip: branch.tip, paths: result.clashes.slice(0, LIMITS.changedFiles), since }),
          );
      } else if (isOnTip && result.commit === null) {
        // The change is empty, or the branch already has it. There is nothing to commit or check.
        const applied = (await appliedIn(history, branch.tip, work.changes.base)).get(work.changes.commit) ?? null;
        await commit(ctx, () =>
          recordLanded(ctx, id, { commit: applied, checkedAt: null, candidates: result.candidates, isNew: false }),
        );
        skipped.delete(id);
      } else {
        Object.assign(stack, {
          head: result.commit ?? stack.head,
          tree: result.tree,
          checks: distinctChecks([...stack.checks, ...checks]),
        });
        stack.members.push(id);
        stack.commits.push(result.commit);
        stack.candidates.push(result.candidates);
        skipped.delete(id);
      }
    } catch (error) {
      signal.throwIfAborted();
      if (isOnTip) await commit(ctx, () => recordError(ctx, [id], error));
    }
  }
  return stack;
}

/** Whether the branch has gained commits since `base` that saidso did not make. */
async function hasUserCommits(checkout: Checkout, tip: string, base: string): Promise<boolean> {
  return (
    (await git(historyOf(checkout), ['rev-list', '-1', '--invert-grep', '--grep=^Saidso-Task: ', tip, `^${base}`, '--'])) !== ''
  );
}

/** Resolves to the finished build, or to undefined if nothing was left to check. */
export async function runBuild(tick: Tick, build: BuildRow): Promise<BuildRow | undefined> {
  const { ctx, queue, waiting } = tick;
  const first = waiting.find(({ id }) => id === build.offered[0]) as LandingRow;
  const checkout = checkoutOfLanding(ctx, first);
  const [isSigned, hooks] = await allEnded([signsCommits(checkout), first.terms.noVerify ? undefined : commitHooksOf(checkout)]);
  const {
    head,
    members,
    commits,
    candidates,
    checks,
    failure: refusal,
  } = await stackCommits(tick, new LandedWork(tick), build.offered, { checkout, isSigned, hooks });
  const stacked = { ...build, members, commits, candidates, isChecked: checks.length > 0 };
  if (refusal) return { ...stacked, state: 'failed', failure: refusal };
  // Look for obstacles first, so that the user hears of them without waiting for a long check.
  if (members.length === 0 || (await isObstructed(tick, stacked))) return undefined;
  await commit(ctx, () => ctx.store.landings.markChecking(queue, members));
  const alone = members.length === 1 ? groupOf(tick, members[0] as string).at(-1) : undefined;
  const failure = await runChecks(tick, checks, { commit: head, runId: first.runId, workerId: alone?.worker.id });
  // A user's commit may have broken the check, so a failure at the task's base does not prove the task at fault.
  if (failure?.kind === 'own' && alone && (await hasUserCommits(checkout, tick.branch.tip, alone.changes.base)))
    failure.kind = 'shared';
  return { ...stacked, state: failure ? 'failed' : 'passed', failure };
}

/** Reruns a failed check without the work, on the branch's tip or on the task's base, to find out which is at fault. */
export async function runProbe(tick: Tick, probe: BuildRow): Promise<BuildRow> {
  const group = groupOf(tick, probe.members[0] as string);
  const work = group.at(-1) as Work;
  const checks = (await new LandedWork(tick).checksFor(group)).filter(({ key }) => key === probe.failure?.key);
  const commit = probe.subject === 'tip' ? tick.branch.tip : work.changes.base;
  const failure = await (probe.failure?.kind === 'hook'
    ? probeHook(tick, work, probe.failure)
    : runChecks(tick, checks, { commit, runId: work.landing.runId, isProbe: true }));
  return { ...probe, state: failure ? 'failed' : 'passed' };
}
