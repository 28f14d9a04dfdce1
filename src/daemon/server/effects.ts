// Handles failures of the side effects that run after a commit. The commit itself is not undone.

import { systemCode } from '../../../protocol/errors.ts';
import { LONGEST_TIMER_MS } from '../../../protocol/limits.ts';
import type { Context } from '../context.ts';

const RETRY_MS = 1000;

/** Logs a failed effect. After a system error, such as a read-only home, it tries again with a growing delay. */
export function retryEffect(ctx: Context, err: unknown, effect: () => void, delayMs = RETRY_MS): void {
  ctx.log.error({ err }, 'a side effect of a committed change failed');
  if (!/^E[A-Z]+$/.test(systemCode(err)) || delayMs > LONGEST_TIMER_MS) return;
  setTimeout(() => {
    try {
      effect();
    } catch (again) {
      retryEffect(ctx, again, effect, 2 * delayMs);
    }
  }, delayMs);
}

/** Runs work that the daemon can do without. A failure is only logged. */
export function tryOrLog({ log }: Context, what: string, work: () => void): void {
  try {
    work();
  } catch (err) {
    log.error({ err }, `${what} failed`);
  }
}
