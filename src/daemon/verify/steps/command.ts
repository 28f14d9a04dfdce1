// The check must exit 0. It runs in a clean checkout of the candidate, or in the worker's directory if there is no worktree.

import { LIMITS } from '../../../../protocol/limits.ts';
import type { CheckTerms } from '../../../../protocol/proof.ts';
import { isRunnerConfig } from '../../../conventions/definition.ts';
import { historyOf } from '../../../git/checkout.ts';
import { namedDifferences } from '../../../git/differences.ts';
import { type CallerEnvironment, savedEnvironment } from '../../../process/environments.ts';
import { realDirectory } from '../../../process/ticket-for.ts';
import { type Check, type CheckResult, preparationIn, type SetupEffects } from '../../checks/check.ts';
import { queueCheck } from '../../checks/passes.ts';
import { isConfined } from '../../views/confinement.ts';
import { checkTermsOf } from '../../views/proof.ts';
import { taskErrors } from '../../wording/tasks.ts';
import { objections } from '../../wording/verdicts.ts';
import { checkLogPath } from '../../workers/output.ts';
import { confinementFor } from '../../worktrees/confinement.ts';
import { variablesFor } from '../../worktrees/variables.ts';
import { definitionAmong, existingTests } from './test-files.ts';
import type { Failure, Verification, Work } from './types.ts';

function termsOf({ ctx, dispatch }: Verification): Pick<Check, 'line' | 'timeoutMs' | 'logFile'> & { caller: CallerEnvironment } {
  const { command: line, timeoutMs } = checkTermsOf(ctx, dispatch) as CheckTerms;
  const caller = savedEnvironment(ctx.home, ctx.store.tasks.get(dispatch.taskId).environment);
  if (!caller) throw taskErrors.noEnvironment();
  return { line, timeoutMs, caller, logFile: checkLogPath(ctx.home, dispatch.workerId) };
}

async function tamperingIn(
  verification: Verification,
  work: Work,
  commit: string,
  { tree, ignored }: SetupEffects,
): Promise<string[]> {
  const files = await namedDifferences(historyOf(work.origin), commit, tree);
  const definition = await definitionAmong(verification, work, files, { before: commit, after: tree });
  return [
    ...new Set([...existingTests(verification, files).map(({ name }) => name), ...definition, ...ignored.filter(isRunnerConfig)]),
  ];
}

/** Waits for a clean checkout, and runs the set-up and the check on a commit. */
export function checkCommit(verification: Verification, work: Work, commit: string): Promise<CheckResult> {
  const { ctx, checkouts, dispatch, options, signal } = verification;
  const { origin, subfolder: folder, changes } = work;
  const check = {
    ...termsOf(verification),
    origin,
    folder,
    ...preparationIn(options),
    isConfined: isConfined(ctx, dispatch),
  };
  const subject = {
    commit,
    base: changes.base,
    wanted: changes.ignored,
    findTampering: (effects: SetupEffects) => tamperingIn(verification, work, commit, effects),
  };
  return queueCheck(ctx, checkouts, dispatch.runId, check, subject, signal);
}

async function checkInPlace(verification: Verification): Promise<CheckResult> {
  const { ctx, semaphore, dispatch, submission, options, signal } = verification;
  await semaphore.acquire(() => LIMITS.checksAtOnce, signal);
  try {
    const { caller, ...terms } = termsOf(verification);
    const [{ workerId }, cwd] = [dispatch, submission.directory ?? ''];
    const allowances = { hasNetwork: false, ownVariables: Object.keys(options.extraEnv ?? {}) };
    const confinement = isConfined(ctx, dispatch) ? confinementFor(ctx, workerId, realDirectory(cwd), allowances) : undefined;
    const place = { workerId, cwd, settings: caller.settings, confinement };
    const result = await ctx.ports.lend((port) =>
      ctx.scripts.run({ ...terms, ...place, env: variablesFor(caller.env, options.extraEnv, port, undefined) }, signal),
    );
    return { ...result, lacking: [] };
  } finally {
    semaphore.release();
  }
}

export async function command(verification: Verification): Promise<Failure | undefined> {
  const { ctx, work, dispatch } = verification;
  if (dispatch.checkCommand === null) return undefined;
  const { tampered, lacking, ...result } = await (work
    ? checkCommit(verification, work, work.changes.commit)
    : checkInPlace(verification));
  if (result.exit?.code === 0) {
    verification.passed = result;
    return undefined;
  }
  if (tampered) return objections.tampered(tampered);
  return { ...result, log: checkLogPath(ctx.home, dispatch.workerId), ...(lacking.length > 0 && { ignored: lacking }) };
}
