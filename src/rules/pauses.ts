// How long a run delays its launches: after an agent's usage limit, and while workers keep dying right after launch.

export interface Pause {
  until: number;
  /** The last backoff delay. 0 if the provider gave the reset time. */
  delayMs: number;
}

/** Keyed by agent. The pause under EVERY_AGENT delays all tasks. */
export type Pauses = Record<string, Pause | undefined>;

export const EVERY_AGENT = '*';

/** A worker that exits this soon without having done anything did not fail because of its task. */
export const EARLY_DEATH_MS = 60_000;

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];

/** `hasWorked` means that the provider has served the agent since the last pause, which resets the backoff. */
export function afterUsageLimit(pause: Pause | undefined, now: number, resetsAt: number | undefined, hasWorked: boolean): Pause {
  const isWaiting = pause !== undefined && pause.until > now;
  if (resetsAt !== undefined) return { until: Math.max(resetsAt, isWaiting ? pause.until : 0), delayMs: 0 };
  // Several workers may hit the same limit, which must not lengthen the pause.
  if (isWaiting) return pause;
  const delayMs = Math.min(Math.max(hasWorked ? 0 : 2 * (pause?.delayMs ?? 0), MINUTE), HOUR);
  return { until: now + delayMs, delayMs };
}

export function afterEarlyDeath(pause: Pause | undefined, now: number): Pause {
  return pause ?? { until: now + SECOND, delayMs: SECOND };
}

/** Each launch doubles the wait for the next, until a worker calls in. */
export function afterSlowLaunch(pause: Pause, now: number): Pause {
  const delayMs = Math.min(2 * pause.delayMs, MINUTE);
  return { until: now + delayMs, delayMs };
}

/** The pauses that are still in force. */
export function waitsIn(pauses: Pauses, now: number): [agent: string, until: number][] {
  return Object.entries(pauses).flatMap(([agent, pause]) => (pause && pause.until > now ? [[agent, pause.until]] : []));
}

/** When the agent's pause ends. Undefined if none is in force. */
export function endOfPause(pauses: Pauses, agent: string, now: number): number | undefined {
  return waitsIn(pauses, now).find(([name]) => name === agent)?.[1];
}
