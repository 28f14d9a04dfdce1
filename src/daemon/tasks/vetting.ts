// Checks tasks as they are added, so that a mistake is refused now and does not fail a launch hours later. It also records what
// a later launch cannot ask the caller: its terminal session and its HEAD.

import { resolve } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { SaidsoError } from '../../../protocol/errors.ts';
import { placeOf } from '../../../protocol/placement.ts';
import { reviewerNameOf } from '../../../protocol/states.ts';
import type { TaskSpec } from '../../../protocol/tasks.ts';
import type { OptionName, Options } from '../../../protocol/terms.ts';
import { LAUNCH, optionsIn } from '../../../protocol/terms.ts';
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
import { describeInstall, installAt, wantsInstall } from '../worktrees/installs.ts';
import type { Origin } from '../worktrees/making.ts';
import { planWorktree } from '../worktrees/making.ts';
import { requireMetered } from './budgets.ts';
import type { RequestedTask } from './requested.ts';
import { requireSoundOptions } from './retry.ts';

/** How long a large plan may hold up other callers. */
const SLICE_MS = 10;
const WARNINGS = 10;

function requireSound({ spec, blame }: RequestedTask): void {
  if (!hasProgram(spec)) throw blame(taskErrors.nothingToRun(spec.name));
  try {
    requireMetered(spec.name, requireSoundOptions(spec));
  } catch (error) {
    throw error instanceof SaidsoError ? blame(error, error.details?.option as OptionName) : error;
  }
}

function confinementFacts(options: Options): unknown[] {
  const { agent, command, extraEnv, confine } = options;
  return [agent, agent ? command : command?.[0], extraEnv, confine, hasScripts(options)];
}

/** Any other fault is left to the launch, because an earlier task may yet make the folder or install the program. */
async function requireConfinableAt(link: Uplink, options: Options): Promise<void> {
  const launch = { ...optionsIn(options, LAUNCH), check: options.check, confine: options.confine };
  await link.request('relay_check', { worker: newId(), placement: { launch } }).catch((error) => {
    if (error instanceof SaidsoError && error.code === 'unsupported_system')
      throw error.reworded(`On ${link.name}: ${error.message}`);
  });
}

/** For a task that is given to a worker which has its process. */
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

/** Looks at the machine for one request. Most tasks of a plan ask the same of it, so each thing is looked at once. */
export class Vetter {
  readonly #ctx: Context;
  readonly #links: OutboundLinks;
  readonly #caller: CallerEnvironment;
  /** A dry run is only warned of what is wrong with the machine. */
  readonly #isLenient: boolean;
  /** Whether the run has `land`. */
  readonly #lands: boolean;
  readonly #answers = new Map<string, unknown>();
  readonly #warnings = new Set<string>();
  readonly #confined = new Set<RequestedTask>();
  /** The bases of the worktree tasks, as far as they are on this host. */
  readonly bases: Omit<BaseRow, 'id' | 'runId'>[] = [];
  /** The checkouts that those tasks are in. */
  readonly origins: Checkout[] = [];

  constructor(
    ctx: Context,
    links: OutboundLinks,
    caller: CallerEnvironment,
    { isLenient, lands }: Record<'isLenient' | 'lands', boolean>,
  ) {
    this.#ctx = ctx;
    this.#links = links;
    this.#caller = caller;
    this.#isLenient = isLenient;
    this.#lands = lands;
  }

  get warning(): string | undefined {
    return [...this.#warnings].slice(0, WARNINGS).join('\n') || undefined;
  }

  /** Returns each task's origin, by its name. */
  async vet(all: RequestedTask[]): Promise<Map<string, TaskOrigin>> {
    const vetted = new Map<string, TaskOrigin>();
    let sliceStart = performance.now();
    for (const requested of all) {
      requireSound(requested);
      const { name, host } = requested.spec;
      vetted.set(name, await (host === undefined ? this.#here(requested) : this.#far(requested, host)));
      if (performance.now() - sliceStart < SLICE_MS) continue;
      await nextTurn();
      sliceStart = performance.now();
    }
    if (this.#confined.size > 0) await this.#followersOfConfined(all);
    return vetted;
  }

  /** A task that has nothing to confine may still be followed by one that has. */
  async #followersOfConfined(all: RequestedTask[]): Promise<void> {
    const followers = new Map(all.map(({ spec }): [string, RequestedTask[]] => [spec.name, []]));
    for (const requested of all) for (const name of requested.after) followers.get(name)?.push(requested);
    for (const requested of this.#confined) {
      const { spec } = requested;
      if (spec.host === undefined && !spec.worktree && needsSandbox(spec, true))
        await this.#once(requested, 'confine', [], () => requireSandbox(this.#caller.env));
      for (const follower of followers.get(spec.name) ?? []) this.#confined.add(follower);
    }
  }

  async #once<T>(
    { blame }: RequestedTask,
    key: keyof TaskSpec,
    question: unknown[],
    look: () => T | Promise<T>,
  ): Promise<T | undefined> {
    const asked = JSON.stringify([key, ...question]);
    if (this.#answers.has(asked)) return this.#answers.get(asked) as T | undefined;
    this.#answers.set(asked, undefined);
    try {
      this.#answers.set(asked, await look());
    } catch (error) {
      if (!(error instanceof SaidsoError)) throw error;
      const blamed = blame(error, key);
      // Whatever runs before the task may yet install its program.
      if (!this.#isLenient && key !== 'command') throw blamed;
      this.#warnings.add(`${blamed.message} ${blamed.next}`);
    }
    return this.#answers.get(asked) as T | undefined;
  }

  async #findBase(caller: CallerEnvironment, revision: string | undefined): Promise<{ origin: Origin; base: string }> {
    const { origin, base } = await planWorktree(this.#ctx, caller, revision);
    this.bases.push({ commonDir: origin.commonDir, base, variables: JSON.stringify(essentialVariables(origin)) });
    this.origins.push(origin);
    return { origin, base };
  }

  async #here(requested: RequestedTask): Promise<TaskOrigin> {
    const { spec, after } = requested;
    const { terminals } = this.#ctx;
    const { background, split, worktree, setup, base: revision } = spec;
    const cwd = resolve(this.#caller.cwd, spec.cwd ?? '.');
    const caller = { ...this.#caller, cwd };
    // A task before it may make the folder.
    if (after.length === 0 && !worktree) await this.#once(requested, 'cwd', [cwd], () => realDirectory(cwd));
    const start = worktree
      ? await this.#once(requested, revision ? 'base' : 'worktree', [cwd, revision], () => this.#findBase(caller, revision))
      : undefined;
    const install =
      start && wantsInstall(spec)
        ? await this.#once(requested, 'setup', [cwd, revision], () => installAt(start.origin, start.base, start.origin.subfolder))
        : undefined;
    if (install) this.#warnings.add(describeInstall(install));
    const destination = { ...placeOf(spec), split };
    const place = await this.#once(requested, 'tmuxSession', [background, destination], () =>
      (background ? terminals.background : terminals.windows).check({ ...caller, ...destination, logFile: '' }),
    );
    const program = spec.agent ?? (spec.command?.[0] as string);
    const env = { ...caller.env, ...spec.extraEnv };
    const { PATH } = env;
    const isSandboxed = await this.#once(requested, 'confine', [confinementFacts(spec), cwd], async () => {
      const hasOwn = hasOwnSandbox(spec, { env, cwd });
      if (needsSandbox(spec, hasOwn)) await requireSandbox(env);
      return spec.confine ?? hasOwn;
    });
    if (isSandboxed) this.#confined.add(requested);
    const mayAppear =
      Boolean(setup ?? install) || program === 'saidso' || (program.includes('/') && (worktree || after.length > 0));
    if (!mayAppear)
      await this.#once(requested, 'command', [program, cwd, PATH], () => {
        if (!findProgram(program, PATH, cwd)) throw taskErrors.noProgram(spec.name, program);
      });
    const { agent, command } = reviewerIn(spec) ?? {};
    const reviewer = agent ?? command?.[0];
    if (reviewer && reviewer !== 'saidso' && !reviewer.includes('/'))
      await this.#once(requested, 'command', [reviewer, cwd, PATH], () => {
        if (!findProgram(reviewer, PATH, cwd)) throw taskErrors.noProgram(reviewerNameOf(spec.name), reviewer);
      });
    return { cwd, base: start?.base, place };
  }

  /** A link that is down refuses nothing: the task waits for it. */
  async #far(requested: RequestedTask, host: string): Promise<TaskOrigin> {
    const { spec, folder } = requested;
    const { cwd, base, worktree, setup, check } = spec;
    const link = await this.#once(requested, 'host', [host], () => this.#links.opened(this.#links.named(host).id));
    if (link?.isUp && (spec.agent || spec.confine))
      await this.#once(requested, 'confine', [host, confinementFacts(spec), cwd], () => requireConfinableAt(link, spec));
    if (!worktree) return {};

    const caller = folder !== undefined && topOfCheckout(folder) !== undefined ? { ...this.#caller, cwd: folder } : this.#caller;
    // With a clone, the name of a base is that clone's.
    const revision = cwd === undefined ? base : undefined;
    const start = await this.#once(requested, revision ? 'base' : 'worktree', [host, caller.cwd, revision, !cwd], async () => {
      if (!(await checkoutToSend(this.#ctx, caller, cwd !== undefined))) return undefined;
      const found = await this.#findBase(caller, revision);
      if (cwd === undefined) await requireSelfContained(found.origin, found.base, host);
      return found;
    });
    if (start && cwd === undefined) {
      // Nothing that .worktreeinclude names goes along.
      const install = await this.#once(requested, 'setup', [host, caller.cwd, base, wantsInstall(spec)], () =>
        wantsInstall(spec) ? installAt(historyOf(start.origin), start.base, start.origin.subfolder) : undefined,
      );
      if (install) this.#warnings.add(`On ${host}: ${describeInstall(install)}`);
      return { checkout: caller.cwd, base: start.base };
    }

    const placement = { launch: { command: ['true'], cwd, base, worktree, check: setup === undefined ? check : undefined } };
    await this.#once(requested, 'worktree', [host, placement, caller.cwd], async () => {
      if (link?.isUp) {
        const { warning } = await link.request('relay_check', { worker: newId(), placement }).catch((error) => {
          throw error instanceof SaidsoError ? error.reworded(`Task ${spec.name}, on ${host}: ${error.message}`) : error;
        });
        if (warning) this.#warnings.add(`On ${host}: ${warning}`);
      }
      if (start && (!link?.isUp || (await findClone(link, start.origin, cwd as string)))) return;
      if (this.#lands) throw codeErrors.cannotLand(spec.name, host);
      if (start) this.#warnings.add(describeUnrelated(host, cwd as string, start.origin.directory));
    });
    return start ? { checkout: caller.cwd, head: start.base } : {};
  }
}
