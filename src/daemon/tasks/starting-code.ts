// Works out the commit that an attempt begins at, and sends it to the worker's host. The dependencies' code is combined at the
// run's home, unless it is in a far clone of a repository that the home does not have.

import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import { baseRefFor } from '../../git/refs.ts';
import { git } from '../../git/run.ts';
import { holds } from '../../git/shared-work.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { queueOf } from '../../store/landings.ts';
import type { TaskOrigin, TaskRow } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import { supersededWith } from '../../store/worktrees.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { whenDelivered } from '../links/delivery.ts';
import { farRowFor, findClone, openMirror } from '../links/home/far-places.ts';
import { importFarWork } from '../links/home/far-work.ts';
import type { OutboundLinks } from '../links/home/links.ts';
import { ask, fetchCommit, sendCommit } from '../links/home/transfers.ts';
import type { Uplink } from '../links/home/uplink.ts';
import { landTargetOf } from '../views/landings.ts';
import { worktreeView } from '../views/rows.ts';
import { codeErrors } from '../wording/code.ts';
import type { Beginning, CombineRequest } from '../worktrees/combining.ts';
import { baseForRetry, carryCandidate, combineWork } from '../worktrees/combining.ts';
import { makeLandBranch } from '../worktrees/land-branch.ts';
import type { Origin } from '../worktrees/making.ts';
import { checkoutAt, checkoutOf, originOf } from '../worktrees/rows.ts';

type Worker = Pick<WorkerRow, 'id' | 'name'>;

/** Where a launch comes from, and which host it goes to. */
export interface Site {
  /** The caller on this host. For a far worker, `caller.cwd` is in the checkout that the code comes from. */
  caller: CallerEnvironment;
  links: OutboundLinks;
  link?: Uplink | undefined;
}

/** The code that an attempt should begin with. */
interface CodeRequest extends Pick<CombineRequest, 'base' | 'isOnto'> {
  /** The dependencies with worktrees whose code `base` may lack. */
  sources: TaskRow[];
  /** The last attempt's worker, if a new worker takes over its work, as after the link was removed and added again. */
  predecessor?: string | null;
}

/** The result of sending a new far worker its code. */
interface FarStart {
  beginning: Beginning;
  /** The folder on the far host. */
  cwd: string;
  /** The commit with the worktree's first files, if they include more than the base. */
  files?: string | undefined;
  /** To be stored in the change that creates the worker. */
  row: WorktreeRow;
}

function dispatchesOf(sources: TaskRow[]): string[] {
  return sources.map(({ dispatchId }) => dispatchId as string);
}

/** Fetches the work of far sources that this host has no worktree row for. Returns the dispatch ids of all the sources. */
async function importSources(
  ctx: Context,
  { links }: Site,
  checkout: () => Promise<Checkout>,
  sources: TaskRow[],
): Promise<string[]> {
  for (const { host, workerId } of sources)
    if (host !== '' && !ctx.store.worktrees.find(workerId as string))
      await importFarWork(ctx, links, await checkout(), workerId as string);
  return dispatchesOf(sources);
}

/**
 * Combines a worker's base with its sources. A new far worker whose code comes from this host uses `sendStartingCode` instead.
 * `farCwd` is the clone of a far worker whose code does not come from this host.
 */
export async function prepareBeginning(
  ctx: Context,
  site: Site,
  worker: Worker,
  { sources, ...root }: CodeRequest,
  farCwd?: string,
): Promise<Beginning> {
  const [{ caller, link }, row] = [site, ctx.store.worktrees.find(worker.id)];
  const checkout = async (): Promise<Checkout> => (row ? originOf(checkoutOf(ctx, row), row) : checkoutAt(ctx, caller));
  if (!link)
    return combineWork(ctx, caller, {
      ...root,
      worker: worker.id,
      dispatches: await importSources(ctx, site, checkout, sources),
    });
  // An `accept`, with its snapshot, may still be on its way to that host.
  await whenDelivered(ctx, link.id);
  if (row) return moveFarWorker(ctx, link, row, { ...root, dispatches: await importSources(ctx, site, checkout, sources) });
  const foreign = sources.find(({ host }) => host !== link.name);
  if (foreign) throw codeErrors.otherRepository(worker.name, foreign.name);
  const known = ctx.store.workers.find(worker.id)?.id;
  return link.request('relay_combine', { cwd: farCwd, ...root, worker: known, dispatches: dispatchesOf(sources) });
}

/** Sends the new base to the worker's host and moves the worker's edits onto it there, because only that host has them. */
async function moveFarWorker(ctx: Context, link: Uplink, row: WorktreeRow, request: CombineRequest): Promise<Beginning> {
  const { workers, worktrees, snapshots } = ctx.store;
  const history = historyOf(checkoutOf(ctx, row));
  const { root, base } = await baseForRetry(ctx, row, request);
  await git(history, ['update-ref', baseRefFor(row.id), base]);
  await sendCommit(ctx, link, history, worktreeView(workers.get(row.id))?.repository ?? '', base);
  const moved = await ask(link, 'relay_combine', { worker: row.id, base, isOnto: true, dispatches: [] });
  const carried = moved.isMoved && !moved.undone ? snapshots.versionsOf(row.id).map((version) => version.commit) : [];
  await commit(ctx, () => worktrees.update(row.id, { base, superseded: supersededWith(row, carried) }));
  return { ...moved, root, base };
}

/**
 * Sends a new far worker the code that it begins with. `clone` is the far folder that the task names, with the name of the task's
 * base, if any. Resolves to undefined if that folder is not a clone of the caller's repository.
 */
export async function sendStartingCode(
  ctx: Context,
  site: Site & { link: Uplink },
  origin: Origin,
  worker: Worker,
  { base, sources, predecessor }: CodeRequest,
  clone?: { cwd: string; base: string | undefined },
): Promise<FarStart | undefined> {
  const { caller, link } = site;
  const found = clone && (await findClone(link, origin, clone.cwd, clone.base));
  if (clone && !found) return undefined;
  if (found?.base) await fetchCommit(ctx, link, origin, found.repository, found.base);
  const dispatches = await importSources(ctx, site, async () => origin, sources);
  const combined = await combineWork(ctx, caller, { base: found?.base ?? base, dispatches });
  const isHere = ctx.store.worktrees.find(predecessor ?? '')?.commonDir === origin.commonDir;
  const last = isHere ? ctx.store.snapshots.versionsOf(predecessor as string).at(-1) : undefined;
  const { beginning, files } =
    last && !(await holds(origin, combined.base, last.commit))
      ? await carryCandidate(historyOf(origin), { ...last, name: worker.name }, combined)
      : { beginning: combined, files: undefined };
  const { cwd, repository, folder } = found ?? (await openMirror(link, origin, beginning.base));
  await sendCommit(ctx, link, origin, repository, files ?? beginning.base);
  return { beginning, files, cwd, row: await farRowFor(ctx, origin, worker, { folder, base: beginning.base }) };
}

/**
 * Whether the task's worktree begins at, or is moved to, the tip of the run's `land` branch. A task that is sent back moves there
 * even if it named another base.
 */
function followsBranch({ store: { runs, tasks } }: Context, task: TaskRow, { onto }: TaskOrigin): boolean {
  const hasOwnBase = tasks.optionsOf(task).base !== undefined && task.sendBacks === 0;
  return runs.settingsOf(task.runId).land !== null && onto === undefined && !hasOwnBase;
}

/** `checkout` is the checkout on this host that the task's code comes from, if there is one. */
async function codeRequestFor(
  ctx: Context,
  task: TaskRow,
  origin: TaskOrigin,
  checkout?: () => Promise<Checkout>,
): Promise<CodeRequest> {
  const { tasks, runs, landings } = ctx.store;
  const sources = tasks.allDependencies(task.id).filter(({ hasWorktree }) => hasWorktree);
  if (!checkout || !followsBranch(ctx, task, origin))
    return { base: origin.onto ?? origin.base, isOnto: origin.onto !== undefined, sources };
  // Landed work is not merged in again. The branch has it, with any changes that the user has made since.
  const isOnBranch = (source: TaskRow): boolean => {
    const target = landTargetOf(ctx, source);
    return target !== undefined && landings.of(source.dispatchId as string, queueOf(target))?.state === 'landed';
  };
  const base = await makeLandBranch(ctx, task.runId, await checkout(), runs.settingsOf(task.runId).land as string);
  return { base, isOnto: true, sources: sources.filter((source) => !isOnBranch(source)) };
}

/**
 * Prepares a task's starting code: its base, combined with the code of its dependencies. A result with no `beginning` means just
 * the base that the task was added with.
 */
export async function prepareCode(
  ctx: Context,
  task: TaskRow,
  origin: TaskOrigin,
  site: Site,
  worker: Pick<WorkerRow, 'id' | 'name'>,
): Promise<Partial<FarStart>> {
  const { caller, link } = site;
  const row = ctx.store.worktrees.find(worker.id);
  if (link && origin.checkout !== undefined && !ctx.store.workers.find(worker.id)) {
    const checkout = await checkoutAt(ctx, caller);
    const request = await codeRequestFor(ctx, task, origin, async () => checkout);
    const clone = origin.cwd === undefined ? undefined : { cwd: origin.cwd, base: request.isOnto ? undefined : request.base };
    const start = {
      ...request,
      base: request.base ?? origin.head,
      predecessor: task.nextWorker === 'new' ? null : task.workerId,
    };
    const farStart = await sendStartingCode(ctx, { ...site, link }, checkout, worker, start, clone);
    if (farStart) return farStart;
  }
  if (link && !row && ctx.store.runs.settingsOf(task.runId).land !== null) throw codeErrors.cannotLand(task.name, link.name);
  const checkout = link ? row && (async () => originOf(checkoutOf(ctx, row), row)) : () => checkoutAt(ctx, caller);
  const request = await codeRequestFor(ctx, task, origin, checkout);
  return request.sources.length === 0 && !request.isOnto
    ? {}
    : { beginning: await prepareBeginning(ctx, site, worker, request, origin.cwd) };
}
