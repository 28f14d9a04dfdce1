const ACTIVE_STATES = ['starting', 'start_unknown', 'ready', 'stopping', 'stop_unknown', 'exited'] as const;
const FINAL_STATES = ['succeeded', 'failed', 'stopped', 'abandoned'] as const;
export const STATES = [...ACTIVE_STATES, ...FINAL_STATES] as const;
export const OUTCOMES = ['succeeded', 'failed'] as const;

export type State = (typeof STATES)[number];
export type Outcome = (typeof OUTCOMES)[number];

export function isFinal(state: State): boolean {
  return (FINAL_STATES as readonly State[]).includes(state);
}

/** A task in one of these states will end by itself, except that a gate needs approval. */
export const UNFINISHED_TASK_STATES = ['waiting', 'gated', 'queued', 'running'] as const;
export const TASK_STATES = [...UNFINISHED_TASK_STATES, 'succeeded', 'failed', 'blocked', 'cancelled'] as const;

export type TaskState = (typeof TASK_STATES)[number];

export const UNLAUNCHED_TASK_STATES: readonly TaskState[] = ['waiting', 'gated', 'queued', 'blocked'];

/** Why a task is in its state. The texts go into the OpenRPC document. */
export const TASK_CAUSES = {
  // Before a launch.
  earlier_task: 'a task that it is after has not succeeded or landed',
  gate: 'it waits for approval at its gate',
  paused: "the run's `jobs` is 0",
  no_place: 'as many tasks are running as `jobs` allows',
  launching: 'its worker is about to start',
  retrying: 'its last attempt failed, and the next has not begun',
  cannot_launch: 'something prevents its launch, such as a link that is down',
  usage_limit: "its agent's account is at a usage limit",
  // During an attempt.
  link_down: 'the link to its host is down',
  stop_asked: 'it is being stopped',
  setup_running: 'its set-up is running',
  check_running: 'its check is running',
  arriving: 'its change is being fetched from another host',
  review: 'it is in review',
  phase: 'its worker has named a phase in a heartbeat',
  question: 'its worker waits for an answer',
  report_refused: 'it has a refused report that could be accepted',
  permission: 'its agent waits for permission',
  idle: 'its agent ended a turn without a report',
  start_unknown: 'its worker has not called in',
  silent: 'its worker has stopped calling',
  // After an attempt.
  launch_failed: 'its worker could not be started',
  setup_failed: 'its set-up failed',
  check_failed: 'its check failed for the last time',
  reported_failure: 'its worker reported failure',
  exited: 'its worker exited without a report',
  cancelled: 'it was cancelled',
  held: 'its work waits for approval',
  time_limit: 'it or its run reached a time limit',
  token_limit: 'it or its run reached a token limit',
  landing_failed: "its work could not land on the run's branch",
} as const;

export type TaskCause = keyof typeof TASK_CAUSES;

export function isUnfinished(state: TaskState): boolean {
  return (UNFINISHED_TASK_STATES as readonly TaskState[]).includes(state);
}

/** Whether a worker's `pane` is a tmux or herdr pane id, and not the tty device of another terminal. */
export function isPaneId(pane: string | null): boolean {
  return pane !== null && !/^(pts\/|tty)/.test(pane);
}

export function reviewerNameOf(author: string): string {
  return `${author}.review`;
}

export function isCancelledAtLimit({ state, cause }: { state: string; cause: TaskCause | null }): boolean {
  return state === 'cancelled' && (cause === 'time_limit' || cause === 'token_limit');
}

const WORDS: Partial<Record<State | TaskState, string>> = {
  ready: 'running',
  start_unknown: 'starting',
  stop_unknown: 'stopping',
};

/** The word that people read for a state. */
export function wordFor(state: State | TaskState): string {
  return WORDS[state] ?? state;
}

/** Whether the work goes on without a person. An exited worker waits for one. */
export function isUnderWay(state: State | TaskState): boolean {
  return state !== 'exited' && ([...ACTIVE_STATES, ...UNFINISHED_TASK_STATES] as string[]).includes(state);
}
