// The worktree must hold finished work. Only this step reads the worktree; all later steps read commits.

import { historyOf } from '../../../git/checkout.ts';
import { namedDifferences } from '../../../git/differences.ts';
import { existing } from '../../../store/database.ts';
import { publish } from '../../ledger/publish.ts';
import { commit } from '../../ledger/transactions.ts';
import { objections } from '../../wording/verdicts.ts';
import { checkoutOf, originOf } from '../../worktrees/rows.ts';
import { type Candidate, makeCandidate } from '../../worktrees/snapshots.ts';
import type { Failure, Verification } from './types.ts';

/** The candidate is stored with its submission, so that verifying again after a crash does not pick up later edits. */
export async function candidateOf({ ctx, dispatch, submission: { id, cwd }, report }: Verification): Promise<Candidate> {
  const { submissions, texts } = ctx.store;
  const stored = texts.readValue(submissions.get(id).candidate) as Candidate | undefined;
  if (stored) return stored;
  const made = await makeCandidate(ctx, dispatch, report, cwd);
  await commit(ctx, () => {
    submissions.setCandidate(dispatch.runId, id, made);
    publish(ctx, 'news', dispatch.workerId);
  });
  return made;
}

export async function candidate(verification: Verification): Promise<Failure | undefined> {
  const { ctx, dispatch } = verification;
  if (ctx.store.workers.get(dispatch.workerId).worktree === null) return undefined;
  const { changes, isAside, flaw } = await candidateOf(verification);
  const row = existing(ctx.store.worktrees.find(dispatch.workerId));
  const origin = originOf(checkoutOf(ctx, row), row);
  const files = await namedDifferences(historyOf(origin), changes.base, changes.commit);
  verification.work = { changes, isAside, files, origin, subfolder: row.subfolder };
  return flaw && objections[flaw.is](flaw.paths, { ...row, base: changes.base });
}
