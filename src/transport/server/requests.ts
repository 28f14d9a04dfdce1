import { isUtf8 } from 'node:buffer';
import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';

export type RequestId = string | number | bigint | null;

export interface Request {
  /** Undefined in a notification. */
  id?: RequestId;
  method: string;
  params?: unknown;
}

export const CANCEL = '$/cancelRequest';

const EXAMPLE = 'Send {"jsonrpc": "2.0", "id": 1, "method": "whoami", "params": {}}';

/**
 * Checks the depth and the number of values before parsing: JSON.parse would use hundreds of megabytes on a frame of brackets.
 */
function checkShape(body: Buffer): SaidsoError | undefined {
  let depth = 0;
  let values = 0;
  for (let at = 0; at < body.length; at++) {
    const byte = body[at];
    if (byte === 0x22) {
      for (at++; at < body.length && body[at] !== 0x22; at++) if (body[at] === 0x5c) at++;
    } else if (byte === 0x5d || byte === 0x7d) depth--;
    else if (byte === 0x2c || byte === 0x5b || byte === 0x7b) {
      if (byte !== 0x2c && ++depth > LIMITS.nestingDepth) {
        return new SaidsoError(
          'limit_exceeded',
          `JSON is nested deeper than ${LIMITS.nestingDepth} levels.`,
          'Send flatter params.',
        );
      }
      if (++values > LIMITS.valuesPerFrame) {
        return new SaidsoError('limit_exceeded', `A frame holds more than ${LIMITS.valuesPerFrame} values.`, 'Split it up.');
      }
    }
  }
  return undefined;
}

function restoreId(holder: { id?: unknown } | null | undefined, copy: { id?: unknown }): void {
  if (typeof holder?.id === 'number' && typeof copy.id === 'string') holder.id = BigInt(copy.id);
}

/** Parses a request's long integer id as a BigInt. A client could not match its replies if 64-bit ids came back rounded. */
function parseKeepingLongIds(json: string): unknown {
  const parsed = JSON.parse(json);
  if (!/"id"\s*:\s*-?\d{16}/.test(json)) return parsed;
  // The copy has every long id as a string. Only request ids are taken from the copy, because any other id is the user's data.
  const copies = [JSON.parse(json.replace(/("id"\s*:\s*)(-?[1-9]\d{15,39})(?=\s*[,}])/g, '$1"$2"'))].flat();
  for (const [at, request] of [parsed].flat().entries()) {
    restoreId(request, copies[at]);
    if (request?.method === CANCEL) restoreId(request.params, copies[at].params);
  }
  return parsed;
}

/** Returns the parsed value, or the SaidsoError to answer with. */
export function parseBody(body: Buffer): unknown {
  if (!isUtf8(body)) return new SaidsoError('parse_error', 'A frame is not valid UTF-8.', EXAMPLE);
  try {
    return checkShape(body) ?? parseKeepingLongIds(body.toString());
  } catch {
    return new SaidsoError('parse_error', 'A frame is not valid JSON.', EXAMPLE);
  }
}

export function invalidRequest(why: string): SaidsoError {
  return new SaidsoError('invalid_request', `Not a JSON-RPC 2.0 request: ${why}.`, EXAMPLE);
}

function isId(id: unknown): id is RequestId {
  return id === null || typeof id === 'string' || typeof id === 'bigint' || Number.isFinite(id);
}

/** The id to answer an invalid request with. */
export function idOf(value: unknown): RequestId {
  const id = (value as Request | null)?.id;
  return isId(id) ? id : null;
}

export function toRequest(value: unknown): Request | SaidsoError {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return invalidRequest('it is not an object');
  const { jsonrpc, id, method, params } = value as Record<string, unknown>;
  if (jsonrpc !== '2.0') return invalidRequest('"jsonrpc" is not "2.0"');
  if (typeof method !== 'string') return invalidRequest('"method" is not a string');
  if (id !== undefined && !isId(id)) return invalidRequest('"id" is not a string, a number or null');
  if (params !== undefined && typeof params !== 'object') return invalidRequest('"params" is not an object');
  return value as Request;
}
