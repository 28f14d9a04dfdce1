// A check that has passed on some files is not run on them again.

import { hash } from 'node:crypto';
import { historyOf } from '../../git/checkout.ts';
import { treeOf } from '../../git/commits.ts';
import { allEnded } from '../../git/run.ts';
import type { Context } from '../context.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import type { Check, CheckResult, Subject } from './check.ts';
import { runCheck } from './check.ts';
import type { Checkouts } from './checkouts.ts';

/** The same for all checks that have one line, folder, set-up, added variables and confinement, in one repository. */
export function keyOf({
  origin,
  line,
  folder,
  setup,
  extraEnv = {},
  isConfined,
}: Pick<Check, 'origin' | 'line' | 'folder' | 'setup' | 'extraEnv' | 'isConfined'>): string {
  return hash(
    'sha256',
    JSON.stringify([origin.commonDir, line, folder, { setup }, Object.entries(extraEnv).sort(), isConfined]),
    'base64url',
  );
}

/** Waits for its turn, runs a check on a commit, and notes a pass. */
export async function checkInTurn(
  ctx: Context,
  checkouts: Checkouts,
  runId: string,
  check: Check,
  subject: Subject,
  signal: AbortSignal,
): Promise<CheckResult> {
  const [result, tree] = await allEnded([
    checkouts.lend(check, runId, signal, (checkout) => runCheck(ctx, checkout, check, subject, signal)),
    treeOf(historyOf(check.origin), subject.commit),
  ]);
  if (result.exit?.code === 0) commitWithRetry(ctx, () => ctx.store.passes.add(runId, keyOf(check), tree));
  return result;
}
