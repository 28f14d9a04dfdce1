import type { Socket } from 'node:net';
import type { SaidsoError } from '../../../protocol/errors.ts';
import { frame, framingOf } from '../frames.ts';
import type { RequestId } from './requests.ts';

/** How long a client that keeps writing has to read the last reply, before its socket is destroyed. */
export const LINGER_MS = 1000;

/** A string `outcome` is the result, already encoded as JSON. */
export function encodeReply(id: RequestId, outcome: string | SaidsoError): string {
  const member = typeof outcome === 'string' ? `"result":${outcome}` : `"error":${JSON.stringify(outcome.toRpc())}`;
  return `{"jsonrpc":"2.0","id":${typeof id === 'bigint' ? id : JSON.stringify(id)},${member}}`;
}

/** Sends an error in the client's own framing, and closes the connection. A silent client gets the error after LINGER_MS. */
export function rejectConnection(socket: Socket, error: SaidsoError): void {
  const sendError = (firstByte?: number): void => {
    if (socket.writable) socket.end(frame(encodeReply(null, error), framingOf(firstByte)));
  };
  const timers = [setTimeout(sendError, LINGER_MS), setTimeout(() => socket.destroy(), 2 * LINGER_MS)];
  socket.on('error', () => {}).on('close', () => timers.forEach(clearTimeout));
  socket.once('data', (chunk: Buffer) => sendError(chunk[0]));
}
