// Turns a tool call's arguments into its method's params, or says in plain words what is wrong with them.

import { SaidsoError } from '../../../protocol/errors.ts';
import { TRAITS } from '../../../protocol/method-traits.ts';
import { METHODS, type Method } from '../../../protocol/methods.ts';
import { describeBadParams } from '../../text/params.ts';
import { didYouMean } from '../../text/suggest.ts';

type Arguments = Record<string, unknown>;

/** Every tool takes a task's or a worker's name as `name`. These methods have another param for it. */
export const PARAM_FOR_NAME: Partial<Record<Method, string>> = {
  dispatch_show: 'dispatch',
  retry: 'dispatch',
  stop: 'dispatch',
  abandon: 'dispatch',
  accept: 'dispatch',
  reply: 'question',
  close: 'names',
};

/** Any client may send `requestId`, and Gemini CLI adds `wait_for_previous` to every tool. */
const IGNORED = ['requestId', 'wait_for_previous'];

/** `listed` are the params that the agent was shown. */
export function toolParams(method: Method, args: Arguments, listed: string[]): Arguments {
  const refuse = (why: string): SaidsoError =>
    new SaidsoError('invalid_params', why, `Nothing was done. ${method} takes ${listed.join(', ') || 'no params'}.`);
  const { params: schema } = METHODS[method];
  const target = PARAM_FOR_NAME[method];
  const { name, ...rest } = args;
  if (target && name !== undefined && rest[target] !== undefined) throw refuse(`Give name or ${target}, and not both.`);
  const params = target && name !== undefined ? { ...rest, [target]: target === 'names' ? [name].flat() : name } : args;
  // A worker's calls go to the daemon unchecked, because the daemon keeps the text of a report that it refuses.
  if (TRAITS[method].mcp === 'workers') return params;
  // The daemon ignores an unknown param, so a misspelt `check` would start work with no check.
  const unknown = Object.keys(params)
    .find((key) => !Object.hasOwn(schema.shape, key) && !IGNORED.includes(key))
    ?.slice(0, 100);
  if (unknown !== undefined) throw refuse(`${method} has no param ${unknown}.${didYouMean(unknown, listed)}`);
  const { error } = schema.safeParse(params);
  if (!error) return params;
  const isAboutName = target && rest[target] === undefined && error.issues[0]?.path[0] === target;
  throw refuse(isAboutName ? `${method} needs the name of a task or a worker, as name.` : describeBadParams(error, params));
}
