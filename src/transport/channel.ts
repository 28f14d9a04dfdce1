import type { Readable, Writable } from 'node:stream';
import { CancellationTokenSource, type RequestMessage, ResponseError, type ResponseMessage } from 'vscode-jsonrpc';
import { type ErrorData, SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { type Connection, createConnection } from './connection.ts';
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

/** The calling end of JSON-RPC over any pair of streams: a socket, or the standard streams of ssh. */
export class Channel {
  bytesHeard = 0;
  readonly closed: Promise<void>;
  readonly #connection: Connection;
  readonly #destroy: () => void;
  #failure: Error | undefined;

  constructor(input: Readable, output: Writable, maxReplyBytes: number = LIMITS.replyBytes) {
    this.#connection = createConnection((message) => {
      const json = JSON.stringify(message);
      if (json.length * 3 <= LIMITS.frameBytes || Buffer.byteLength(json) <= LIMITS.frameBytes)
        output.write(frame(json, 'headers'));
      // Too large, so it fails here. If it were sent, the other end would hang up and fail the other calls in flight too.
      else
        this.#connection.deliver({
          jsonrpc: '2.0',
          id: (message as RequestMessage).id,
          error: frameTooLarge(LIMITS.frameBytes).toRpc(),
        });
    });
    this.#destroy = () => {
      input.destroy();
      output.destroy();
    };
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
    // A failed write is followed by the end of the input, which may still hold the reason.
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
    const source = signal && new CancellationTokenSource();
    const cancel = (): void => source?.cancel();
    signal?.addEventListener('abort', cancel);
    try {
      const { rpc } = this.#connection;
      const reply = source ? rpc.sendRequest(method, params, source.token) : rpc.sendRequest(method, params);
      // An abort that came while the caller was connecting fires no event.
      if (signal?.aborted) cancel();
      return await reply;
    } catch (error) {
      if (error instanceof ResponseError && error.data) throw toError(error);
      throw this.#failure ?? (error instanceof ResponseError ? toError(error) : error);
    } finally {
      signal?.removeEventListener('abort', cancel);
    }
  }

  close(reason: Error = new ChannelLost('the connection closed')): void {
    if (this.#failure) return;
    this.#failure = reason;
    this.#destroy();
    // Replies that have been read are delivered first.
    setImmediate(() => this.#connection.rpc.dispose());
  }

  #receive(message: ResponseMessage): void {
    // An error with no id is about the whole connection. The other end makes no requests of its own.
    if (message.id === null && message.error) this.close(toError(message.error));
    else if (!('method' in message)) this.#connection.deliver(message);
  }
}
