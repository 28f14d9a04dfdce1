// Runs each branch's landing queue, one step at a time. src/rules/landing.ts chooses each step from the stored rows.

import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Branch } from '../../git/branch.ts';
import { branchNameOf, readBranch } from '../../git/branch.ts';
import { nextStep } from '../../rules/landing.ts';
import type { BuildRow, LandingRow } from '../../store/landings.ts';
import type { Checkouts } from '../checks/checkouts.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { landingErrors } from '../wording/landing.ts';
import { makeLandBranch } from '../worktrees/land-branch.ts';
import { recoverMove } from './move.ts';
import { unblockCleared } from './obstacles.ts';
import { failDependents, recordError } from './outcomes.ts';
import { buildFor, factsOf, runStep } from './steps.ts';
import { checkoutOfLanding } from './work.ts';

/** How often an idle queue polls its branch and the user's edits. */
const POLL_MS = 2000;

/** One queue's loop. */
interface Loop {
  /** The queue has changed since the current tick began. */
  isStale: boolean;
  wake(): void;
  running?: { buildId: string; controller: AbortController } | undefined;
}

export class LandingQueues {
  readonly #ctx: Context;
  readonly #checkouts: Checkouts;
  readonly #loops = new Map<string, Loop>();

  constructor(ctx: Context, checkouts: Checkouts) {
    this.#ctx = ctx;
    this.#checkouts = checkouts;
  }

  /** Listens for new landings, and resumes the queues that the previous daemon left. */
  begin(): void {
    this.#ctx.notices.on('landings', (queue) => this.#wake(queue));
    for (const queue of this.#ctx.store.landings.queues()) this.#wake(queue);
  }

  #wake(queue: string): void {
    const loop = this.#loops.get(queue);
    if (!loop) return void this.#run(queue);
    loop.isStale = true;
    loop.wake();
    if (loop.running && !this.#ctx.store.builds.has(loop.running.buildId)) loop.running.controller.abort();
  }

  async #run(queue: string): Promise<void> {
    const loop: Loop = { isStale: false, wake() {} };
    this.#loops.set(queue, loop);
    for (;;) {
      await nextTurn();
      loop.isStale = false;
      // A tick throws only if a database write fails. The step is then chosen again after a pause.
      const next = await this.#tick(queue, loop).catch((err) => this.#ctx.log.warn({ err }, 'a step of a landing failed'));
      if (next === 'go' || (next && loop.isStale)) continue;
      if (next === 'end') break;
      await new Promise<void>((resolve) => {
        loop.wake = resolve;
        setTimeout(resolve, POLL_MS);
      });
    }
    this.#loops.delete(queue);
  }

  async #tick(queue: string, loop: Loop): Promise<'go' | 'wait' | 'end'> {
    const ctx = this.#ctx;
    const { landings, builds, db } = ctx.store;
    await db.committed;
    const moving = builds.of(queue).find(({ state }) => state === 'moving');
    if (moving) return recoverMove(ctx, moving).then(() => 'go');
    await unblockCleared(
      ctx,
      landings.inQueue(queue).filter(({ state }) => state === 'blocked'),
    );
    const [first] = landings.inQueue(queue);
    const forget = (isKept: (build: BuildRow) => boolean): void => {
      for (const build of builds.of(queue)) if (!isKept(build)) builds.remove(build.id);
    };
    if (!first) return commit(ctx, () => forget(() => false)).then(() => 'end');

    const branch = await this.#branchOf(first);
    if (!branch) return 'wait';
    const controller = new AbortController();
    const tick = { ctx, checkouts: this.#checkouts, queue, branch, waiting: landings.inQueue(queue), signal: controller.signal };
    // Choose the step and store its build with no await in between, so that withdrawing work always finds the build to cancel.
    const chosen = await commit(ctx, () => {
      if (failDependents(ctx, tick.waiting)) return undefined;
      forget(({ tip, state }) => tip === branch.tip && state !== 'running');
      const step = nextStep(factsOf(tick));
      const build = buildFor(tick, step);
      if (build) builds.put(queue, build);
      loop.running = build && { buildId: build.id, controller };
      if (step.do === 'wait' ? tick.waiting.some(({ state }) => state === 'checking') : build)
        landings.markChecking(queue, build?.offered ?? []);
      return { step, build };
    });
    if (!chosen) return 'go';
    try {
      await runStep(tick, chosen.step, chosen.build);
    } catch (error) {
      const build = chosen.build ?? builds.of(queue).find(({ id }) => 'build' in chosen.step && id === chosen.step.build);
      if (!build || build.state === 'moving') throw error;
      if (!tick.signal.aborted)
        await commit(ctx, () => recordError(ctx, build.members.length > 0 ? build.members : build.offered, error));
    } finally {
      loop.running = undefined;
    }
    return chosen.step.do === 'wait' ? 'wait' : 'go';
  }

  /** Reads the branch, and creates a missing `land` branch. On failure, records the error on all work that is not yet blocked. */
  async #branchOf(first: LandingRow): Promise<Branch | undefined> {
    const ctx = this.#ctx;
    const { ref } = first.target;
    try {
      const checkout = checkoutOfLanding(ctx, first);
      const found = await readBranch(checkout, ref);
      if (!found && first.isAuto) await makeLandBranch(ctx, first.runId, checkout, branchNameOf(ref));
      return found ?? (await readBranch(checkout, ref)) ?? (await Promise.reject(landingErrors.branchGone(branchNameOf(ref))));
    } catch (error) {
      const untried = ctx.store.landings.inQueue(first.queue).filter(({ state }) => state !== 'blocked');
      if (untried.length > 0)
        await commit(ctx, () =>
          recordError(
            ctx,
            untried.map(({ id }) => id),
            error,
          ),
        );
      return undefined;
    }
  }
}
