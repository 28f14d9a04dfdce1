import type * as z from 'zod';
import { SaidsoError, systemCode } from '../../protocol/errors.ts';
import { METHODS, type Method } from '../../protocol/methods.ts';
import { homeFailure, isHomeFailure } from '../home/ownership.ts';
import { didYouMean } from '../text/suggest.ts';
import { Call, type Origin } from './call.ts';
import type { Daemon } from './daemon.ts';
import { HANDLERS } from './methods/index.ts';
import { fateOf, rejectionOf, storeRefusal } from './refusing.ts';
import { mishap, type Remains, remainsOf } from './salvage.ts';

function describeIssue({ path, message }: z.core.$ZodIssue): string {
  const where = path.map(String).join('.').slice(0, 100) || 'params';
  return /^[A-Z]/.test(message) ? `${where}: ${message}` : `${where} ${message}`;
}

function parse(method: string, params: unknown): object {
  if (!Object.hasOwn(METHODS, method)) {
    const typed = method.slice(0, 100);
    throw new SaidsoError(
      'method_not_found',
      `There is no method ${typed}.${didYouMean(typed, Object.keys(METHODS))}`,
      'rpc.discover lists the methods.',
    );
  }
  const next = `Nothing was changed. See the verb's --help, or ${method} in rpc.discover.`;
  if (Array.isArray(params) && params.length > 0)
    throw new SaidsoError('invalid_params', 'Params go by name, not by position.', next);
  const parsed = METHODS[method as Method].params.safeParse(Array.isArray(params) ? {} : params);
  if (parsed.success) return parsed.data;
  throw new SaidsoError('invalid_params', `Invalid ${parsed.error.issues.slice(0, 3).map(describeIssue).join('; ')}.`, next);
}

/** An unexpected error is logged, and its text stays here. */
export function toCallerError(daemon: Daemon, method: string, err: unknown): SaidsoError {
  if (err instanceof SaidsoError) return err;
  daemon.log.error({ err, method }, 'a request failed');
  if (isHomeFailure(daemon.home, err)) return homeFailure(daemon.home, err);
  if (['EMFILE', 'ENFILE', 'EAGAIN', 'ENOMEM'].includes(systemCode(err))) {
    const message = `The system has no more descriptors, processes or memory for the daemon (${systemCode(err)}).`;
    return new SaidsoError('limit_exceeded', message, 'Close some connections and try again, or raise the limit: ulimit -a');
  }
  return new SaidsoError('internal', 'The daemon met an internal error.', `See ${daemon.home.log}, and please report it.`);
}

/** A report that is too long, or is not Unicode, is kept as far as it can be. */
async function keepInvalidReport(origin: Origin, remains: Remains, error: SaidsoError): Promise<SaidsoError> {
  const call = new Call(origin, 'worker_done', {});
  const id = await call.step(() => storeRefusal(origin.daemon, mishap(call, remains, error.code, error.message)));
  return new SaidsoError(error.code, `${error.message} It settled nothing. What could be read ${fateOf(id)}.`, error.next);
}

/** Sees to it that a failed call leaves its trace. Returns what its caller is told. */
async function afterFailure(origin: Origin, call: Call | undefined, report: unknown, error: SaidsoError): Promise<SaidsoError> {
  const remains = remainsOf(report);
  if (!call) return remains ? keepInvalidReport(origin, remains, error) : error;
  if (call.hasKeptRefusal) return error;
  const { daemon, session } = origin;
  const lost = remains && mishap(call, remains, error.code, error.message);
  if (error.isRefusal) await call.step(() => storeRefusal(daemon, lost ?? rejectionOf(call, error.code, undefined, null)));
  else if (lost) daemon.undelivered.hold(session, lost);
  return error;
}

/** The one path of a request: parse, identify, handle. */
export async function answer(origin: Origin, method: string, rawParams: unknown): Promise<string | SaidsoError> {
  const report = method === 'worker_done' || method === 'report_damaged' ? rawParams : undefined;
  let call: Call | undefined;
  try {
    const params = parse(method, rawParams);
    // A parked request would otherwise hold on to all that we ignore in it.
    rawParams = undefined;
    call = new Call(origin, method as Method, params);
    return await call.run(HANDLERS[call.method] as (call: Call, params: object) => Promise<unknown>);
  } catch (thrown) {
    const error = toCallerError(origin.daemon, method, thrown);
    // The caller hears of the failure even when its trace cannot be written.
    return afterFailure(origin, call, report, error).catch(() => error);
  }
}
