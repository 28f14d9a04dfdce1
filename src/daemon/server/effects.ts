// What follows a commit can fail, though the change stands.

import { systemCode } from '../../../protocol/errors.ts';
import { LONGEST_TIMER_MS } from '../../../protocol/limits.ts';
import type { Context } from '../context.ts';

const RETRY_MS = 1000;

/** A read-only home or a want of descriptors only delays an effect. Any other failure is a fault of ours, and is logged. */
export function retryEffect(ctx: Context, err: unknown, effect: () => void, delayMs = RETRY_MS): void {
  ctx.log.error({ err }, 'a change was stored, and what follows from it failed');
  if (!/^E[A-Z]+$/.test(systemCode(err)) || delayMs > LONGEST_TIMER_MS) return;
  setTimeout(() => {
    try {
      effect();
    } catch (again) {
      retryEffect(ctx, again, effect, 2 * delayMs);
    }
  }, delayMs);
}

/** For what the daemon can do without, and may try again. */
export function attempt({ log }: Context, what: string, work: () => void): void {
  try {
    work();
  } catch (err) {
    log.error({ err }, `${what} failed`);
  }
}
