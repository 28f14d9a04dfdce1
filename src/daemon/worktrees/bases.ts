// Holds a planned task's base in a ref from the moment the task is added, because the task may start hours later.

import { existsSync } from 'node:fs';
import { historyOf } from '../../git/checkout.ts';
import { baseRefFor } from '../../git/refs.ts';
import { type GitPlace, git } from '../../git/run.ts';
import type { BaseRow } from '../../store/bases.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';

function placeOf({ commonDir, variables }: Omit<BaseRow, 'runId'>): GitPlace {
  return historyOf({ commonDir, env: JSON.parse(variables) });
}

/** Store the row first, so that a crash cannot leak the ref. Failing to create the ref does not fail the task. */
export async function holdBase(ctx: Context, row: Omit<BaseRow, 'runId'>): Promise<void> {
  await git(placeOf(row), ['update-ref', baseRefFor(row.id), row.base]).catch((err) =>
    ctx.log.warn({ err }, 'a base could not be held'),
  );
}

/** Deletes the base refs of pruned runs. A ref that cannot be deleted is retried at the next prune. */
export async function releaseBases(ctx: Context): Promise<void> {
  for (const row of ctx.store.bases.pruned()) {
    const isGone =
      !existsSync(row.commonDir) ||
      (await git(placeOf(row), ['update-ref', '-d', baseRefFor(row.id)]).then(
        () => true,
        () => false,
      ));
    if (isGone) await commit(ctx, () => ctx.store.bases.remove(row.id));
  }
}
