// Building blocks for the daemon's errors and warnings. A suggested command must work as it is for the caller who gets it.

import { type Advice, adviceText, type Command, saidso, type Word } from '../../../protocol/commands.ts';
import { type ErrorCode, type ErrorData, SaidsoError } from '../../../protocol/errors.ts';
import { type Home, homeFlagValue } from '../../home/paths.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { type Actor, isRequester } from '../context.ts';

type Named = { name: string; runId: string };

/** A table of named errors. An operation passes the facts, and only this folder has the words. */
export type Wording = Record<string, (...facts: never[]) => SaidsoError>;

function withCode(code: ErrorCode) {
  return (message: string, advice: Advice, details?: ErrorData['details']): SaidsoError =>
    new SaidsoError(code, message, advice, details);
}

export const BEGIN_AFRESH = ['To begin the whole plan afresh, first:', saidso('run create')];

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

/** The `--run` flag that the actor needs to reach a name in this run. Empty for the actor's default run. */
export function runFlag(actor: Actor, runId: string): string[] {
  return isRequester(actor) && actor.caller.runs[0] === runId ? [] : ['--run', runId];
}

export function commandOn(actor: Actor, verb: string, { name, runId }: Named, ...rest: Word[]): Command {
  return saidso(verb, name, rest, runFlag(actor, runId));
}

/**
 * Formats advice for text that any process may read. Names any home except the default, because agents run commands with a
 * trimmed environment.
 */
export function formatAdvice(home: Home, advice: Advice): string {
  return adviceText(advice, homeFlagValue(home, {}));
}

/** Adds --no-check if the work failed its check, because that check would fail the merge too. */
export function mergeByForce({ id, settledBy }: DispatchRow): Command {
  return saidso('merge', id, '--force', settledBy === 'check' ? ['--no-check'] : []);
}
