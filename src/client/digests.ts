import { saidso } from '../../protocol/commands.ts';
import { SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { traitsOf } from '../../protocol/method-traits.ts';
import type { Method, Result } from '../../protocol/methods.ts';
import type { Dispatch } from '../../protocol/objects.ts';

type Show = (id: string, short: boolean) => Promise<unknown>;

const MAX_CACHED_DIGESTS = 10_000;

function digestOf(task: string): string {
  // Loaded on first use: a worker's command never needs it.
  return process.getBuiltinModule('node:crypto').hash('sha256', task);
}

/** Verifies by its digest that a result is about the task that was dispatched. */
export class DigestCheck {
  readonly #byDispatch = new Map<string, string>();
  readonly #show: Show;

  /** `show` fetches a dispatch that this client has not seen, and must pass the result through `check`. */
  constructor(show: Show) {
    this.#show = show;
  }

  async check(method: Method, params: object, result: unknown): Promise<void> {
    if (method === 'wait') {
      for (const event of (result as Result<'wait'>).events) {
        if (event.type !== 'worker_done' && event.type !== 'report_amended') continue;
        // The short form is enough unless the task itself is long.
        for (const short of [true, false]) if (!this.#byDispatch.has(event.dispatch)) await this.#show(event.dispatch, short);
        this.#compare(event.dispatch, event.taskDigest, this.#byDispatch.get(event.dispatch));
      }
    } else if (method === 'status') {
      for (const dispatch of (result as Result<'status'>).dispatches) if (dispatch.report) this.#remember(dispatch);
    } else if (traitsOf(method).mcp === 'coordinators') {
      const { dispatch } = result as { dispatch?: Dispatch | null };
      if (dispatch) this.#remember(dispatch, (params as { task?: string }).task);
    }
  }

  #remember({ id, task, taskDigest, abridged }: Dispatch, sentTask?: string): void {
    const known = this.#byDispatch.get(id);
    const expected = known ?? digestOf(sentTask ?? task);
    const mayBeCut = abridged && task.length === LIMITS.shortTextCharacters + 1 && known === undefined && sentTask === undefined;
    if (mayBeCut && expected !== taskDigest) return;
    this.#compare(id, taskDigest, expected);
    if (this.#byDispatch.size >= MAX_CACHED_DIGESTS) this.#byDispatch.delete(this.#byDispatch.keys().next().value as string);
    this.#byDispatch.set(id, expected);
  }

  #compare(id: string, digest: string, expected: string | undefined): void {
    if (digest === expected) return;
    throw new SaidsoError(
      'dispatch_mismatch',
      `The result for dispatch ${id} is about another task than was dispatched.`,
      saidso('log'),
    );
  }
}
