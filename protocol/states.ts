const ACTIVE_STATES = ['starting', 'start_unknown', 'ready', 'stopping', 'stop_unknown', 'exited'] as const;
const FINAL_STATES = ['succeeded', 'failed', 'stopped', 'abandoned'] as const;
export const STATES = [...ACTIVE_STATES, ...FINAL_STATES] as const;
export const OUTCOMES = ['succeeded', 'failed'] as const;

export type State = (typeof STATES)[number];
export type Outcome = (typeof OUTCOMES)[number];

export function isFinal(state: State): boolean {
  return (FINAL_STATES as readonly State[]).includes(state);
}

/** A task in one of these can still end, with no help but the opening of a gate. */
export const UNFINISHED_TASK_STATES = ['waiting', 'gated', 'queued', 'running'] as const;
export const TASK_STATES = [...UNFINISHED_TASK_STATES, 'succeeded', 'failed', 'blocked', 'cancelled'] as const;

export type TaskState = (typeof TASK_STATES)[number];

export const UNLAUNCHED_TASK_STATES: readonly TaskState[] = ['waiting', 'gated', 'queued', 'blocked'];

export const TASK_CAUSES = [
  // Before a launch.
  ...(['earlier_task', 'gate', 'paused', 'no_place', 'launching', 'retrying', 'cannot_launch', 'usage_limit'] as const),
  // During an attempt.
  ...(['link_down', 'stop_asked', 'setup_running', 'check_running', 'arriving', 'review', 'phase'] as const),
  ...(['question', 'report_refused', 'permission', 'idle', 'start_unknown', 'silent'] as const),
  // After one.
  ...(['launch_failed', 'setup_failed', 'check_failed', 'reported_failure', 'exited', 'cancelled', 'held'] as const),
  ...(['time_limit', 'token_limit'] as const),
  // On its way to the run's branch.
  'landing_failed',
] as const;

export type TaskCause = (typeof TASK_CAUSES)[number];

export function isUnfinished(state: TaskState): boolean {
  return (UNFINISHED_TASK_STATES as readonly TaskState[]).includes(state);
}

/** Whether a worker's `pane` is one that saidso can ask its terminal about, and not only a device. */
export function isPaneId(pane: string | null): boolean {
  return pane !== null && !/^(pts\/|tty)/.test(pane);
}

export function reviewerNameOf(author: string): string {
  return `${author}.review`;
}
