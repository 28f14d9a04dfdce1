import { ulid } from 'ulid';
import { type ErrorCode, SaidsoError } from '../../protocol/errors.ts';
import type { Event } from '../../protocol/events.ts';
import { DEFAULTS, LIMITS } from '../../protocol/limits.ts';
import { traitsOf } from '../../protocol/method-traits.ts';
import type { Method, Params, Result } from '../../protocol/methods.ts';
import { isBlocking } from '../../protocol/traits.ts';
import { VERSION } from '../../protocol/version.ts';
import { ownHint } from '../home/hints.ts';
import { absolutePath, type Home, resolveHome } from '../home/paths.ts';
import { Channel, ChannelLost } from '../transport/channel.ts';
import { checkDaemon, type DaemonCheck } from './control.ts';
import { deliverReport } from './delivery.ts';
import { DigestCheck } from './digests.ts';
import { HANDOVER_MS, pause, type ReachOptions, reachDaemon } from './reach.ts';
import { whileAlive } from './watchdog.ts';

export interface ConnectOptions {
  /** The default is SAIDSO_HOME, else ~/.saidso. */
  home?: string | undefined;
  /** Whether to start a daemon when none runs. The default is true. */
  start?: boolean | undefined;
}

export interface CallOptions {
  /** Cancels a call that is waiting; it then fails with the code `cancelled`. */
  signal?: AbortSignal | undefined;
  /** How long a report waits for a daemon, or for room on the disk. The default is 30 s. */
  patienceMs?: number | undefined;
}

export interface EventOptions extends Pick<CallOptions, 'signal'> {
  run?: string | undefined;
  /** Read the events after this `seq`, and do not move the run's cursor. */
  after?: number | undefined;
}

type Arguments<M extends Method> =
  Record<string, never> extends Params<M> ? [Params<M>?, CallOptions?] : [Params<M>, CallOptions?];

/** A call fails once it has lost more than this many connections in a row, each within QUICK_MS. */
const QUICK_LOSSES = 6;
const QUICK_MS = 2000;
/** Errors that the daemon's own environment can cause. After one, the client replaces such a daemon, and tries once more. */
const ENVIRONMENT_ERRORS: ErrorCode[] = ['storage_failed', 'limit_exceeded', 'launch_failed'];

interface Connection {
  channel: Channel;
  /** Settles once the daemon's release and environment have been checked, and any replacement has been tried. */
  daemonCheck?: Promise<DaemonCheck> | undefined;
}

interface Request {
  method: Method;
  params: Record<string, unknown>;
  signal: AbortSignal | undefined;
  /** Overrides how long to wait for a daemon that this process may not start. */
  waitMs?: number;
}

/** Fills in what only the calling process knows. */
function completeParams(home: Home, method: Method, params: Record<string, unknown>): Record<string, unknown> {
  const traits = traitsOf(method);
  const completed = { ...params };
  // The id must be unique to this caller, but need not be secret.
  if (traits.effect === 'changes') completed.requestId ??= ulid(undefined, Math.random);
  if (isBlocking(traits, params)) completed.timeoutMs ??= traits.blocks?.defaultMs;
  if (traits.isReport) {
    completed.hint = ownHint(home);
    // Cut an oversized summary so that the request fits a frame. The daemon still refuses it, but keeps its start.
    if (typeof params.summary === 'string') completed.summary = params.summary.slice(0, LIMITS.textBytes + 1);
  }
  if (
    ['link_add', 'restart', 'retry', 'merge', 'plan', 'task_retry', 'run_set'].includes(method) ||
    (method === 'dispatch' && params.check)
  )
    completed.env ??= process.env;
  if (['merge', 'plan', 'run_set'].includes(method)) completed.cwd = absolutePath((params.cwd as string | undefined) ?? '.');
  if (params.host) return completed;
  if (method === 'start' || method === 'task_add')
    Object.assign(completed, { cwd: absolutePath((params.cwd as string | undefined) ?? '.'), env: params.env ?? process.env });
  return completed;
}

/** A connection to a home's daemon. The daemon attributes every call to this process. */
export class Client {
  readonly #home: Home;
  readonly #mayStart: boolean;
  readonly #digests = new DigestCheck((dispatch, short) => this.call('dispatch_show', { dispatch, short }));
  #connection: Connection | undefined;
  #opening: Promise<void> | undefined;
  #isClosed = false;
  /** Set after this process has tried to replace the daemon, so that the next connection skips the check. */
  #hasReplacedDaemon = false;

  /** The client connects at its first call. */
  constructor(options: ConnectOptions) {
    this.#home = resolveHome(options.home);
    this.#mayStart = options.start ?? true;
  }

  static async open(options: ConnectOptions): Promise<Client> {
    const client = new Client(options);
    await client.#reconnect({ waitMs: client.#mayStart ? HANDOVER_MS : 0 });
    return client;
  }

  /** If the daemon restarts meanwhile, the call is sent again with the same request id, and takes effect once. */
  async call<M extends Method>(method: M, ...[params, options]: Arguments<M>): Promise<Result<M>> {
    const request = { method, params: completeParams(this.#home, method, params ?? {}), signal: options?.signal };
    const result = traitsOf(method).isReport
      ? await deliverReport(this.#home, request.params, options?.patienceMs ?? DEFAULTS.deliveryMs, (waitMs) =>
          this.#sendToFitDaemon({ ...request, waitMs }),
        )
      : await this.#sendToFitDaemon(request);
    await this.#digests.check(method, request.params, result);
    return result as Result<M>;
  }

  /** Yields a run's events for ever. An event is acknowledged only when the loop asks for the next one, so a crash skips none. */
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
    this.#connection?.channel.close();
  }

  #reconnect(reach: Omit<ReachOptions, 'mayStart'>): Promise<void> {
    this.#opening ??= reachDaemon(this.#home, { ...reach, mayStart: this.#mayStart })
      .then((socket) => {
        const daemonCheck = this.#hasReplacedDaemon ? Promise.resolve({ triedReplacing: false }) : undefined;
        // An idle client does not keep its process alive. While a call is in flight, the watchdog's timer does.
        this.#connection = { channel: new Channel(socket.unref(), socket), daemonCheck };
        this.#hasReplacedDaemon = false;
        if (this.#isClosed) this.close();
      })
      .finally(() => {
        this.#opening = undefined;
      });
    return this.#opening;
  }

  /** Asks the daemon for its release and its flaws, and replaces it if this process would start a better one. */
  async #checkDaemon({ channel }: Connection, urgent: boolean, timeoutMs?: number): Promise<DaemonCheck> {
    const asking = channel.request('daemon_status', { urgent }).catch(() => null) as Promise<Result<'daemon_status'> | null>;
    const status = await whileAlive(channel, asking, timeoutMs);
    const daemonCheck = status ? await checkDaemon(this.#home, channel, status, this.#mayStart) : { triedReplacing: false };
    // After an upgrade, check the next connection too, because an older command may have started the new daemon.
    this.#hasReplacedDaemon ||= daemonCheck.triedReplacing && status?.version === VERSION;
    return daemonCheck;
  }

  async #sendToFitDaemon(request: Request): Promise<unknown> {
    try {
      return await this.#send(request);
    } catch (error) {
      const connection = this.#connection;
      const mayBeRestricted =
        error instanceof SaidsoError && ENVIRONMENT_ERRORS.includes(error.code) && this.#mayStart && connection !== undefined;
      if (!mayBeRestricted || !(await this.#checkDaemon(connection, true).catch(() => undefined))?.triedReplacing) throw error;
      return this.#send(request);
    }
  }

  async #exchange(connection: Connection, { method, params, signal }: Request, timeoutMs: number | undefined): Promise<unknown> {
    const { skipsReview, needsTask, effect } = traitsOf(method);
    const needsThisRelease = effect === 'changes' && !needsTask;
    if (!skipsReview && (this.#mayStart || needsThisRelease)) {
      connection.daemonCheck ??= this.#checkDaemon(connection, false, timeoutMs).catch((error) => {
        connection.daemonCheck = undefined;
        throw error;
      });
      const { mismatch } = await connection.daemonCheck;
      if (mismatch && needsThisRelease) throw mismatch;
    }
    return whileAlive(connection.channel, connection.channel.request(method, params, signal), timeoutMs);
  }

  async #send(request: Request): Promise<unknown> {
    const { method, params, signal } = request;
    for (let losses = 0; ; ) {
      if (this.#isClosed || signal?.aborted)
        throw new SaidsoError('cancelled', 'The call was cancelled, or its client closed.', 'Call again if you still want it.');
      const timeoutMs = typeof params.timeoutMs === 'number' ? params.timeoutMs : undefined;
      if (!this.#connection?.channel.isOpen) {
        // A call that lost its connection waits for a restart of the daemon, within the call's own timeout.
        const outageMs = losses > 0 && this.#mayStart ? Math.min(timeoutMs ?? DEFAULTS.deliveryMs, DEFAULTS.deliveryMs) : 0;
        const waitMs = Math.max(request.waitMs ?? outageMs, this.#mayStart || losses > 0 ? HANDOVER_MS : 0);
        await this.#reconnect({ waitMs, needsTask: traitsOf(method).needsTask ?? false });
      }
      const connection = this.#connection as Connection;
      const sentAt = Date.now();
      try {
        // A report's timeout covers its check. The watchdog ignores that timeout, so it notices a stalled daemon in the usual
        // time.
        return await this.#exchange(connection, request, traitsOf(method).isReport ? undefined : timeoutMs);
      } catch (error) {
        if (!(error instanceof ChannelLost)) throw error;
      }
      const spentMs = Math.max(0, Date.now() - sentAt);
      if (timeoutMs !== undefined) params.timeoutMs = Math.max(0, timeoutMs - spentMs);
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
