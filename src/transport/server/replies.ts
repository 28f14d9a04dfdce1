import type { Socket } from 'node:net';
import type { SaidsoError } from '../../../protocol/errors.ts';
import { frame, framingOf } from '../frames.ts';
import type { RequestId } from './requests.ts';

/** How long a client that goes on writing has to read our last reply, before its socket is destroyed. */
export const LINGER_MS = 1000;

/** A result is JSON text already. */
export function encodeReply(id: RequestId, outcome: string | SaidsoError): string {
  const member = typeof outcome === 'string' ? `"result":${outcome}` : `"error":${JSON.stringify(outcome.toRpc())}`;
  return `{"jsonrpc":"2.0","id":${typeof id === 'bigint' ? id : JSON.stringify(id)},${member}}`;
}

/** Tells a client why it gets no service, in its own framing, and hangs up. One that says nothing is told all the same. */
export function turnAway(socket: Socket, error: SaidsoError): void {
  const tell = (firstByte?: number): void => {
    if (socket.writable) socket.end(frame(encodeReply(null, error), framingOf(firstByte)));
  };
  const timers = [setTimeout(tell, LINGER_MS), setTimeout(() => socket.destroy(), 2 * LINGER_MS)];
  socket.on('error', () => {}).on('close', () => timers.forEach(clearTimeout));
  socket.once('data', (chunk: Buffer) => tell(chunk[0]));
}
