// The options by which a worker's verb names its worker and its dispatch, spelt saidso's way or Orca's.

import type { Params } from '../../protocol/methods.ts';
import type { Invocation } from './invocation.ts';
import type { Option } from './syntax.ts';

export type Target = Pick<Params<'heartbeat'>, 'from' | 'dispatch' | 'requestId'>;

export const TARGET = {
  from: { value: 'NAME', help: "Your worker's name. The call is refused if you are not that worker" },
  dispatch: { value: 'ID', help: 'Your dispatch, as the brief gives it' },
} satisfies Record<string, Option>;

const IGNORED = 'Ignored, for prompts written for Orca';

export const ORCA_ADDRESS: Record<string, Option> = {
  to: { value: 'X', help: IGNORED },
  terminal: { value: 'X', help: IGNORED },
  'thread-id': { value: 'X', help: IGNORED },
};

export const ORCA_TARGET: Record<string, Option> = {
  'dispatch-id': { value: 'ID', help: 'The same as --dispatch' },
  'retry-request': { value: 'ID', help: 'A request id. A message that is sent again with the same id takes effect once' },
  'task-id': { value: 'ID', help: IGNORED },
  'dispatch-capability': { value: 'X', help: 'Ignored, because saidso identifies you by your process' },
  ...ORCA_ADDRESS,
};

export function targetOf(args: Invocation, dispatchInPayload?: string): Target {
  const [dispatch, other] = new Set([args.value('dispatch'), args.value('dispatch-id'), dispatchInPayload].filter(Boolean));
  if (other) throw args.usageError(`This names two different dispatches: ${dispatch} and ${other}.`);
  return { from: args.value('from'), dispatch, requestId: args.value('retry-request') || undefined };
}
