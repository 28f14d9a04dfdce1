// Validates tasks as they are added, so that a mistake is refused at once and does not fail a launch hours later. Also records
// what a later launch cannot ask the caller for: the terminal session and HEAD.

import { resolve } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { SaidsoError } from '../../../protocol/errors.ts';
import { placeOf } from '../../../protocol/placement.ts';
import { reviewerNameOf } from '../../../protocol/states.ts';
import type { TaskSpec } from '../../../protocol/tasks.ts';
import type { OptionName, Options } from '../../../protocol/terms.ts';
import { LAUNCH, optionsIn } from '../../../protocol/terms.ts';
import type { Install } from '../../conventions/installs.ts';
import type { Checkout } from '../../git/checkout.ts';
import { essentialVariables, historyOf, topOfCheckout } from '../../git/checkout.ts';
import { findProgram } from '../../home/programs.ts';
import { requireSandbox } from '../../process/confinement/confine.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { realDirectory } from '../../process/ticket-for.ts';
import { hasProgram } from '../../rules/options.ts';
import { reviewerIn } from '../../rules/review.ts';
import type { BaseRow } from '../../store/bases.ts';
import { newId } from '../../store/ids.ts';
import type { TaskOrigin } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { checkoutToSend, findClone, requireSelfContained } from '../links/home/far-places.ts';
import type { OutboundLinks } from '../links/home/links.ts';
import type { Uplink } from '../links/home/uplink.ts';
import { codeErrors, describeUnrelated } from '../wording/code.ts';
import { taskErrors } from '../wording/tasks.ts';
import { hasOwnSandbox, hasScripts, needsSandbox } from '../workers/sandboxes.ts';
import { describeInstall, describeMissingInstall, installAt, wantsInstall } from '../worktrees/installs.ts';
import type { Origin } from '../worktrees/making.ts';
import { planWorktree } from '../worktrees/making.ts';
import { requireMetered } from './budgets.ts';
import type { RequestedTask } from './requested.ts';
import { requireValidOptions } from './retry.ts';

/** How long a large plan may block other callers. */
const SLICE_MS = 10;
const MAX_WARNINGS = 10;

interface FoundBase {
  origin: Origin;
  base: string;
}

function requireValidSpec({ spec, locate }: RequestedTask): void {
  if (!hasProgram(spec)) throw locate(taskErrors.nothingToRun(spec.name));
  try {
    requireMetered(spec.name, requireValidOptions(spec));
  } catch (error) {
    throw error instanceof SaidsoError ? locate(error, error.details?.option as OptionName) : error;
  }
}

/** The options that decide whether a task is confined, as a cache key. */
function confinementFacts(options: Options): unknown[] {
  const { agent, command, extraEnv, confine } = options;
  return [agent, agent ? command : command?.[0], extraEnv, confine, hasScripts(options)];
}

/**
 * Refuses only a host that cannot confine. Other errors wait for the launch, because an earlier task may still create the folder
 * or install the program.
 */
async function requireConfinableAt(link: Uplink, options: Options): Promise<void> {
  const launch = { ...optionsIn(options, LAUNCH), check: options.check, confine: options.confine };
  await link.request('relay_check', { worker: newId(), placement: { launch } }).catch((error) => {
    if (error instanceof SaidsoError && error.code === 'unsupported_system')
      throw error.reworded(`On ${link.name}: ${error.message}`);
  });
}

/** Refuses a task for an existing worker if the task needs a sandbox and the worker's host has none. */
export async function requireConfinableFor(
  ctx: Context,
  links: OutboundLinks,
  worker: WorkerRow,
  given: Options,
  readCaller: () => CallerEnvironment,
): Promise<void> {
  const options = {
    ...given,
    confine: given.confine ?? ctx.store.launches.of(worker.id)?.confine,
    worktree: worker.worktree !== null,
  };
  if (!needsSandbox(options, worker.isSandboxed === 1)) return;
  if (worker.host === null) return requireSandbox(readCaller().env);
  const link = links.find(worker.remoteId);
  if (link?.isUp) await requireConfinableAt(link, { command: ['true'], confine: true });
}

/**
 * Validates the tasks of one request against the machine. Most tasks of a plan need the same checks, so each result is cached.
 */
export class TaskValidator {
  readonly #ctx: Context;
  readonly #links: OutboundLinks;
  readonly #caller: CallerEnvironment;
  /** In a dry run, problems with the machine are warnings and not errors. */
  readonly #isDryRun: boolean;
  /** Whether the run has `land`. */
  readonly #hasLand: boolean;
  readonly #results = new Map<string, unknown>();
  readonly #warnings = new Set<string>();
  readonly #confined = new Set<RequestedTask>();
  /** The base commits of the worktree tasks, for those whose base is on this host. */
  readonly bases: Omit<BaseRow, 'id' | 'runId'>[] = [];
  /** The checkouts that those bases are in. */
  readonly checkouts: Checkout[] = [];

  constructor(
    ctx: Context,
    links: OutboundLinks,
    caller: CallerEnvironment,
    { isDryRun, hasLand }: Record<'isDryRun' | 'hasLand', boolean>,
  ) {
    this.#ctx = ctx;
    this.#links = links;
    this.#caller = caller;
    this.#isDryRun = isDryRun;
    this.#hasLand = hasLand;
  }

  get warning(): string | undefined {
    return [...this.#warnings].slice(0, MAX_WARNINGS).join('\n') || undefined;
  }

  /** Returns each task's origin, by its name. */
  async validate(all: RequestedTask[]): Promise<Map<string, TaskOrigin>> {
    const origins = new Map<string, TaskOrigin>();
    let sliceStart = performance.now();
    for (const requested of all) {
      requireValidSpec(requested);
      const { name, host } = requested.spec;
      origins.set(name, await (host === undefined ? this.#validateLocal(requested) : this.#validateFar(requested, host)));
      if (performance.now() - sliceStart < SLICE_MS) continue;
      await nextTurn();
      sliceStart = performance.now();
    }
    if (this.#confined.size > 0) await this.#checkDependentsOfConfined(all);
    return origins;
  }

  /** Confinement passes on to dependents. So a sandbox may be needed even if the confined task itself has no script to run. */
  async #checkDependentsOfConfined(all: RequestedTask[]): Promise<void> {
    const dependents = new Map(all.map(({ spec }): [string, RequestedTask[]] => [spec.name, []]));
    for (const requested of all) for (const name of requested.after) dependents.get(name)?.push(requested);
    for (const requested of this.#confined) {
      const { spec } = requested;
      if (spec.host === undefined && !spec.worktree && needsSandbox(spec, true))
        await this.#checkOnce(requested, 'confine', [], () => requireSandbox(this.#caller.env));
      for (const dependent of dependents.get(spec.name) ?? []) this.#confined.add(dependent);
    }
  }

  /**
   * Runs `check` once for each `key` and `inputs`. A failure is reported at the option `key`. If it is only a warning, the result
   * is undefined.
   */
  async #checkOnce<T>(
    { locate }: RequestedTask,
    key: keyof TaskSpec,
    inputs: unknown[],
    check: () => T | Promise<T>,
  ): Promise<T | undefined> {
    const cacheKey = JSON.stringify([key, ...inputs]);
    if (this.#results.has(cacheKey)) return this.#results.get(cacheKey) as T | undefined;
    this.#results.set(cacheKey, undefined);
    try {
      this.#results.set(cacheKey, await check());
    } catch (error) {
      if (!(error instanceof SaidsoError)) throw error;
      const located = locate(error, key);
      // A missing program is only a warning, because something that runs before the task may still install it.
      if (!this.#isDryRun && key !== 'command') throw located;
      this.#warnings.add(`${located.message} ${located.next}`);
    }
    return this.#results.get(cacheKey) as T | undefined;
  }

  async #announceInstall({ origin, base }: FoundBase): Promise<Install | undefined> {
    const install = await installAt(origin, base, origin.subfolder);
    const notice = install ? describeInstall(install) : await describeMissingInstall(origin, origin.subfolder);
    if (notice) this.#warnings.add(notice);
    return install;
  }

  async #findBase(caller: CallerEnvironment, revision: string | undefined): Promise<FoundBase> {
    const { origin, base } = await planWorktree(this.#ctx, caller, revision);
    this.bases.push({ commonDir: origin.commonDir, base, variables: JSON.stringify(essentialVariables(origin)) });
    this.checkouts.push(origin);
    return { origin, base };
  }

  async #validateLocal(requested: RequestedTask): Promise<TaskOrigin> {
    const { spec, after } = requested;
    const { terminals } = this.#ctx;
    const { background, split, worktree, setup, base: revision } = spec;
    const cwd = resolve(this.#caller.cwd, spec.cwd ?? '.');
    const caller = { ...this.#caller, cwd };
    // A dependency may still create the folder.
    if (after.length === 0 && !worktree) await this.#checkOnce(requested, 'cwd', [cwd], () => realDirectory(cwd));
    const start = worktree
      ? await this.#checkOnce(requested, revision ? 'base' : 'worktree', [cwd, revision], () => this.#findBase(caller, revision))
      : undefined;
    const install =
      start && wantsInstall(spec)
        ? await this.#checkOnce(requested, 'setup', [cwd, revision], () => this.#announceInstall(start))
        : undefined;
    const destination = { ...placeOf(spec), split };
    const place = await this.#checkOnce(requested, 'tmuxSession', [background, destination], () =>
      (background ? terminals.background : terminals.windows).check({ ...caller, ...destination, logFile: '' }),
    );
    const program = spec.agent ?? (spec.command?.[0] as string);
    const env = { ...caller.env, ...spec.extraEnv };
    const { PATH } = env;
    const isSandboxed = await this.#checkOnce(requested, 'confine', [confinementFacts(spec), cwd], async () => {
      const hasOwn = hasOwnSandbox(spec, { env, cwd });
      if (needsSandbox(spec, hasOwn)) await requireSandbox(env);
      return spec.confine ?? hasOwn;
    });
    if (isSandboxed) this.#confined.add(requested);
    const mayAppear =
      Boolean(setup ?? install) || program === 'saidso' || (program.includes('/') && (worktree || after.length > 0));
    if (!mayAppear)
      await this.#checkOnce(requested, 'command', [program, cwd, PATH], () => {
        if (!findProgram(program, PATH, cwd)) throw taskErrors.noProgram(spec.name, program);
      });
    const { agent, command } = reviewerIn(spec) ?? {};
    const reviewer = agent ?? command?.[0];
    if (reviewer && reviewer !== 'saidso' && !reviewer.includes('/'))
      await this.#checkOnce(requested, 'command', [reviewer, cwd, PATH], () => {
        if (!findProgram(reviewer, PATH, cwd)) throw taskErrors.noProgram(reviewerNameOf(spec.name), reviewer);
      });
    return { cwd, base: start?.base, place };
  }

  /** A link that is down is no error, because the task waits for it. */
  async #validateFar(requested: RequestedTask, host: string): Promise<TaskOrigin> {
    const { spec, folder } = requested;
    const { cwd } = spec;
    const link = await this.#checkOnce(requested, 'host', [host], () => this.#links.opened(this.#links.named(host).id));
    if (link?.isUp && (spec.agent || spec.confine))
      await this.#checkOnce(requested, 'confine', [host, confinementFacts(spec), cwd], () => requireConfinableAt(link, spec));
    if (!spec.worktree) return {};

    const caller = folder !== undefined && topOfCheckout(folder) !== undefined ? { ...this.#caller, cwd: folder } : this.#caller;
    const start = await this.#findBaseToSend(requested, host, caller);
    if (start && cwd === undefined) {
      await this.#warnOfFarInstall(requested, host, caller, start);
      return { checkout: caller.cwd, base: start.base };
    }
    await this.#checkFarClone(requested, host, link, caller, start);
    return start ? { checkout: caller.cwd, head: start.base } : {};
  }

  /** A far task's base in the caller's checkout. Undefined if the caller has no usable checkout. */
  #findBaseToSend(requested: RequestedTask, host: string, caller: CallerEnvironment): Promise<FoundBase | undefined> {
    const { cwd, base } = requested.spec;
    // If the task names a clone, its `base` is resolved in that clone and not here.
    const revision = cwd === undefined ? base : undefined;
    return this.#checkOnce(requested, revision ? 'base' : 'worktree', [host, caller.cwd, revision, !cwd], async () => {
      if (!(await checkoutToSend(this.#ctx, caller, cwd !== undefined))) return undefined;
      const found = await this.#findBase(caller, revision);
      if (cwd === undefined) await requireSelfContained(found.origin, found.base, host);
      return found;
    });
  }

  /** Looks only at committed files, because the files that .worktreeinclude names never cross a link. */
  async #warnOfFarInstall(requested: RequestedTask, host: string, caller: CallerEnvironment, start: FoundBase): Promise<void> {
    const { spec } = requested;
    const install = await this.#checkOnce(requested, 'setup', [host, caller.cwd, spec.base, wantsInstall(spec)], () =>
      wantsInstall(spec) ? installAt(historyOf(start.origin), start.base, start.origin.subfolder) : undefined,
    );
    if (install) this.#warnings.add(describeInstall(install));
  }

  /** Checks that the far folder can have a worktree. Work in a clone of another repository cannot land, so `land` refuses it. */
  async #checkFarClone(
    requested: RequestedTask,
    host: string,
    link: Uplink | undefined,
    caller: CallerEnvironment,
    start: FoundBase | undefined,
  ): Promise<void> {
    const { spec } = requested;
    const { cwd, base, worktree, setup, check } = spec;
    const placement = { launch: { command: ['true'], cwd, base, worktree, check: setup === undefined ? check : undefined } };
    await this.#checkOnce(requested, 'worktree', [host, placement, caller.cwd], async () => {
      if (link?.isUp) {
        const { warning } = await link.request('relay_check', { worker: newId(), placement }).catch((error) => {
          throw error instanceof SaidsoError ? error.reworded(`Task ${spec.name}, on ${host}: ${error.message}`) : error;
        });
        if (warning) this.#warnings.add(`On ${host}: ${warning}`);
      }
      if (start && (!link?.isUp || (await findClone(link, start.origin, cwd as string)))) return;
      if (this.#hasLand) throw codeErrors.cannotLand(spec.name, host);
      if (start) this.#warnings.add(describeUnrelated(host, cwd as string, start.origin.directory));
    });
  }
}
