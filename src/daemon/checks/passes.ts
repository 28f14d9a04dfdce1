// Records which checks have passed on which trees, so that landing need not run them again.

import { hash } from 'node:crypto';
import { historyOf } from '../../git/checkout.ts';
import { treeOf } from '../../git/commits.ts';
import { allEnded } from '../../git/run.ts';
import type { Context } from '../context.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import type { Check, CheckResult, Subject } from './check.ts';
import { runCheck } from './check.ts';
import type { Checkouts } from './checkouts.ts';

/** Identifies a check by its repository, line, folder, set-up, added variables and confinement. */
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

/** Waits for a free clean checkout, runs a check on a commit there, and records a pass. */
export async function queueCheck(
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
