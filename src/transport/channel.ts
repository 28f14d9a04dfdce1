import type { Readable, Writable } from 'node:stream';
import type { ResponseMessage } from 'vscode-jsonrpc';
import { type ErrorData, SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';

import { FrameReader, frame, frameTooLarge } from './frames.ts';

/** The stream ended before the reply. The request may or may not have run. */
export class ChannelLost extends Error {}

function toError({ message, data }: { message: string; data?: unknown }): SaidsoError {
  const { code = 'internal', next = '', details, actions } = (data ?? {}) as Partial<ErrorData>;
  return SaidsoError.from({
    code: String(code),
    message: String(message),
    next: String(next),
    details,
    actions: Array.isArray(actions) ? actions : undefined,
  });
}

/**
 * The client side of JSON-RPC over any pair of streams: a socket, or the standard streams of ssh. It matches replies to requests
 * itself, because vscode-jsonrpc would be half of the code that a worker's command loads.
 */
export class Channel {
  bytesHeard = 0;
  readonly closed: Promise<void>;
  readonly #streams: [Readable, Writable];
  readonly #pending = new Map<unknown, (reply: ResponseMessage | Error) => void>();
  #nextId = 0;
  #failure: Error | undefined;

  constructor(input: Readable, output: Writable, maxReplyBytes: number = LIMITS.replyBytes) {
    this.#streams = [input, output];
    const frames = new FrameReader(maxReplyBytes, (body) => this.#receive(JSON.parse(body.toString())));
    input.on('data', (chunk: Buffer) => {
      this.bytesHeard += chunk.length;
      try {
        frames.push(chunk);
      } catch (error) {
        const garbled = new SaidsoError(
          'parse_error',
          'The other end sent something that is not JSON-RPC.',
          'Check what else writes to that stream.',
        );
        this.close(error instanceof SaidsoError ? error : garbled);
      }
    });
    // Ignore write errors. The input ends next, and may still deliver the reason.
    output.on('error', () => {});
    input.on('error', () => {});
    this.closed = new Promise((resolve) => input.once('close', resolve));
    this.closed.then(() => this.close());
  }

  get isOpen(): boolean {
    return this.#failure === undefined;
  }

  async request(method: string, params: object, signal?: AbortSignal): Promise<unknown> {
    if (this.#failure) throw this.#failure;
    const id = this.#nextId++;
    const cancel = (): void => this.#send({ method: '$/cancelRequest', params: { id } });
    this.#send({ id, method, params });
    signal?.addEventListener('abort', cancel);
    // A signal that was aborted while the caller was connecting fires no event.
    if (signal?.aborted) cancel();
    const reply = await new Promise<ResponseMessage | Error>((resolve) => this.#pending.set(id, resolve));
    this.#pending.delete(id);
    signal?.removeEventListener('abort', cancel);
    if (reply instanceof Error) throw reply;
    if (reply.error) throw toError(reply.error);
    return reply.result;
  }

  close(reason: Error = new ChannelLost('the connection closed')): void {
    if (this.#failure) return;
    this.#failure = reason;
    for (const stream of this.#streams) stream.destroy();
    for (const resolve of this.#pending.values()) resolve(reason);
  }

  #send(message: object): void {
    const json = JSON.stringify({ jsonrpc: '2.0', ...message });
    // Refuse an oversized frame here. The server would close the connection, which would fail the other calls in flight too.
    if (json.length * 3 > LIMITS.frameBytes && Buffer.byteLength(json) > LIMITS.frameBytes)
      throw frameTooLarge(LIMITS.frameBytes);
    this.#streams[1].write(frame(json, 'headers'));
  }

  #receive(message: ResponseMessage): void {
    // An error with a null id concerns the whole connection. Requests from the server are ignored.
    if (message.id === null && message.error) this.close(toError(message.error));
    else if (!('method' in message)) this.#pending.get(message.id)?.(message);
  }
}
