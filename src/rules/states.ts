// The state machine of a dispatch.

import type { State } from '../../protocol/states.ts';

export type Input =
  | 'called'
  | 'start_timed_out'
  | 'reported_succeeded'
  | 'reported_failed'
  | 'stop_signalled'
  | 'stop_unsignalled'
  | 'stop_unproven'
  | 'exited'
  | 'rebound'
  | 'abandoned'
  | 'accepted_succeeded'
  | 'accepted_failed';

type Row = Partial<Record<Input, State>>;

const BY_COORDINATOR: Row = { abandoned: 'abandoned', accepted_succeeded: 'succeeded', accepted_failed: 'failed' };

const AT_WORK: Row = {
  ...BY_COORDINATOR,
  reported_succeeded: 'succeeded',
  reported_failed: 'failed',
  stop_signalled: 'stopping',
  stop_unsignalled: 'stop_unknown',
  exited: 'exited',
};

const TABLE: Record<State, Row> = {
  starting: { ...AT_WORK, called: 'ready', start_timed_out: 'start_unknown' },
  start_unknown: { ...AT_WORK, called: 'ready' },
  ready: AT_WORK,
  stopping: { ...BY_COORDINATOR, exited: 'stopped', stop_unproven: 'stop_unknown' },
  stop_unknown: { ...AT_WORK, exited: 'stopped' },
  exited: { ...BY_COORDINATOR, rebound: 'ready' },
  succeeded: {},
  failed: {},
  stopped: {},
  abandoned: {},
};

/** Undefined when the input does not move a dispatch in this state. */
export function nextState(state: State, input: Input): State | undefined {
  return TABLE[state][input];
}

export function admitsCalls(state: State): boolean {
  return nextState(state, 'reported_succeeded') !== undefined;
}
