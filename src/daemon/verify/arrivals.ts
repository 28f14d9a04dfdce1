// Holds back a far worker's report until its candidate has been fetched and verified here. All state is stored, so a lost link or
// a crash only delays the report.

import { setTimeout as sleep } from 'node:timers/promises';
import type { ChangeOf, Observation } from '../../../protocol/changes.ts';
import { messageOf, SaidsoError, systemCode } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Changes, Held } from '../../../protocol/proof.ts';
import type { UpItem } from '../../../protocol/relay.ts';
import { historyOf } from '../../git/checkout.ts';
import { namedDifferences } from '../../git/differences.ts';
import { existing } from '../../store/database.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { startOf } from '../../store/texts.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import { oneLine } from '../../text/describe.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { fetchCandidate, noteArrived } from '../links/home/far-work.ts';
import type { OutboundLinks } from '../links/home/links.ts';
import { applyObservation, takeObservation } from '../links/home/observations.ts';
import { isShortage } from '../shortages.ts';
import { workOptionsOf } from '../views/proof.ts';
import { codeErrors } from '../wording/code.ts';
import { boundedPaths } from '../worktrees/bounded-paths.ts';
import { checkoutOf } from '../worktrees/rows.ts';
import { markers } from './steps/markers.ts';
import { paths } from './steps/paths.ts';
import { heldFor, reasons } from './steps/reasons.ts';
import type { Failure, StaticVerification } from './steps/types.ts';

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;

/** The result of this host's own verification, which replaces the far host's account. */
type Finding = { changes?: Changes | undefined; held?: Held | undefined; failure?: Failure | undefined };
type Settling = ChangeOf<'reported' | 'judged'>;

/** Whether an observation ends the dispatch. A passing verdict does not: the report follows it, and names the candidate. */
function isSettling(change: Observation): change is Settling {
  return change.type === 'reported' || (change.type === 'judged' && change.isLast === true);
}

/** Repeats here the verification steps that only read commits. The check itself runs again when the work lands. */
async function reverify(
  ctx: Context,
  row: WorktreeRow,
  dispatch: DispatchRow,
  change: ChangeOf<'reported'>,
  changes: Changes,
): Promise<Finding> {
  const origin = historyOf(checkoutOf(ctx, row));
  const files = await namedDifferences(origin, changes.base, changes.commit);
  const { report } = change;
  const verification: StaticVerification = {
    // `markedAt` is dropped, because that commit may exist only on the far host.
    ...{ ctx, report, dispatch: { ...dispatch, markedAt: null }, options: workOptionsOf(ctx, dispatch) },
    work: { changes, files, origin, isAside: false, subfolder: row.subfolder },
  };
  for (const step of [markers, paths, reasons]) {
    const failure = await step(verification);
    if (failure) return { changes, failure };
  }
  return { changes, held: change.held ?? heldFor(verification) };
}

async function fetchAndVerify(ctx: Context, links: OutboundLinks, dispatch: DispatchRow, change: Settling): Promise<Finding> {
  const row = existing(ctx.store.worktrees.find(dispatch.workerId));
  if (!change.changes) throw codeErrors.noCandidate(ctx.store.workers.get(row.id).host);
  const changes = await fetchCandidate(ctx, links, row, dispatch, change.changes);
  const isSuccess = change.type === 'reported' && change.report.outcome === 'succeeded';
  return isSuccess ? reverify(ctx, row, dispatch, change, changes) : { changes };
}

/** Rewrites the observations up to the report to match the finding. A report of failure counts even with no candidate. */
function applyFinding(items: UpItem[], settling: Settling, { changes, held, failure }: Finding): UpItem[] {
  const isRefused = failure && settling.type === 'reported' && settling.report.outcome === 'succeeded';
  return items.flatMap((item): UpItem[] => {
    const { change } = item;
    if (!isRefused) return [change === settling ? { ...item, change: { ...settling, changes, ...(held && { held }) } } : item];
    if (change.type !== 'judged') return change === settling ? [] : [item];
    const reason = salvageText(failure.reason ?? '', LIMITS.labelBytes);
    const objection = {
      next: failure.next && salvageText(failure.next, LIMITS.labelBytes),
      paths: boundedPaths(failure.paths ?? []),
    };
    return [
      { ...item, change: { ...change, verdict: 'failed', isLast: true, exit: null, tail: '', reason, objection, changes } },
    ];
  });
}

/**
 * Applies all waiting observations. No finding means that the dispatch has already ended here, so the report becomes a refusal.
 */
function release(ctx: Context, workerId: string, finding: Finding | undefined): void {
  const { arrivals, workers, remotes } = ctx.store;
  const [items, link] = [arrivals.itemsOf(workerId), remotes.find(workers.find(workerId)?.remoteId ?? '')];
  arrivals.remove(workerId);
  if (!link) return;
  const upToReport = items.splice(0, finding ? items.findIndex(({ change }) => isSettling(change)) + 1 : 0);
  if (finding?.changes) noteArrived(ctx, workerId, finding.changes);
  for (const item of finding ? applyFinding(upToReport, upToReport.at(-1)?.change as Settling, finding) : [])
    applyObservation(ctx, link, item);
  for (const item of items) takeObservation(ctx, link, item);
}

/** Rejects if the link is down or the disk is full, so that the caller tries again. */
async function tryArrival(ctx: Context, links: OutboundLinks, workerId: string): Promise<void> {
  const { arrivals, dispatches } = ctx.store;
  await ctx.store.db.committed;
  const changes = arrivals.itemsOf(workerId).map(({ change }) => change);
  const [first, settling, dispatch] = [
    changes[0] as Settling | undefined,
    changes.find(isSettling),
    dispatches.activeOf(workerId),
  ];
  if (!dispatch || dispatch.id !== first?.dispatch) return commit(ctx, () => release(ctx, workerId, undefined));
  if (!settling) return;
  const finding = await fetchAndVerify(ctx, links, dispatch, settling).catch((error): Finding => {
    // A stop must not wait for room on a disk.
    const isTransient =
      systemCode(error) === 'link_down' || (isShortage(error) && dispatches.get(dispatch.id).state !== 'stopping');
    if (isTransient) throw error;
    const next = error instanceof SaidsoError ? error.next : 'Retry the task.';
    return { failure: { reason: `Its work could not be brought home. ${oneLine(messageOf(error))} ${next}`, next } };
  });
  await commit(ctx, () => release(ctx, workerId, finding));
}

export function followArrivals(ctx: Context, links: OutboundLinks): void {
  const { arrivals } = ctx.store;
  const followed = new Set<string>();
  const follow = async (workerId: string): Promise<void> => {
    if (followed.has(workerId) || !arrivals.waitOf(workerId)) return;
    followed.add(workerId);
    for (let delayMs = FIRST_RETRY_MS; arrivals.waitOf(workerId); delayMs = Math.min(2 * delayMs, LONGEST_RETRY_MS)) {
      await tryArrival(ctx, links, workerId).catch((error) =>
        commit(ctx, () => arrivals.setObstacle(workerId, startOf(messageOf(error)))).catch(() => {}),
      );
      if (arrivals.waitOf(workerId)) await sleep(delayMs);
    }
    followed.delete(workerId);
  };
  ctx.notices.on('arriving', follow);
  for (const workerId of arrivals.workerIds()) follow(workerId);
}
