// Chooses the checks that work must pass to land, and runs them.

import { existsSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { historyOf } from '../../git/checkout.ts';
import { treeOf } from '../../git/commits.ts';
import { allEnded } from '../../git/run.ts';
import { containedSince } from '../../git/shared-work.ts';
import { savedEnvironment } from '../../process/environments.ts';
import { logFiles } from '../../process/log-file.ts';
import type { CheckFailure } from '../../rules/landing.ts';
import { newId } from '../../store/ids.ts';
import type { LandingRow } from '../../store/landings.ts';
import { type Check, type CheckResult, preparationIn } from '../checks/check.ts';
import { keyOf, queueCheck } from '../checks/passes.ts';
import type { Context } from '../context.ts';
import { isConfined } from '../views/confinement.ts';
import { checkTermsOf, workOptionsOf } from '../views/proof.ts';
import { worktreeView } from '../views/rows.ts';
import { checkLogPath } from '../workers/output.ts';
import { originOf } from '../worktrees/rows.ts';
import type { Tick, Work } from './work.ts';
import { callerOfLanding, checkoutOfLanding, landsConfined, workOf } from './work.ts';

export interface LandingCheck extends Omit<Check, 'logFile'> {
  key: string;
  kind: CheckFailure['kind'];
  /**
   * The task's saved environment is gone, so the check runs in a fallback environment. A probe must not trust a cached pass,
   * which may have needed the original.
   */
  usesFallbackEnvironment?: boolean;
  freeFor?: CheckFailure['freeFor'];
}

/** Where and how a task's check and hooks run. `landing` is the work being landed, which may belong to another task. */
export function checkSettingsOf(
  ctx: Context,
  { task, dispatch, worker }: Work,
  landing: LandingRow,
): Omit<Check, 'line' | 'timeoutMs' | 'logFile'> {
  const [row, checkout] = [ctx.store.worktrees.find(worker.id), checkoutOfLanding(ctx, landing)];
  // The task's own checkout has the files that .worktreeinclude names.
  const origin = row?.commonDir === checkout.commonDir && existsSync(row.origin) ? originOf(checkout, row) : checkout;
  const caller = savedEnvironment(ctx.home, task.environment) ?? callerOfLanding(ctx, landing);
  const folder = row?.subfolder ?? worktreeView(worker)?.folder ?? '';
  // The check runs the code being landed, so it is confined if that code is, whichever task the check belongs to.
  return {
    origin,
    folder,
    ...preparationIn(workOptionsOf(ctx, dispatch)),
    caller,
    isConfined: isConfined(ctx, dispatch) || landsConfined(ctx, landing),
  };
}

export function withKey(check: Omit<Check, 'logFile'>, kind: LandingCheck['kind']): LandingCheck {
  return { ...check, kind, key: keyOf(check) };
}

function ownCheck(ctx: Context, work: Work, landing: LandingRow, kind: LandingCheck['kind']): LandingCheck[] {
  const terms = checkTermsOf(ctx, work.dispatch);
  if (!terms) return [];
  const check = withKey({ ...checkSettingsOf(ctx, work, landing), line: terms.command, timeoutMs: terms.timeoutMs }, kind);
  const freeFor = check.isConfined && !isConfined(ctx, work.dispatch) ? work.task.name : undefined;
  return [{ ...check, usesFallbackEnvironment: work.task.environment === null, freeFor }];
}

/** The line of `merge --check` or of `land-check`, or null for `--no-check`. Undefined if the tasks' own checks apply. */
function checkOverrideOf({ store }: Context, { terms, runId }: LandingRow): string | null | undefined {
  return terms.check === undefined ? (store.runs.settingsOf(runId).landCheck ?? undefined) : terms.check;
}

/** A check that runs at the top of the repository. It gets the task's set-up only if the task also works at the top. */
function checkAtTop(ctx: Context, work: Work, line: string): LandingCheck {
  const { landing } = work;
  const { runs } = ctx.store;
  const { setup, folder, extraEnv, ...place } = checkSettingsOf(ctx, work, landing);
  const given = landing.terms.check === undefined ? savedEnvironment(ctx.home, runs.get(landing.runId).environment) : undefined;
  const preparation =
    folder === '' ? { setup, extraEnv: setup ? extraEnv : undefined } : { setup: undefined, extraEnv: undefined };
  const timeoutMs = runs.settingsOf(landing.runId).landCheckTimeoutMs;
  return withKey(
    { ...place, ...preparation, folder: '', line, timeoutMs, caller: given ?? callerOfLanding(ctx, landing) },
    'shared',
  );
}

/** Caches, for one tick, which work has already landed on the branch. Most tasks share a base, so git is asked once per base. */
export class LandedWork {
  readonly #tick: Tick;
  readonly #since = new Map<string, Work[]>();
  readonly #checks = new Map<string, LandingCheck[]>();

  constructor(tick: Tick) {
    this.#tick = tick;
  }

  /** The run's work that landed on the branch after this work's base. */
  async since({ landing, changes: { base } }: Work): Promise<Work[]> {
    const { ctx, queue, branch } = this.#tick;
    const known = this.#since.get(`${landing.runId} ${base}`);
    if (known) return known;
    const landed = ctx.store.landings
      .inRun(landing.runId, 'landed')
      .filter((each) => each.queue === queue && each.commitId !== null);
    const history = historyOf(checkoutOfLanding(ctx, landing));
    const none = new Set<string>();
    const [onBranch, inBase] =
      landed.length === 0
        ? [none, none]
        : await allEnded([containedSince(history, branch.tip, base), containedSince(history, base, branch.tip)]);
    const isNew = ({ landing: { commitId }, changes }: Work): boolean =>
      (onBranch.has(commitId as string) || onBranch.has(changes.commit)) && !inBase.has(changes.commit);
    const found = landed.map((each) => workOf(ctx, each)).filter(isNew);
    this.#since.set(`${landing.runId} ${base}`, found);
    return found;
  }

  /**
   * The checks that a group must pass. Other tasks' checks come first, because their failure may show that the branch is broken.
   */
  async checksFor(group: Work[]): Promise<LandingCheck[]> {
    const [{ ctx }, work] = [this.#tick, group.at(-1) as Work];
    const line = checkOverrideOf(ctx, work.landing);
    if (line !== undefined) return line === null ? [] : [checkAtTop(ctx, work, line)];
    const key = `${work.landing.runId} ${work.changes.base} ${landsConfined(ctx, work.landing)}`;
    const others =
      this.#checks.get(key) ??
      // Work that landed with `--check` or `--no-check` need not pass its own check later.
      distinctChecks(
        (await this.since(work)).flatMap((each) =>
          each.landing.terms.check === undefined ? ownCheck(ctx, each, work.landing, 'shared') : [],
        ),
      );
    this.#checks.set(key, others);
    return distinctChecks([...others, ...group.flatMap((each) => ownCheck(ctx, each, each.landing, 'own'))]);
  }
}

export function distinctChecks(checks: LandingCheck[]): LandingCheck[] {
  const byKey = new Map<string, LandingCheck>();
  for (const check of checks) if (!byKey.has(check.key)) byKey.set(check.key, check);
  return [...byKey.values()];
}

export function failureOf(
  { key, kind, line, freeFor }: LandingCheck,
  { exit, tail, reason }: CheckResult,
): CheckFailure | undefined {
  return exit?.code === 0 ? undefined : { key, kind, line, freeFor, exit, tail, reason };
}

/** Calls `work` with a log file: the worker's check log, which `output --check` reads, or with no worker a temporary file. */
export async function withLog<T>(
  { home }: Context,
  workerId: string | undefined,
  work: (logFile: string) => Promise<T>,
): Promise<T> {
  const logFile = workerId === undefined ? join(home.scratch, `${newId()}.log`) : checkLogPath(home, workerId);
  await mkdir(dirname(logFile), { recursive: true, mode: 0o700 });
  try {
    return await work(logFile);
  } finally {
    if (workerId === undefined) for (const file of logFiles(logFile)) await rm(file, { force: true });
  }
}

/** Runs each check that has no cached pass for the commit's tree. Resolves to the first failure. */
export async function runChecks(
  { ctx, checkouts, branch, signal }: Tick,
  checks: LandingCheck[],
  { commit, runId, workerId, isProbe }: { commit: string; runId: string; workerId?: string | undefined; isProbe?: true },
): Promise<CheckFailure | undefined> {
  const tree = checks[0] && (await treeOf(historyOf(checks[0].origin), commit));
  for (const check of checks.filter(
    ({ key, usesFallbackEnvironment }) => (isProbe && usesFallbackEnvironment) || !ctx.store.passes.has(key, tree as string),
  )) {
    const result = await withLog(ctx, workerId, (logFile) =>
      queueCheck(ctx, checkouts, runId, { ...check, logFile }, { commit, base: branch.tip }, signal),
    );
    const failure = failureOf(check, result);
    if (failure) return failure;
  }
  return undefined;
}
