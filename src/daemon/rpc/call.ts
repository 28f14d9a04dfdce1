import type { CancellationToken } from 'vscode-jsonrpc';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Method, Params, Result } from '../../../protocol/methods.ts';
import type { Form } from '../../store/texts.ts';
import type { Outflow } from '../../transport/server/outflow.ts';
import type { Context, Requester, Topic } from '../context.ts';
import { type Interruption, waitUntil } from '../ledger/waiters.ts';
import { requestErrors } from '../wording/requests.ts';
import type { Connection } from './connection.ts';
import { digestOf, earlierResult, partyOf } from './replay.ts';
import type { Services } from './services.ts';

/** Where a request came from. */
export interface Origin {
  ctx: Context;
  services: Services;
  connection: Connection;
  outflow: Outflow;
}

export type Handlers<M extends Method> = { [Name in M]: (call: Call, params: Params<Name>) => Promise<Result<Name>> };

/** Throwing an error rolls back the body's writes. Returning an error commits them, which is how a refusal is recorded. */
type Body<T> = (actor: Requester) => T | SaidsoError;

/**
 * One request, handled in steps. Each step identifies the caller again, decides and writes with no `await` in between, and
 * resolves after its commit.
 */
export class Call {
  readonly ctx: Context;
  readonly services: Services;
  readonly connection: Connection;
  readonly method: Method;
  /** The caller, as identified by the latest step. */
  actor: Requester;
  wasReplayed = false;
  hasKeptRefusal = false;
  readonly #outflow: Outflow;
  readonly #token: CancellationToken;
  readonly #params: { requestId?: string | undefined; short?: boolean | undefined };
  /** Whether `actor` was only just identified, so that the first step can reuse it. True until the handler's first `await`. */
  #isActorFresh = false;
  #lastValue: unknown;
  #lastJson = '';

  constructor({ ctx, services, connection, outflow }: Origin, token: CancellationToken, method: Method, params: object) {
    this.ctx = ctx;
    this.services = services;
    this.connection = connection;
    this.method = method;
    this.actor = connection.identify();
    this.#outflow = outflow;
    this.#token = token;
    this.#params = params;
  }

  /** How much of each long text the caller wants. */
  get form(): Form {
    return this.#params.short ? 'short' : 'whole';
  }

  /** Call this right after the constructor: the handler's first step relies on the identity that was found there. */
  run<T>(handler: (call: Call, params: object) => Promise<T>): Promise<T> {
    const lookup = this.connection.lookUpPane(this.actor.caller);
    if (lookup) {
      return lookup.then(() => {
        this.actor = this.connection.identify();
        return handler(this, this.#params);
      });
    }
    this.#isActorFresh = true;
    try {
      return handler(this, this.#params);
    } finally {
      this.#isActorFresh = false;
    }
  }

  async step<T>(body: Body<T>): Promise<T> {
    const outflow = this.#outflow;
    const { db } = this.ctx.store;
    while (outflow.isFull) await outflow.room();
    if (this.connection.isClosed) throw requestErrors.cancelled();
    if (!this.#isActorFresh) this.actor = this.connection.identify();
    this.#isActorFresh = false;
    const value = db.change(() => body(this.actor));
    const { committed } = db;
    const bytes = this.encode(value).length;
    outflow.reserve(bytes);
    try {
      if (committed) await committed;
    } finally {
      outflow.release(bytes);
    }
    if (!(value instanceof SaidsoError)) return value;
    this.hasKeptRefusal = true;
    throw value;
  }

  /**
   * An idempotent step: a repeat with the same request id gets the stored result, and does not run `body`. Refusals are not
   * stored, so a repeat decides them again.
   */
  change<T>(body: Body<T>): Promise<T> {
    const { requestId } = this.#params;
    if (requestId === undefined) return this.step(body);
    const { pins, journal, receipts } = this.ctx.store;
    return this.step((actor) => {
      const digest = digestOf(this.method, this.#params);
      const earlier = earlierResult<T>(this.ctx, actor, requestId, digest);
      this.wasReplayed = earlier !== undefined;
      if (earlier !== undefined) return earlier;
      const pinsVersion = pins.version;
      journal.latestRunId = actor.caller.worker?.runId ?? actor.caller.runs[0] ?? null;
      const value = body(actor);
      // The change itself may have made the caller a coordinator.
      const party = partyOf(pins.version === pinsVersion ? actor : this.connection.identify());
      if (party && !(value instanceof SaidsoError))
        receipts.add({ requestId, party, digest, runId: journal.latestRunId }, value, this.encode(value));
      return value;
    });
  }

  /**
   * For a change with slow preparation. Runs `check` in a step and then `prepareAndChange`, but neither for a replayed request.
   */
  async preparedChange<C, T>(check: (actor: Requester) => C, prepareAndChange: (checked: C) => Promise<T>): Promise<T> {
    const { requestId } = this.#params;
    let checked!: C;
    const earlier = await this.step((actor) => {
      const result =
        requestId === undefined ? undefined : earlierResult<T>(this.ctx, actor, requestId, digestOf(this.method, this.#params));
      if (result === undefined) checked = check(actor);
      return result;
    });
    return earlier ?? prepareAndChange(checked);
  }

  /**
   * Runs `poll` in a step each time a topic is woken, until it returns a value, which it must do when `isLast`. Each step
   * identifies the caller again, so a takeover, a rebind or being orphaned can end a wait.
   */
  until<T>(
    topics: Topic[],
    timeoutMs: number | undefined,
    poll: (actor: Requester, isLast: boolean) => T | SaidsoError | undefined,
  ): Promise<T> {
    const token = this.#token;
    const interruption: Interruption = {
      check() {
        if (token.isCancellationRequested) throw requestErrors.cancelled();
      },
      listen(listener) {
        const subscription = token.onCancellationRequested(listener);
        return () => subscription.dispose();
      },
    };
    const wait = { topics, timeoutMs, interruption, transact: <Value>(body: () => Value) => this.step(body) };
    return waitUntil(this.ctx, wait, (isLast) => poll(this.actor, isLast) as T | undefined);
  }

  /** Caches the last value's JSON, because the receipt, the output limit and the reply all need it. */
  encode(value: unknown): string {
    if (value !== this.#lastValue) {
      this.#lastValue = value;
      this.#lastJson = JSON.stringify(value) ?? '';
    }
    return this.#lastJson;
  }
}
