// Decides what a confined command may access when it runs in a worker's directory.

import type { Options } from '../../../protocol/terms.ts';
import { TERMS } from '../../../protocol/terms.ts';
import { topOfCheckout } from '../../git/checkout.ts';
import { refFor } from '../../git/refs.ts';
import { gitLines } from '../../git/run.ts';
import { realPathOf, userHome } from '../../home/paths.ts';
import type { Confinement } from '../../process/confinement/policy.ts';
import { confinementIn } from '../../process/confinement/policy.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import type { Context } from '../context.ts';
import { checkoutOf, originOf } from './rows.ts';

/** The writable folder is the worker's worktree, else the checkout that contains `cwd`, else `cwd`. */
export function confinementFor(
  { store }: Context,
  workerId: string,
  cwd: string,
  rest: Pick<Confinement, 'hasNetwork' | 'ownVariables'>,
): Confinement {
  const row = store.worktrees.find(workerId);
  if (row) return confinementIn(row.path, { ...rest, readable: [row.commonDir, row.origin] });
  // A home folder that is a repository of dotfiles is not the worker's checkout.
  const top = topOfCheckout(cwd);
  return confinementIn(top === undefined || top === realPathOf(userHome()) ? cwd : top, { ...rest, readable: [] });
}

/** For a set-up or a teardown, which may need the network. Undefined if the worker's work is not confined. */
export function confinementOfSetup(
  ctx: Context,
  workerId: string,
  cwd: string,
  launch: Options = ctx.store.launches.of(workerId) ?? {},
): Confinement | undefined {
  const { confine = ctx.store.workers.find(workerId)?.isSandboxed === 1, extraEnv = {} } = launch;
  return confine ? confinementFor(ctx, workerId, cwd, { hasNetwork: true, ownVariables: Object.keys(extraEnv) }) : undefined;
}

/** The teardown as JSON, for the worktree's row. It includes the confinement, because a worktree may outlive its worker. */
export function teardownFor(ctx: Context, { id, path }: WorktreeRow, launch: Options): string | null {
  const { teardown: line, setupTimeoutMs: timeoutMs = TERMS.setupTimeoutMs.default } = launch;
  return line === undefined ? null : JSON.stringify({ line, timeoutMs, confinement: confinementOfSetup(ctx, id, path, launch) });
}

/** Whether a new worktree begins with commits of a confined worker that the user's checkout does not have. */
export async function beginsOnConfinedWork(ctx: Context, row: WorktreeRow): Promise<boolean> {
  const sources = ctx.store.worktrees.unlandedSandboxed(row.commonDir);
  if (sources.length === 0) return false;
  const words = [
    'for-each-ref',
    '--merged',
    row.base,
    '--no-merged',
    'HEAD',
    '--format=%(objectname) %(refname)',
    'refs/heads/saidso',
    'refs/saidso',
  ];
  const refs = (await gitLines(originOf(checkoutOf(ctx, row), row), words)).map((line) => line.split(' '));
  const isOwnWork = ({ base, branch, path }: WorktreeRow, [commit = '', ref]: string[]): boolean =>
    commit !== base && (ref === `refs/heads/${branch}` || ref === refFor(path, commit));
  return sources.some((source) => refs.some((ref) => isOwnWork(source, ref)));
}
