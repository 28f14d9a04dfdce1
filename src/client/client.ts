import type { Socket } from 'node:net';
import { ulid } from 'ulid';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Event } from '../../protocol/events.ts';
import { DEFAULTS } from '../../protocol/limits.ts';
import type { Method, Params, Result } from '../../protocol/methods.ts';
import { absolutePath, type Home, resolveHome } from '../home/paths.ts';
import { Channel, ChannelLost } from '../transport/channel.ts';
import { DigestCheck } from './digests.ts';
import { pause, reachDaemon } from './reach.ts';

export interface ConnectOptions {
  /** The default is SAIDSO_HOME, else ~/.saidso. */
  home?: string | undefined;
  /** Whether to start a daemon when none runs. The default is true. */
  start?: boolean | undefined;
}

export interface CallOptions {
  /** Cancels a call that is waiting; it then fails with the code `cancelled`. */
  signal?: AbortSignal | undefined;
}

export interface EventOptions extends CallOptions {
  run?: string | undefined;
  /** Read from this place, and leave the run's cursor where it is. */
  after?: number | undefined;
}

type Arguments<M extends Method> =
  Record<string, never> extends Params<M> ? [Params<M>?, CallOptions?] : [Params<M>, CallOptions?];

const QUICK_LOSSES = 6;
const QUICK_MS = 2000;

/** Fills in what only the calling process knows. */
function complete(method: Method, params: Record<string, unknown>): Record<string, unknown> {
  // A heartbeat is harmless twice, and a receipt would cost it a commit. Methods that change nothing ignore the id.
  if (method === 'heartbeat') return params;
  // The id needs to be unique to its party, not secret.
  const completed: Record<string, unknown> = { ...params, requestId: params.requestId ?? ulid(undefined, Math.random) };
  if (method === 'wait' || method === 'ask') completed.timeoutMs ??= DEFAULTS.waitTimeoutMs;
  if (params.host) return completed;
  if (method === 'start')
    Object.assign(completed, { cwd: absolutePath((params.cwd as string | undefined) ?? '.'), env: params.env ?? process.env });
  return completed;
}

export function olderDaemon(fault: string): SaidsoError {
  return new SaidsoError(
    'version_mismatch',
    `The running daemon ${fault}.`,
    'Restart it, which loses nothing: saidso daemon stop',
  );
}

function withOlderDaemon(error: unknown, method: string): unknown {
  if (!(error instanceof SaidsoError) || error.code !== 'method_not_found') return error;
  return olderDaemon(`does not know ${method}; it may be from an older release`);
}

/** A connection to a home's daemon. The daemon takes every call for a call of this process. */
export class Client {
  readonly #home: Home;
  readonly #mayStart: boolean;
  readonly #digests = new DigestCheck((dispatch) => this.call('dispatch_show', { dispatch }));
  #line: { socket: Socket; channel: Channel } | undefined;
  #opening: Promise<void> | undefined;
  #inFlight = 0;
  #isClosed = false;

  private constructor(options: ConnectOptions) {
    this.#home = resolveHome(options.home);
    this.#mayStart = options.start ?? true;
  }

  static async open(options: ConnectOptions): Promise<Client> {
    const client = new Client(options);
    await client.#reconnect();
    return client;
  }

  /** If the daemon restarts meanwhile, the call is sent again with the same request id, and takes effect once. */
  async call<M extends Method>(method: M, ...[params, options]: Arguments<M>): Promise<Result<M>> {
    const completed = complete(method, params ?? {});
    const result = await this.#send(method, completed, options?.signal);
    await this.#digests.check(method, completed, result);
    return result as Result<M>;
  }

  /** A run's events, without end. The cursor passes an event only when the loop asks for the next one, so a crash skips none. */
  async *events({ run, after, signal }: EventOptions = {}): AsyncGenerator<Event, void, void> {
    for (let [runId, place] = [run, after]; ; ) {
      const page = await this.call('wait', { run: runId, after: place }, { signal });
      runId = page.run;
      for (const event of page.events) {
        yield event;
        if (after === undefined) await this.call('wait_ack', { run: runId, cursor: event.seq });
      }
      if (after !== undefined) place = page.cursor;
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#line?.channel.close();
  }

  #reconnect(): Promise<void> {
    this.#opening ??= reachDaemon(this.#home, this.#mayStart)
      .then((socket) => {
        this.#line = { socket: socket.unref(), channel: new Channel(socket, socket) };
        if (this.#isClosed) this.close();
      })
      .finally(() => {
        this.#opening = undefined;
      });
    return this.#opening;
  }

  async #send(method: Method, params: Record<string, unknown>, signal: AbortSignal | undefined): Promise<unknown> {
    for (let losses = 0; ; ) {
      if (this.#isClosed || signal?.aborted)
        throw new SaidsoError('cancelled', 'The call was cancelled, or its client closed.', 'Call again if you still want it.');
      if (!this.#line?.channel.isOpen) await this.#reconnect();
      const { socket, channel } = this.#line as { socket: Socket; channel: Channel };
      const sentAt = Date.now();
      // An idle client does not keep its process alive.
      this.#inFlight++;
      socket.ref();
      try {
        return await channel.request(method, params, signal);
      } catch (error) {
        if (!(error instanceof ChannelLost)) throw withOlderDaemon(error, method);
      } finally {
        if (--this.#inFlight === 0) socket.unref();
      }
      const spentMs = Math.max(0, Date.now() - sentAt);
      if (typeof params.timeoutMs === 'number') params.timeoutMs = Math.max(0, params.timeoutMs - spentMs);
      losses = spentMs < QUICK_MS ? losses + 1 : 1;
      if (losses > QUICK_LOSSES) {
        throw new SaidsoError(
          'daemon_unavailable',
          'The daemon keeps closing the connection. The call may or may not have taken effect.',
          `See ${this.#home.log}`,
        );
      }
      await pause(10 * 2 ** losses);
    }
  }
}

export function connect(options: ConnectOptions = {}): Promise<Client> {
  return Client.open(options);
}
