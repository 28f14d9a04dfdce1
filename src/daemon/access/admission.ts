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
    // Hides the dispatches of a pruned run, whose rows take a while to be deleted. Such a run has no active dispatch.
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

/** Runs `accept` if a worker's call passes admission. A refusal is returned, not thrown, so that its audit entry is committed. */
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

/** Repeats admission during a wait, because the dispatch may have ended or been rebound to another process meanwhile. */
export function requireStillAdmitted(ctx: Context, actor: Requester, dispatch: string): DispatchRow {
  const admission = admit(actor.caller, { dispatch }, new StoreDirectory(ctx.store));
  if (admission.verdict === 'refused') throw refusalError(ctx, actor, admission, { dispatch });
  return admission.target;
}

/** Runs `body` if the caller is a verified worker. The worker may have a dispatch in any state, or none. */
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
