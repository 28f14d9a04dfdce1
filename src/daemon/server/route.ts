// The one path of a request: parse, identify, handle, encode.

import type { CancellationToken } from 'vscode-jsonrpc';
import { SaidsoError } from '../../../protocol/errors.ts';
import { TRAITS } from '../../../protocol/method-traits.ts';
import { METHODS, type Method } from '../../../protocol/methods.ts';
import { VERSION } from '../../../protocol/version.ts';
import { homeFlagValue } from '../../home/paths.ts';
import { describeBadParams } from '../../text/params.ts';
import { withWarning } from '../../text/warning.ts';
import { HANDLERS } from '../methods/index.ts';
import { Call, type Origin } from '../rpc/call.ts';
import { requestErrors } from '../wording/requests.ts';
import { recordFailure, recordInvalidReport, toCallerError } from './failures.ts';

const NAMED_PARAMS = 10;

function parse(method: Method, given: unknown): object | SaidsoError {
  const invalid = (why: string): SaidsoError => requestErrors.badParams(method, why);
  if (Array.isArray(given) && given.length > 0) return invalid('Params go by name, not by position.');
  const { data, error } = METHODS[method].params.safeParse(Array.isArray(given) ? {} : given);
  return error ? invalid(describeBadParams(error, given)) : data;
}

/**
 * A newer client may rely on a param that this daemon ignores. `requestId` is exempt, because clients send it with every method.
 */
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
    // The caller gets the error even if it cannot be recorded.
    await recordFailure(call, params, error).catch(() => {});
    const { home, processes } = call.ctx;
    return error.forHome(homeFlagValue(home, processes.kernel.environment(call.actor.pid)));
  }
}

/** Not async, so that a parked request does not keep the raw `given` params in memory. */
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
      ? recordInvalidReport(new Call(origin, token, method, {}), given, params).catch(() => params)
      : Promise.resolve(params);
  } catch (thrown) {
    return Promise.resolve(toCallerError(origin.ctx, method, thrown));
  }
}
