// How long a run holds back its launches: for an agent's usage limit, and while workers die at once.

export interface Pause {
  until: number;
  /** The length of the last wait that saidso chose itself. */
  delayMs: number;
}

/** By agent. The pause under EVERY_AGENT holds back all tasks. */
export type Pauses = Record<string, Pause | undefined>;

export const EVERY_AGENT = '*';

/** A worker that ends this soon, and has done nothing, was not ended by its task. */
export const EARLY_DEATH_MS = 60_000;

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];

/** `hasWorked` says that the provider has served the agent since the last wait, so that the waits begin anew. */
export function afterUsageLimit(pause: Pause | undefined, now: number, resetsAt: number | undefined, hasWorked: boolean): Pause {
  const isWaiting = pause !== undefined && pause.until > now;
  if (resetsAt !== undefined) return { until: Math.max(resetsAt, isWaiting ? pause.until : 0), delayMs: 0 };
  // Several workers meet one limit together.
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

/** The pauses that have not run out, each as its agent and its end. */
export function waitsIn(pauses: Pauses, now: number): [agent: string, until: number][] {
  return Object.entries(pauses).flatMap(([agent, pause]) => (pause && pause.until > now ? [[agent, pause.until]] : []));
}

/** Undefined unless that agent's pause lasts. */
export function endOfPause(pauses: Pauses, agent: string, now: number): number | undefined {
  return waitsIn(pauses, now).find(([name]) => name === agent)?.[1];
}
