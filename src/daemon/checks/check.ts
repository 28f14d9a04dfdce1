// Runs a check on a commit, in a clean checkout. This file knows nothing of workers or reports.

import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { type Options, TERMS } from '../../../protocol/terms.ts';
import { matcherFor } from '../../conventions/patterns.ts';
import { withOwnSearchPaths } from '../../conventions/search-paths.ts';
import { type Checkout, historyOf } from '../../git/checkout.ts';
import { giveOwnRepository } from '../../git/clean-checkout.ts';
import { differences } from '../../git/differences.ts';
import { type Files, storeFiles } from '../../git/files.ts';
import { foldersOf, isAmong, shownPath } from '../../git/paths.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import type { Context, ScriptResult } from '../context.ts';
import { objections } from '../wording/verdicts.ts';
import { installAt } from '../worktrees/installs.ts';
import { variablesFor } from '../worktrees/variables.ts';
import type { CleanCheckout, Opened } from './clean-checkout.ts';
import { pathsToKeep } from './kept-install.ts';

export interface Check {
  /** The user's checkout. */
  origin: Checkout;
  /** Where the set-up and the check run, relative to the top of the checkout. */
  folder: string;
  line: string;
  timeoutMs: number;
  /** Undefined for the install of the commit's lock file, and null for none. */
  setup: string | null | undefined;
  setupTimeoutMs: number;
  cache: string[];
  caller: CallerEnvironment;
  extraEnv: Record<string, string> | undefined;
  isConfined: boolean;
  logFile: string;
}

export function preparationIn(options: Options): Pick<Check, 'setup' | 'setupTimeoutMs' | 'cache' | 'extraEnv'> {
  const { setup, setupTimeoutMs = TERMS.setupTimeoutMs.default, cache = [], extraEnv } = options;
  return { setup, setupTimeoutMs, cache, extraEnv };
}

/** What a set-up has left in the checkout. */
export interface SetupEffects {
  tree: string;
  /** The ignored paths that the set-up made. */
  ignored: string[];
}

export interface Subject {
  commit: string;
  /** The commit that the change is on top of. */
  base: string;
  /** Resolves to the files that the set-up altered and must not. If there are any, the check does not run. */
  findTampering?(effects: SetupEffects): Promise<string[]>;
  /** The worker's ignored paths, whose absence from the clean checkout may explain a failure. */
  wanted?: string[];
  /** An extra folder that a confined check may write to. */
  outputs?: string;
}

export interface CheckResult extends ScriptResult {
  tampered?: string[];
  /** The `wanted` paths that the checkout did not have. */
  lacking: string[];
}

function cachePatterns({ cache, folder }: Check): string[] {
  return [...new Set(cache.flatMap((path) => [posix.join('/', folder, path), posix.join('/', path)]))].map((path) =>
    path.replace(/\/$/, ''),
  );
}

function effectsOf({ tree, ignored }: Files, { included }: Opened, cache: string[]): SetupEffects {
  const [isIncluded, folders, isCached] = [isAmong(included), foldersOf(included), matcherFor(cache)];
  return {
    tree,
    ignored: ignored
      .filter((path) => !isIncluded(path) && !folders.has(path))
      .map(shownPath)
      .filter((path) => !isCached(path)),
  };
}

async function pathsMadeBy({ tree, ignored }: SetupEffects, origin: Checkout, commit: string): Promise<string[]> {
  return [...(await differences(historyOf(origin), commit, tree)).map(({ path }) => shownPath(path)), ...ignored];
}

export function runCheck(
  ctx: Context,
  checkout: CleanCheckout,
  check: Check,
  subject: Subject,
  signal: AbortSignal,
): Promise<CheckResult> {
  const [{ origin, folder, caller, extraEnv, logFile }, { commit, base }, cache] = [check, subject, cachePatterns(check)];
  return ctx.ports.lend(async (port) => {
    ctx.scripts.warmUp(logFile);
    const line = check.setup === undefined ? (await installAt(origin, commit, folder))?.line : undefined;
    const installKey = line && JSON.stringify([line, folder, caller.env.PATH, extraEnv]);
    const opened = await checkout.open({ origin, commit, cache }, installKey);
    const { place } = opened;
    const cwd = join(place.directory, folder);
    await mkdir(cwd, { recursive: true });
    const sandboxed = check.isConfined && {
      writable: [place.directory, await giveOwnRepository(place, commit)],
      readable: [origin.commonDir, origin.directory],
      ownVariables: Object.keys(extraEnv ?? {}),
    };
    const variables = variablesFor(caller.env, extraEnv, port, { base, origin: origin.directory });
    const run = (script: { line: string; timeoutMs: number }, isBeforeSetup: boolean): Promise<ScriptResult> => {
      const env = withOwnSearchPaths(variables, { user: origin.directory, own: place.directory }, { isBeforeSetup });
      const outputs = isBeforeSetup || !subject.outputs ? [] : [subject.outputs];
      const confinement = sandboxed
        ? { ...sandboxed, writable: [...sandboxed.writable, ...outputs], hasNetwork: isBeforeSetup }
        : undefined;
      const { line, timeoutMs } = script;
      return ctx.scripts.run({ line, timeoutMs, cwd, env, settings: caller.settings, logFile, confinement }, signal);
    };
    const lacking = (): string[] => (subject.wanted ?? []).filter((path) => !existsSync(join(place.directory, path)));

    const setup = opened.isInstalled ? undefined : (check.setup ?? line);
    if (setup) {
      const result = await run({ line: setup, timeoutMs: check.setupTimeoutMs }, true);
      if (result.exit?.code !== 0) return { ...result, reason: objections.setupFailed(setup, result.reason), lacking: lacking() };
      const effects = effectsOf(await storeFiles(place, commit, isAmong(opened.included)), opened, cache);
      const tampered = (await subject.findTampering?.(effects)) ?? [];
      if (tampered.length > 0) return { exit: null, tail: '', reason: null, tampered, lacking: [] };
      const kept = installKey && (await pathsToKeep(origin, commit, await pathsMadeBy(effects, origin, commit)));
      if (installKey && kept) await checkout.keepInstall(place, installKey, kept);
    }
    const before = lacking();
    return { ...(await run(check, false)), lacking: before };
  });
}
