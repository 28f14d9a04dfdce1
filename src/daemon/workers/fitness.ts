// Whether this daemon can give a caller's workers what the caller has, and whether the caller would start a better daemon.

import { removedPart } from '../../home/programs.ts';
import type { CallerLimits } from '../../process/environments.ts';
import { flawsFor, isSandboxed, namespacesApart, type ProcessLimits, shortfalls } from '../../rules/process-limits.ts';
import { lineageOf, workersAmong } from '../access/lineage.ts';
import type { Context } from '../context.ts';
import { daemonErrors } from '../wording/requests.ts';

export class Fitness {
  readonly wasStartedByWorker: boolean;
  readonly #ctx: Context;
  readonly #own: ProcessLimits | null;
  /** A person ran `serve`, and so chose this environment. */
  readonly #isChosen: boolean;
  /** What the command of the worker that started it added to that worker's own environment. */
  readonly #inherited: string[];

  /** `starterPid` is the command that needed a daemon, and is absent when `serve` was run by hand. */
  constructor(ctx: Context, starterPid: number | undefined) {
    const { kernel } = ctx.processes;
    const [worker] = workersAmong(ctx, lineageOf(ctx, starterPid ?? process.pid));
    const ofWorker = worker ? kernel.limits(worker.pid as number) : null;
    this.#ctx = ctx;
    this.#own = kernel.limits(process.pid);
    this.#isChosen = starterPid === undefined && !worker;
    this.#inherited = this.#own && ofWorker ? flawsFor(this.#own, [ofWorker]) : [];
    this.wasStartedByWorker = worker !== undefined;
  }

  /** Why nothing may be launched for this caller. Each completes "The daemon …". */
  flawsFor(callerPid: number): string[] {
    return this.#flaws(() => this.#limitsFrom(callerPid));
  }

  limitsOf(callerPid: number): CallerLimits {
    const lineage = lineageOf(this.#ctx, callerPid).flatMap(({ pid }) => this.#ctx.processes.kernel.limits(pid) ?? []);
    return { host: this.#host, lineage };
  }

  flawsAgainst({ host, lineage }: CallerLimits): string[] {
    return this.#flaws(() => (host === this.#host ? lineage : []));
  }

  get #host(): string {
    const { boot, pidNamespace } = this.#ctx.processes.kernel.host;
    return `${boot} ${pidNamespace}`;
  }

  #flaws(lineage: () => ProcessLimits[]): string[] {
    const removed = removedPart();
    // If that worker is a subreaper it would inherit the orphans of our workers, and their reports would pass for its own.
    const [above] = workersAmong(this.#ctx, lineageOf(this.#ctx, process.pid));
    const relative = this.#own && !this.#isChosen ? flawsFor(this.#own, lineage()) : [];
    const flaws = [removed && `runs from ${removed}, which is gone`, above && `runs under worker ${above.name}`];
    return [...new Set([...flaws.filter((flaw) => flaw !== undefined), ...this.#inherited, ...relative])];
  }

  /** `isUrgent` says that the daemon has just failed this caller. */
  wantsSuccessor(callerPid: number, flaws: string[], isUrgent: boolean): boolean {
    // Not all that a worker hands down can be measured, so its daemon makes way even with no known flaw.
    if (flaws.length === 0 && (isUrgent || !this.wasStartedByWorker)) return false;
    const lineage = lineageOf(this.#ctx, callerPid);
    if (lineage.length === 0) return false;
    const isWorker = workersAmong(this.#ctx, lineage).length > 0;
    if (isUrgent) return !isWorker || this.#isNoWorseOff(callerPid);
    // A restart would turn a stop in flight into stop_unknown.
    const isStopping = this.#ctx.store.dispatches.active().some(({ state }) => state === 'stopping');
    return !isWorker && !isStopping && this.#isNoWorseOff(callerPid);
  }

  requireFitToLaunch(callerPid: number): void {
    const flaws = this.flawsFor(callerPid);
    if (flaws.length > 0) throw daemonErrors.unfit('launch_failed', flaws);
  }

  /** Two callers that are each better in one way must not take turns at replacing the daemon. */
  #isNoWorseOff(callerPid: number): boolean {
    const lineage = this.#limitsFrom(callerPid);
    const [caller] = lineage;
    return !caller || !this.#own || (shortfalls(caller, this.#own).length === 0 && !isSandboxed(lineage));
  }

  /** The caller's, and those of its ancestors if it is in other namespaces than ours. */
  #limitsFrom(callerPid: number): ProcessLimits[] {
    const { kernel } = this.#ctx.processes;
    const caller = kernel.limits(callerPid);
    if (!caller) return [];
    if (!this.#own || namespacesApart(this.#own, [caller]).length === 0) return [caller];
    return lineageOf(this.#ctx, callerPid).flatMap(({ pid }) => kernel.limits(pid) ?? []);
  }
}
