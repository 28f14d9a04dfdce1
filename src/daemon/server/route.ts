// The one path of a request: parse, identify, handle, encode.

import type { CancellationToken } from 'vscode-jsonrpc';
import type * as z from 'zod';
import { SaidsoError } from '../../../protocol/errors.ts';
import { TRAITS } from '../../../protocol/method-traits.ts';
import { METHODS, type Method } from '../../../protocol/methods.ts';
import { taskSpec } from '../../../protocol/tasks.ts';
import { VERSION } from '../../../protocol/version.ts';
import { homeToName } from '../../home/paths.ts';
import { withWarning } from '../../text/warning.ts';
import { HANDLERS } from '../methods/index.ts';
import { Call, type Origin } from '../rpc/call.ts';
import { requestErrors } from '../wording/requests.ts';
import { keepFailure, keepInvalidReport, toCallerError } from './failures.ts';

const NAMED_PARAMS = 10;

function describeIssue(issue: z.core.$ZodIssue): string {
  const { path, message } = issue;
  const where = path.map(String).join('.').slice(0, 100) || 'params';
  // Only the tasks of a plan are strict: a misspelt `after` or `gate` must not let one run early.
  if (issue.code === 'unrecognized_keys') {
    const key = (issue.keys[0] as string).slice(0, 100).toWellFormed();
    return `${where}: it has no key ${key}. Its keys are ${Object.keys(taskSpec.shape).join(', ')}`;
  }
  return /^[A-Z]/.test(message) ? `${where}: ${message}` : `${where}: it ${message}`;
}

function parse(method: Method, given: unknown): object | SaidsoError {
  const invalid = (why: string): SaidsoError => requestErrors.badParams(method, why);
  if (Array.isArray(given) && given.length > 0) return invalid('Params go by name, not by position.');
  const { data, error } = METHODS[method].params.safeParse(Array.isArray(given) ? {} : given);
  return data ?? invalid(`Invalid ${error?.issues.slice(0, 3).map(describeIssue).join('; ')}.`);
}

/** A caller of a newer release may count on a param that this one ignores. Every client sends `requestId`, whatever the method. */
function unknownParamsWarning(method: Method, given: object, params: object): string | undefined {
  if (TRAITS[method].effect === 'reads') return undefined;
  const unknown = Object.keys(given).filter((name) => !Object.hasOwn(params, name) && name !== 'requestId');
  if (unknown.length === 0) return undefined;
  const names = unknown.slice(0, NAMED_PARAMS).map((name) => name.slice(0, 100).toWellFormed());
  return `This daemon (${VERSION}) does not know ${names.join(', ')}${unknown.length > NAMED_PARAMS ? ' and more' : ''}, and ignored that.`;
}

async function handle(call: Call, params: object, warning: string | undefined): Promise<string | SaidsoError> {
  try {
    return call.encode(
      withWarning(await call.run(HANDLERS[call.method] as (call: Call, params: object) => Promise<object>), warning),
    );
  } catch (thrown) {
    const error = toCallerError(call.ctx, call.method, thrown);
    // The caller hears of the failure even when its trace cannot be written.
    await keepFailure(call, params, error).catch(() => {});
    const { home, processes } = call.ctx;
    return error.forHome(homeToName(home, processes.kernel.environment(call.actor.pid)));
  }
}

/** Not async, so that a parked request does not keep `given` in memory, with all the params that were ignored. */
export function answer(origin: Origin, name: string, given: unknown, token: CancellationToken): Promise<string | SaidsoError> {
  if (!Object.hasOwn(METHODS, name))
    return Promise.resolve(requestErrors.unknownMethod(name.slice(0, 100), Object.keys(METHODS)));
  const method = name as Method;
  try {
    const params = parse(method, given);
    if (!(params instanceof SaidsoError)) {
      return handle(new Call(origin, token, method, params), params, unknownParamsWarning(method, given as object, params));
    }
    return TRAITS[method].isReport
      ? keepInvalidReport(new Call(origin, token, method, {}), given, params).catch(() => params)
      : Promise.resolve(params);
  } catch (thrown) {
    return Promise.resolve(toCallerError(origin.ctx, method, thrown));
  }
}
