const ACTIVE_STATES = ['starting', 'start_unknown', 'ready', 'stopping', 'stop_unknown', 'exited'] as const;
const FINAL_STATES = ['succeeded', 'failed', 'stopped', 'abandoned'] as const;
export const STATES = [...ACTIVE_STATES, ...FINAL_STATES] as const;
export const OUTCOMES = ['succeeded', 'failed'] as const;

export type State = (typeof STATES)[number];
export type Outcome = (typeof OUTCOMES)[number];

export function isFinal(state: State): boolean {
  return (FINAL_STATES as readonly State[]).includes(state);
}
