import { SaidsoError } from '../../../protocol/errors.ts';
import { admit, type Directory, verify } from '../../rules/admission.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { Store } from '../../store/store.ts';
import type { Context, Requester } from '../context.ts';
import { type Beat, noteCall } from '../dispatches/calls.ts';
import { refusalError, refuse, type WorkerCall } from './refusals.ts';

export class StoreDirectory implements Directory<DispatchRow> {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  dispatchById(idOrPrefix: string): DispatchRow | undefined {
    const { dispatches, runs } = this.#store;
    const whole = dispatches.find(idOrPrefix);
    const [match, other] = whole ? [whole] : dispatches.startingWith(idOrPrefix);
    // A pruned run's rows take a while to be deleted, so its dispatches are hidden here. An active one is never in such a run.
    return !match || other || (match.endedAt !== null && !runs.find(match.runId)) ? undefined : match;
  }

  newestDispatch(workerId: string): DispatchRow | undefined {
    return this.#store.dispatches.newestOf(workerId);
  }

  hasHadAnother(incarnation: string, { id, workerId }: DispatchRow): boolean {
    const { assignments, workers } = this.#store;
    return assignments.hasHadAnother(incarnation, id) && (workers.pinnedTo(incarnation)?.id ?? workerId) === workerId;
  }

  workerNamed(name: string, runId: string): ReturnType<Directory<DispatchRow>['workerNamed']> {
    return this.#store.workers.named(name, runId);
  }

  isWorkerInAnyRun(name: string): boolean {
    return this.#store.workers.isNameKnown(name);
  }
}

/** Puts a lifecycle message through admission, and runs `accept` if it passes. A refusal is returned, so that its trace is kept. */
export function admitted<T extends object>(
  ctx: Context,
  actor: Requester,
  request: WorkerCall & { beat?: Beat },
  accept: (dispatch: DispatchRow, isDuplicate: boolean) => T | SaidsoError,
  explainInactive?: (dispatch: DispatchRow) => SaidsoError | undefined,
): (T & { warning?: string }) | SaidsoError {
  const { stated, beat } = request;
  const admission = admit(actor.caller, stated, new StoreDirectory(ctx.store));
  if (admission.verdict === 'refused') {
    const { ground, target } = admission;
    return (ground === 'inactive' && target && explainInactive?.(target)) || refuse(ctx, actor, request, admission);
  }
  const result = accept(noteCall(ctx, actor, admission.target, beat), admission.verdict === 'duplicate');
  if (result instanceof SaidsoError || !admission.unknownFrom) return result;
  return {
    ...result,
    warning: `No worker is named ${stated.from}. This was taken from ${actor.caller.worker?.name}, which is who you are.`,
  };
}

/** For a wait that was admitted once: the dispatch may have ended, or been handed to another process, meanwhile. */
export function requireStillAdmitted(ctx: Context, actor: Requester, dispatch: string): DispatchRow {
  const admission = admit(actor.caller, { dispatch }, new StoreDirectory(ctx.store));
  if (admission.verdict === 'refused') throw refusalError(ctx, actor, admission, { dispatch });
  return admission.target;
}

/** Runs `body` for a worker, whatever the state of its dispatch, and whether or not it has one. */
export function asWorker<T>(
  ctx: Context,
  actor: Requester,
  request: WorkerCall,
  body: (workerId: string, dispatch: DispatchRow | undefined) => T,
): T | SaidsoError {
  const verified = verify(actor.caller, request.stated, new StoreDirectory(ctx.store));
  return verified.verdict === 'refused'
    ? refuse(ctx, actor, request, verified)
    : body(actor.caller.worker?.id as string, verified.target);
}
