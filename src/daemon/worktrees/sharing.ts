import { topOfCheckout } from '../../git/checkout.ts';
import { isWithin } from '../../git/paths.ts';
import { realPathOf } from '../../home/paths.ts';
import type { Context } from '../context.ts';
import { directoryOf } from '../dispatches/directories.ts';

/** For a launch with no worktree: warns if an active worker uses the same checkout. */
export function sharingWarning(ctx: Context, cwd: string): string | undefined {
  const top = topOfCheckout(realPathOf(cwd) ?? '/');
  if (top === undefined) return undefined;
  const other = ctx.store.workers.atWorkHere().find((worker) => {
    const directory = directoryOf(ctx, worker);
    return directory !== null && isWithin(top, directory) && topOfCheckout(directory) === top;
  });
  return (
    other &&
    `Worker ${other.name} is at work in the same checkout, ${top}, so they may overwrite each other's edits. --worktree gives a worker its own.`
  );
}
