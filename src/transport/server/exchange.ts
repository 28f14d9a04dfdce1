import type { Socket } from 'node:net';
import type { CancellationToken, ResponseMessage } from 'vscode-jsonrpc';
import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { frame } from '../frames.ts';
import { Backlog } from './backlog.ts';
import { type Connection, createConnection } from './connection.ts';
import { type FrameBudget, Intake } from './intake.ts';
import { Outflow } from './outflow.ts';
import { encodeReply, LINGER_MS } from './replies.ts';
import { CANCEL, idOf, invalidRequest, parseBody, type RequestId, toRequest } from './requests.ts';

/** Resolves to the result as JSON text, or to the error. Must never reject, so that no exception's text reaches a caller. */
export type RequestHandler = (method: string, params: unknown, token: CancellationToken) => Promise<string | SaidsoError>;

/** The requests of one frame, which are answered together. */
interface Group {
  isBatch: boolean;
  /** The size of the frame, plus the replies that wait for the rest of the group. */
  bytes: number;
  unanswered: number;
  replies: string[];
}

interface Pending {
  /** The id that vscode-jsonrpc sees. Clients may repeat an id or use null, and the library would lose such requests. */
  privateId: number;
  id: RequestId | undefined;
  group: Group;
}

const HANG_UP_PROBE_MS = 500;
// Reading pauses above this many held bytes, because a frame of the maximum size might not fit.
const PAUSE_BYTES = LIMITS.requestBytesInFlight - LIMITS.frameBytes;
const SHORT_REPLY_BYTES = 512;

function tooMuchInFlight(what: string): SaidsoError {
  return new SaidsoError('limit_exceeded', `A connection may have ${what} in flight.`, 'Wait for replies before sending more.');
}

function batchOverflow(): SaidsoError {
  const message = `The request ran, but with its reply the batches in flight would hold more than ${LIMITS.batchBytes} bytes.`;
  return new SaidsoError('limit_exceeded', message, 'Send it again alone, with the same requestId.');
}

/** The server side of JSON-RPC 2.0 on one socket: batches, notifications, null or repeated ids, cancellation and half-close. */
export class Exchange {
  readonly outflow: Outflow;
  readonly #socket: Socket;
  readonly #intake: Intake;
  readonly #backlog: Backlog;
  readonly #connection: Connection;
  /**
   * Oldest first. Not a Map: a Map that keeps emptying is reallocated each time in the old generation, which is costly to
   * collect.
   */
  readonly #pending: Pending[] = [];
  #nextPrivateId = 0;
  #heldBytes = 0;
  /** The bytes that were still held at the last stall. Their requests are parked, so they do not pause reading. */
  #parkedBytes = 0;
  /** How many requests the frame at the front of the backlog is known to hold. */
  #slotsNeeded = 1;
  #fault: SaidsoError | undefined;
  #hasInputEnded = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(socket: Socket, budget: FrameBudget, handle: RequestHandler) {
    this.#socket = socket;
    this.outflow = new Outflow(socket, () => this.#onProgress());
    this.#backlog = new Backlog(socket, {
      take: (body) => this.#take(body),
      isBusy: () => this.#isBusy(),
      onStall: () => {
        this.#parkedBytes = this.#heldBytes;
      },
    });
    this.#connection = createConnection((message) => this.#settle(message as ResponseMessage));
    // Params arrive in an array that is emptied here, so that they can be garbage-collected. The library keeps a request until it
    // is answered, and parsed JSON can be twenty times the size of its text.
    this.#connection.rpc.onRequest((method, box, token) => handle(method, (box as unknown[]).pop(), token));
    this.#intake = new Intake(socket, budget, {
      onBody: (body) => this.#backlog.add(body),
      onEnd: (fault) => this.#endInput(fault),
      parkedBytes: () => this.#parkedBytes,
    });
    socket.on('error', () => {});
    socket.on('close', () => {
      clearTimeout(this.#timer);
      this.#cancel(() => true);
      this.#connection.rpc.dispose();
    });
  }

  #isBusy(): boolean {
    return this.outflow.isFull || this.#heldBytes - this.#parkedBytes > PAUSE_BYTES;
  }

  #mustWaitForSlots(): boolean {
    return this.#pending.length + this.#slotsNeeded > LIMITS.requestsInFlight && !this.#backlog.isStalled;
  }

  #take(body: Buffer): boolean {
    if (this.#isBusy() || this.#mustWaitForSlots()) return false;
    const value = parseBody(body);
    this.#slotsNeeded = Array.isArray(value) ? Math.min(value.length, LIMITS.requestsInFlight) : 1;
    if (this.#mustWaitForSlots()) return false;
    this.#slotsNeeded = 1;
    const group: Group = { isBatch: false, bytes: body.length, unanswered: 1, replies: [] };
    this.#heldBytes += body.length;
    const fault =
      value instanceof SaidsoError ? value : Array.isArray(value) ? this.#submitBatch(value, group) : this.#submit(value, group);
    this.#answer(group, fault && null, fault ?? '');
    return true;
  }

  #submitBatch(values: unknown[], group: Group): SaidsoError | undefined {
    if (values.length === 0) return invalidRequest('the batch is empty');
    if (values.length > LIMITS.batchRequests) {
      return new SaidsoError('limit_exceeded', `A batch holds more than ${LIMITS.batchRequests} requests.`, 'Split it up.');
    }
    group.isBatch = true;
    for (const value of values) this.#submit(value, group);
    return undefined;
  }

  #submit(value: unknown, group: Group): undefined {
    const request = toRequest(value);
    group.unanswered++;
    if (request instanceof SaidsoError) this.#answer(group, idOf(value), request);
    else if (request.method === CANCEL) {
      const wanted = (request.params as { id?: unknown } | undefined)?.id;
      this.#cancel((id) => id !== undefined && id === wanted);
      this.#answer(group, request.id, 'null');
    } else if (this.#pending.length >= LIMITS.requestsInFlight) {
      this.#answer(group, request.id, tooMuchInFlight(`${LIMITS.requestsInFlight} requests`));
    } else if (this.#heldBytes > LIMITS.requestBytesInFlight) {
      this.#answer(group, request.id, tooMuchInFlight(`${LIMITS.requestBytesInFlight} bytes of requests`));
    } else if (group.isBatch && this.#heldBytes - group.bytes > LIMITS.batchBytes) {
      this.#answer(group, request.id, tooMuchInFlight(`${LIMITS.batchBytes} bytes of batches`));
    } else {
      const id = this.#nextPrivateId++;
      this.#backlog.noteProgress();
      this.#pending.push({ privateId: id, id: request.id, group });
      this.#connection.deliver({ jsonrpc: '2.0', id, method: request.method, params: [request.params ?? {}] });
    }
  }

  #cancel(matches: (id: RequestId | undefined) => boolean): void {
    for (const { id, privateId } of this.#pending) {
      if (matches(id)) this.#connection.deliver({ jsonrpc: '2.0', method: CANCEL, params: { id: privateId } });
    }
  }

  #settle({ id: privateId, result }: ResponseMessage): void {
    const pending = this.#pending.find((each) => each.privateId === privateId);
    if (!pending) return;
    this.#pending.splice(this.#pending.indexOf(pending), 1);
    const outcome =
      (result as string | SaidsoError | undefined) ?? new SaidsoError('internal', 'The daemon failed.', 'See its log.');
    this.#answer(pending.group, pending.id, outcome);
    this.#onProgress();
  }

  #onProgress(): void {
    this.#backlog.noteProgress();
    this.#advance();
  }

  #answer(group: Group, id: RequestId | undefined, outcome: string | SaidsoError): void {
    if (id !== undefined) {
      const bytes = group.isBatch && typeof outcome === 'string' ? outcome.length : 0;
      const overflows = bytes > SHORT_REPLY_BYTES && this.#heldBytes + bytes > LIMITS.batchBytes;
      const reply = encodeReply(id, overflows ? batchOverflow() : outcome);
      group.replies.push(reply);
      group.bytes += reply.length;
      this.#heldBytes += reply.length;
    }
    if (--group.unanswered > 0) return;
    this.#heldBytes -= group.bytes;
    this.#parkedBytes = Math.min(this.#parkedBytes, this.#heldBytes);
    if (group.replies.length > 0) this.#write(group.isBatch ? `[${group.replies.join(',')}]` : (group.replies[0] as string));
  }

  #write(json: string): void {
    if (this.#socket.writable) this.#socket.write(frame(json, this.#intake.framing));
  }

  #advance(): void {
    this.#backlog.advance();
    if (!this.#hasInputEnded || !this.#backlog.isEmpty || !this.#socket.writable) return;
    if (this.#fault) this.#write(encodeReply(null, this.#fault));
    this.#fault = undefined;
    if (this.#pending.length === 0) this.#hangUp();
  }

  #endInput(fault: SaidsoError | undefined): void {
    this.#hasInputEnded = true;
    this.#fault = fault;
    if (!this.#socket.destroyed) this.#probe();
  }

  /** Polls with an empty write, which is the only way to tell a client that has died from one that has half-closed. */
  #probe(): void {
    this.#advance();
    if (!this.#socket.writable) return;
    if (this.#backlog.isEmpty && this.#socket.writableLength === 0) this.#socket.write('');
    this.#timer = setTimeout(() => this.#probe(), HANG_UP_PROBE_MS);
  }

  #hangUp(): void {
    clearTimeout(this.#timer);
    // Linger first: closing while input still arrives would reset the connection, and the client could miss the reply.
    this.#socket.end(() => {
      if (!this.#socket.readableEnded) this.#timer = setTimeout(() => this.#socket.destroy(), LINGER_MS);
    });
  }
}
