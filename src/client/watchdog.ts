// A suspended or stuck daemon still accepts connections, and would block its callers for ever.
import { saidso } from '../../protocol/commands.ts';
import { SaidsoError } from '../../protocol/errors.ts';
import { LONGEST_TIMER_MS } from '../../protocol/limits.ts';
import type { Channel } from '../transport/channel.ts';

const FIRST_PROBE_MS = 5000;
const PROBE_EVERY_MS = 30_000;
const ANSWER_MS = 10_000;
const ANSWER_PAST_TIMEOUT_MS = 4000;

function stalled(): SaidsoError {
  return new SaidsoError(
    'daemon_unavailable',
    'The daemon takes connections, and does not answer. It may be suspended, or its disk stuck. The call may yet take effect.',
    saidso('daemon restart'),
  );
}

/** Waits for a reply as long as the daemon answers pings. `timeoutMs` is how long the request itself may block. */
export function whileAlive<T>(channel: Channel, reply: Promise<T>, timeoutMs?: number): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  let isOver = false;
  return new Promise<T>((resolve, reject) => {
    const probe = (): void => {
      const heard = channel.bytesHeard;
      // The daemon has no such method, but its error reply shows that it is alive.
      channel.request('$/ping', {}).catch(() => {});
      const checkAnswered = (): void => {
        if (channel.bytesHeard === heard) reject(stalled());
        else if (!isOver) timer = setTimeout(probe, PROBE_EVERY_MS);
      };
      // If this process was the one suspended, setImmediate lets it read a waiting answer before the check.
      timer = setTimeout(() => setImmediate(checkAnswered), timeoutMs === undefined ? ANSWER_MS : ANSWER_PAST_TIMEOUT_MS);
    };
    timer = setTimeout(probe, timeoutMs === undefined ? FIRST_PROBE_MS : Math.min(timeoutMs + 100, LONGEST_TIMER_MS));
    reply.then(resolve, reject);
  }).finally(() => {
    isOver = true;
    clearTimeout(timer);
  });
}
