// The room that a confined command gets in a folder that a worker works in.

import { topOfCheckout } from '../../git/checkout.ts';
import { realPathOf, userHome } from '../../home/paths.ts';
import type { Confinement } from '../../process/confinement/policy.ts';
import { confinementIn } from '../../process/confinement/policy.ts';
import type { Context } from '../context.ts';

/** Without a worktree that is the checkout that `cwd` is in, or else `cwd`. */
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
export function confinementOfSetup(ctx: Context, workerId: string, cwd: string): Confinement | undefined {
  const { launches, workers } = ctx.store;
  const { confine = workers.find(workerId)?.isSandboxed === 1, extraEnv = {} } = launches.of(workerId) ?? {};
  return confine ? confinementFor(ctx, workerId, cwd, { hasNetwork: true, ownVariables: Object.keys(extraEnv) }) : undefined;
}
