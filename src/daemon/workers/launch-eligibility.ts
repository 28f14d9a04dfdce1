// Decides whether this daemon may launch workers for a caller, and whether the caller should replace it. A worker inherits the
// daemon's niceness, resource limits and sandbox, so those must be no worse than the caller's.

import { removedInstallFile } from '../../home/programs.ts';
import type { CallerLimits } from '../../process/environments.ts';
import { flawsFor, isSandboxed, type ProcessLimits, shortfalls, unsharedNamespaces } from '../../rules/process-limits.ts';
import { lineageOf, workersAmong } from '../access/lineage.ts';
import type { Context } from '../context.ts';
import { daemonErrors } from '../wording/requests.ts';

export class LaunchEligibility {
  readonly wasStartedByWorker: boolean;
  readonly #ctx: Context;
  readonly #own: ProcessLimits | null;
  /** A person ran `serve`, and so chose the daemon's limits. */
  readonly #wasStartedByHand: boolean;
  /** If a worker's command started the daemon: the restrictions that the command had beyond the worker's own. */
  readonly #inheritedFlaws: string[];

  /** `starterPid` is the command that auto-started the daemon. It is undefined when `serve` was run by hand. */
  constructor(ctx: Context, starterPid: number | undefined) {
    const { kernel } = ctx.processes;
    const [worker] = workersAmong(ctx, lineageOf(ctx, starterPid ?? process.pid));
    const ofWorker = worker ? kernel.limits(worker.pid as number) : null;
    this.#ctx = ctx;
    this.#own = kernel.limits(process.pid);
    this.#wasStartedByHand = starterPid === undefined && !worker;
    this.#inheritedFlaws = this.#own && ofWorker ? flawsFor(this.#own, [ofWorker]) : [];
    this.wasStartedByWorker = worker !== undefined;
  }

  /** The reasons why the daemon must not launch for this caller. Each completes the sentence "The daemon …". */
  flawsFor(callerPid: number): string[] {
    return this.#flaws(() => this.#limitsFrom(callerPid));
  }

  limitsOf(callerPid: number): CallerLimits {
    const lineage = lineageOf(this.#ctx, callerPid).flatMap(({ pid }) => this.#ctx.processes.kernel.limits(pid) ?? []);
    return { host: this.#host, lineage };
  }

  flawsForLimits({ host, lineage }: CallerLimits): string[] {
    return this.#flaws(() => (host === this.#host ? lineage : []));
  }

  get #host(): string {
    const { boot, pidNamespace } = this.#ctx.processes.kernel.host;
    return `${boot} ${pidNamespace}`;
  }

  #flaws(lineage: () => ProcessLimits[]): string[] {
    const removed = removedInstallFile();
    // A worker above the daemon could be a subreaper. It would inherit other workers' orphans, whose reports would pass for its
    // own.
    const [above] = workersAmong(this.#ctx, lineageOf(this.#ctx, process.pid));
    const relative = this.#own && !this.#wasStartedByHand ? flawsFor(this.#own, lineage()) : [];
    const flaws = [removed && `runs from ${removed}, which is gone`, above && `runs under worker ${above.name}`];
    return [...new Set([...flaws.filter((flaw) => flaw !== undefined), ...this.#inheritedFlaws, ...relative])];
  }

  /** Whether the caller should replace this daemon. `isUrgent` means that the daemon has just failed the caller's request. */
  wantsSuccessor(callerPid: number, flaws: string[], isUrgent: boolean): boolean {
    // Not everything inherited from a worker can be measured, so a daemon that a worker started is replaced even with no known
    // flaw.
    if (flaws.length === 0 && (isUrgent || !this.wasStartedByWorker)) return false;
    const lineage = lineageOf(this.#ctx, callerPid);
    if (lineage.length === 0) return false;
    const isWorker = workersAmong(this.#ctx, lineage).length > 0;
    if (isUrgent) return !isWorker || this.#isNoWorseOff(callerPid);
    // A restart would turn a stop in flight into stop_unknown.
    const isStopping = this.#ctx.store.dispatches.active().some(({ state }) => state === 'stopping');
    return !isWorker && !isStopping && this.#isNoWorseOff(callerPid);
  }

  requireEligible(callerPid: number): void {
    const flaws = this.flawsFor(callerPid);
    if (flaws.length > 0) throw daemonErrors.cannotLaunchFor('launch_failed', flaws);
  }

  /** The caller must be at least as good in every way. Otherwise two callers could keep replacing each other's daemon. */
  #isNoWorseOff(callerPid: number): boolean {
    const lineage = this.#limitsFrom(callerPid);
    const [caller] = lineage;
    return !caller || !this.#own || (shortfalls(caller, this.#own).length === 0 && !isSandboxed(lineage));
  }

  /** The caller's limits, followed by its ancestors' if the caller is in other namespaces than the daemon. */
  #limitsFrom(callerPid: number): ProcessLimits[] {
    const { kernel } = this.#ctx.processes;
    const caller = kernel.limits(callerPid);
    if (!caller) return [];
    if (!this.#own || unsharedNamespaces(this.#own, [caller]).length === 0) return [caller];
    return lineageOf(this.#ctx, callerPid).flatMap(({ pid }) => kernel.limits(pid) ?? []);
  }
}
