import type { Socket } from 'node:net';
import type { CancellationToken, ResponseMessage } from 'vscode-jsonrpc';
import { SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { type Connection, createConnection } from './connection.ts';
import { frame } from './frames.ts';
import { type FrameBudget, Intake } from './intake.ts';
import { Outflow } from './outflow.ts';
import { idOf, invalidRequest, parseBody, type RequestId, toRequest } from './requests.ts';

/** Resolves to the result as JSON text, or to the error. It never rejects, so no exception's text can reach a caller. */
export type RequestHandler = (method: string, params: unknown, token: CancellationToken) => Promise<string | SaidsoError>;

/** The requests of one frame, which are answered together. */
interface Group {
  isBatch: boolean;
  requestBytes: number;
  unanswered: number;
  replies: string[];
  replyBytes: number;
}

const CANCEL = '$/cancelRequest';
const HANG_UP_PROBE_MS = 500;
const LINGER_MS = 1000;

function encodeReply(id: RequestId, outcome: string | SaidsoError): string {
  const member = typeof outcome === 'string' ? `"result":${outcome}` : `"error":${JSON.stringify(outcome.toRpc())}`;
  return `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${member}}`;
}

/** The answering end of JSON-RPC 2.0 on one socket: batches, notifications, odd ids, cancellation and half-close. */
export class Exchange {
  readonly outflow: Outflow;
  readonly #socket: Socket;
  readonly #intake: Intake;
  readonly #connection: Connection;
  /** By private id: clients may repeat an id or use null, and the library would lose such requests. */
  readonly #pending = new Map<number, { id: RequestId | undefined; group: Group }>();
  #nextPrivateId = 0;
  #requestBytes = 0;
  #hasInputEnded = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(socket: Socket, budget: FrameBudget, handle: RequestHandler) {
    this.#socket = socket;
    this.outflow = new Outflow(socket, () => this.#pace());
    this.#connection = createConnection((message) => this.#settle(message as ResponseMessage));
    this.#connection.rpc.onRequest(handle);
    this.#intake = new Intake(socket, budget, { onBody: (body) => this.#receive(body), onEnd: (fault) => this.#endInput(fault) });
    socket.on('error', () => {});
    socket.on('close', () => {
      clearTimeout(this.#timer);
      this.#cancel(() => true);
      this.#connection.rpc.dispose();
    });
  }

  #receive(body: Buffer): void {
    const group: Group = { isBatch: false, requestBytes: body.length, unanswered: 1, replies: [], replyBytes: 0 };
    this.#requestBytes += body.length;
    try {
      const value = parseBody(body);
      if (Array.isArray(value)) this.#receiveBatch(value, group);
      else this.#submit(value, group);
      this.#answer(group, undefined, '');
    } catch (error) {
      if (!(error instanceof SaidsoError)) throw error;
      this.#answer(group, null, error);
    }
    this.#pace();
  }

  #receiveBatch(values: unknown[], group: Group): void {
    if (values.length === 0) throw invalidRequest('the batch is empty');
    if (values.length > LIMITS.batchRequests) {
      throw new SaidsoError('limit_exceeded', `A batch holds more than ${LIMITS.batchRequests} requests.`, 'Split it up.');
    }
    group.isBatch = true;
    for (const value of values) this.#submit(value, group);
  }

  #submit(value: unknown, group: Group): void {
    const request = toRequest(value);
    group.unanswered++;
    if (request instanceof SaidsoError) this.#answer(group, idOf(value), request);
    else if (request.method === CANCEL) {
      const wanted = (request.params as { id?: unknown } | undefined)?.id;
      this.#cancel((id) => id !== undefined && id === wanted);
      this.#answer(group, request.id, 'null');
    } else if (this.#pending.size >= LIMITS.requestsInFlight) {
      const message = `This connection has ${LIMITS.requestsInFlight} requests in flight.`;
      this.#answer(group, request.id, new SaidsoError('limit_exceeded', message, 'Wait for replies before sending more.'));
    } else {
      const id = this.#nextPrivateId++;
      this.#pending.set(id, { id: request.id, group });
      this.#connection.deliver({ jsonrpc: '2.0', id, method: request.method, params: request.params ?? {} });
    }
  }

  #cancel(matches: (id: RequestId | undefined) => boolean): void {
    for (const [id, pending] of this.#pending) {
      if (matches(pending.id)) this.#connection.deliver({ jsonrpc: '2.0', method: CANCEL, params: { id } });
    }
  }

  #settle({ id: privateId, result }: ResponseMessage): void {
    const pending = this.#pending.get(privateId as number);
    if (!pending) return;
    this.#pending.delete(privateId as number);
    const outcome =
      (result as string | SaidsoError | undefined) ?? new SaidsoError('internal', 'The daemon failed.', 'See its log.');
    this.#answer(pending.group, pending.id, outcome);
    this.#pace();
    if (this.#hasInputEnded && this.#pending.size === 0) this.#hangUp();
  }

  #answer(group: Group, id: RequestId | undefined, outcome: string | SaidsoError): void {
    if (id !== undefined) {
      const overflows = typeof outcome === 'string' && group.replyBytes > LIMITS.frameBytes;
      const reply = encodeReply(id, overflows ? batchOverflow() : outcome);
      group.replies.push(reply);
      group.replyBytes += reply.length;
    }
    if (--group.unanswered > 0) return;
    this.#requestBytes -= group.requestBytes;
    if (group.replies.length > 0) this.#write(group.isBatch ? `[${group.replies.join(',')}]` : (group.replies[0] as string));
  }

  #write(json: string): void {
    if (this.#socket.writable) this.#socket.write(frame(json, this.#intake.framing));
  }

  #pace(): void {
    const isBusy = this.outflow.isFull || this.#requestBytes > LIMITS.requestBytesInFlight;
    if (isBusy) this.#socket.pause();
    else if (this.#socket.isPaused()) this.#socket.resume();
  }

  #endInput(fault: SaidsoError | undefined): void {
    this.#hasInputEnded = true;
    if (this.#socket.destroyed) return;
    if (fault) this.#write(encodeReply(null, fault));
    if (this.#pending.size === 0) this.#hangUp();
    else this.#probe();
  }

  /** A client that half-closed and one that died look alike, until an empty write fails. */
  #probe(): void {
    this.#socket.write('');
    this.#timer = setTimeout(() => this.#probe(), HANG_UP_PROBE_MS);
  }

  #hangUp(): void {
    clearTimeout(this.#timer);
    // Closing on input that is still arriving would reset the connection, and the client could miss our reply.
    this.#socket.end(() => {
      if (!this.#socket.readableEnded) this.#timer = setTimeout(() => this.#socket.destroy(), LINGER_MS);
    });
  }
}

function batchOverflow(): SaidsoError {
  const message = `The request ran, but the replies to its batch are already longer than ${LIMITS.frameBytes} bytes.`;
  return new SaidsoError('limit_exceeded', message, 'Send it again alone, with the same requestId.');
}

/** Tells a client why it gets no service, in its own framing, and hangs up. */
export function turnAway(socket: Socket, error: SaidsoError): void {
  const timer = setTimeout(() => socket.destroy(), LINGER_MS);
  socket.on('error', () => {}).on('close', () => clearTimeout(timer));
  socket.once('data', (chunk: Buffer) =>
    socket.end(frame(encodeReply(null, error), /^[[{]/.test(chunk.toString('latin1', 0, 1)) ? 'lines' : 'headers')),
  );
}
