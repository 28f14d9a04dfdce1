// What the daemon's errors and warnings are made of. Each command must work for whoever is told it, in the state that it is in.

import { type Advice, adviceText, type Command, saidso, type Word } from '../../../protocol/commands.ts';
import { type ErrorCode, type ErrorData, SaidsoError } from '../../../protocol/errors.ts';
import { type Home, homeFlagValue } from '../../home/paths.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { type Actor, isRequester } from '../context.ts';

type Named = { name: string; runId: string };

/** Errors by name. An operation gives one its facts, and only this folder has the words. */
export type Wording = Record<string, (...facts: never[]) => SaidsoError>;

function withCode(code: ErrorCode) {
  return (message: string, advice: Advice, details?: ErrorData['details']): SaidsoError =>
    new SaidsoError(code, message, advice, details);
}

export const conflict = withCode('conflict');
export const notFound = withCode('not_found');
export const invalid = withCode('invalid_params');
export const fenced = withCode('consumer_fenced');
export const inactive = withCode('dispatch_inactive');
export const overLimit = withCode('limit_exceeded');
export const linkFailure = withCode('link_down');

export function aboutWorker({ name, runId }: Named): ErrorData['details'] {
  return { worker: name, run: runId };
}

export function aboutDispatch({ id, state }: DispatchRow): ErrorData['details'] {
  return { dispatch: id, state };
}

/** The flag that a name in this run needs, if it needs one. */
export function runFlag(actor: Actor, runId: string): string[] {
  return isRequester(actor) && actor.caller.runs[0] === runId ? [] : ['--run', runId];
}

export function commandOn(actor: Actor, verb: string, { name, runId }: Named, ...rest: Word[]): Command {
  return saidso(verb, name, rest, runFlag(actor, runId));
}

/** For a text that any process may come to read. Agents run commands with a trimmed environment, so any home but the default is named. */
export function spelt(home: Home, advice: Advice): string {
  return adviceText(advice, homeFlagValue(home, {}));
}

/** A check that has failed the work would fail the merge too. */
export function mergeByForce({ id, settledBy }: DispatchRow): Command {
  return saidso('merge', id, '--force', settledBy === 'check' ? ['--no-check'] : []);
}
