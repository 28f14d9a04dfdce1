import { hash } from 'node:crypto';
import type { CancellationToken } from 'vscode-jsonrpc';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Method, Params, Result } from '../../protocol/methods.ts';
import type { Actor } from '../../protocol/objects.ts';
import { type Caller, isParty } from '../rules/caller.ts';
import type { Store } from '../store/store.ts';
import type { Outflow } from '../transport/outflow.ts';
import type { Daemon } from './daemon.ts';
import type { Session } from './session.ts';
import type { Topic } from './waiters.ts';

export interface Origin {
  daemon: Daemon;
  session: Session;
  outflow: Outflow;
  token: CancellationToken;
}

export type Handlers<M extends Method> = { [Name in M]: (call: Call, params: Params<Name>) => Promise<Result<Name>> };

/** A body throws an error to undo what it wrote, and returns one to keep it: a refusal with its audit trail. */
type Body<T> = () => T | SaidsoError;

function cancelled(): SaidsoError {
  return new SaidsoError('cancelled', 'The request was cancelled.', 'Send it again if you still want it.');
}

/** One request. Each step identifies the caller anew, decides and writes with no `await` in between, and ends after its commit. */
export class Call {
  readonly daemon: Daemon;
  readonly store: Store;
  readonly session: Session;
  readonly method: Method;
  caller!: Caller;
  actor!: Actor;
  wasReplayed = false;
  hasKeptRefusal = false;
  /** The run whose audit trail a refusal belongs in, when that is not the caller's own. */
  refusedRunId: string | undefined;
  readonly #origin: Origin;
  readonly #params: { requestId?: string | undefined; timeoutMs?: unknown };
  /** True until the handler's first `await`: the kernel has just been asked who is calling. */
  #isFresh = false;
  #lastValue: unknown;
  #lastJson = '';

  constructor(origin: Origin, method: Method, params: object) {
    this.daemon = origin.daemon;
    this.store = origin.daemon.store;
    this.session = origin.session;
    this.method = method;
    this.#origin = origin;
    this.#params = params;
  }

  async run(handler: (call: Call, params: object) => Promise<unknown>): Promise<string> {
    this.#identify();
    const lookup = this.session.lookUpPane(this.caller);
    if (lookup) await lookup.then(() => this.#identify());
    this.#isFresh = !lookup;
    const result = handler(this, this.#params);
    this.#isFresh = false;
    return this.encode(await result);
  }

  async step<T>(body: Body<T>): Promise<T> {
    const { outflow } = this.#origin;
    const { db } = this.store;
    while (outflow.isFull) await outflow.room();
    if (this.session.isClosed) throw cancelled();
    if (!this.#isFresh) this.#identify();
    this.#isFresh = false;
    const value = db.change(body);
    const { committed } = db;
    const bytes = this.encode(value).length;
    outflow.reserve(bytes);
    try {
      await committed;
    } finally {
      outflow.release(bytes);
    }
    if (!(value instanceof SaidsoError)) return value;
    this.hasKeptRefusal = true;
    throw value;
  }

  /** A step that happens once for each request id. */
  change<T>(body: Body<T>): Promise<T> {
    const { requestId } = this.#params;
    if (requestId === undefined) return this.step(body);
    return this.step(() => {
      const digest = this.#digest();
      const earlier = this.#earlierResult<T>(requestId, digest);
      if (earlier !== undefined) return earlier;
      const pinsVersion = this.store.pins.version;
      const value = body();
      // The change itself may have made a coordinator of the caller.
      if (this.store.pins.version !== pinsVersion) this.#identify();
      const party = this.#party();
      if (party && !(value instanceof SaidsoError))
        this.store.receipts.add(requestId, party, { digest, result: this.encode(value) });
      return value;
    });
  }

  /** For a change that needs slow preparation, which a replay must not repeat. */
  async preparedChange<T>(check: () => void, prepareAndChange: () => Promise<T>): Promise<T> {
    const { requestId } = this.#params;
    const earlier = await this.step(() => {
      const result = requestId === undefined ? undefined : this.#earlierResult<T>(requestId, this.#digest());
      if (result === undefined) check();
      return result;
    });
    return earlier ?? prepareAndChange();
  }

  /** Repeats a step each time a topic is woken, until it gives a value. It must give one when `isLast`. */
  async until<T>(
    topics: Topic[],
    timeoutMs: number | undefined,
    look: (isLast: boolean) => T | SaidsoError | undefined,
  ): Promise<T> {
    const { token } = this.#origin;
    let isLast = timeoutMs === 0;
    let wake = (): void => {};
    const expire = (): void => {
      isLast = true;
      wake();
    };
    const timer = timeoutMs ? setTimeout(expire, timeoutMs) : undefined;
    const stopListening = this.daemon.waiters.listen(topics, () => wake());
    const onCancel = token.onCancellationRequested(() => wake());
    try {
      for (;;) {
        // Armed before the look, so that a change during its commit is not missed.
        const woken = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const value = await this.step(() => look(isLast));
        if (value !== undefined) return value;
        if (!token.isCancellationRequested) await woken;
        if (token.isCancellationRequested) throw cancelled();
      }
    } finally {
      clearTimeout(timer);
      stopListening();
      onCancel.dispose();
    }
  }

  /** The receipt, the output limit and the reply all need the same JSON. */
  encode(value: unknown): string {
    if (value !== this.#lastValue) {
      this.#lastValue = value;
      this.#lastJson = JSON.stringify(value) ?? '';
    }
    return this.#lastJson;
  }

  #identify(): void {
    const { caller, actor } = this.session.identify();
    this.caller = caller;
    this.actor = actor;
  }

  #party(): string | undefined {
    return isParty(this.caller) ? this.caller.decidedBy?.incarnation : undefined;
  }

  /** A retry waits only for the time that is left, and may come from another process. Neither is part of the content. */
  #digest(): string {
    // An older daemon ignored `keep` in a question, and a question that it parked is sent again after the upgrade.
    const ignored = { timeoutMs: undefined, hint: undefined, ...(this.method !== 'inbox' && { keep: undefined }) };
    return hash('sha256', this.method + JSON.stringify({ ...this.#params, ...ignored }), 'base64');
  }

  #earlierResult<T>(requestId: string, digest: string): T | undefined {
    const party = this.#party();
    const receipt = party && this.store.receipts.find(requestId, party);
    if (!receipt) return undefined;
    if (receipt.digest !== digest) {
      throw new SaidsoError(
        'conflict',
        `The request id ${requestId} was used before, for other content.`,
        'Make a new request id for each change.',
      );
    }
    this.wasReplayed = true;
    return JSON.parse(receipt.result);
  }
}
