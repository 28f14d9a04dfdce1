import { SaidsoError } from '../../protocol/errors.ts';
import type { Report } from '../../protocol/objects.ts';
import { admit, type Directory } from '../rules/admission.ts';
import { nextState } from '../rules/states.ts';
import type { DispatchRow } from '../store/dispatches.ts';
import type { Store } from '../store/store.ts';
import type { Call } from './call.ts';
import { noteActivity } from './hooks/activity.ts';
import { record } from './ledger/record.ts';
import { type HintedClaim, refuse } from './refusing.ts';

export class StoreDirectory implements Directory<DispatchRow> {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  dispatchById(typed: string): DispatchRow | undefined {
    const { dispatches } = this.#store;
    const whole = dispatches.find(typed);
    if (whole) return whole;
    const [match, other] = dispatches.startingWith(typed);
    return other ? undefined : match;
  }

  newestDispatch(workerId: string): DispatchRow | undefined {
    return this.#store.dispatches.newestOf(workerId);
  }

  hasHadAnother({ id, workerId }: DispatchRow): boolean {
    const { incarnation } = this.#store.workers.get(workerId);
    return incarnation !== null && this.#store.assignments.hasHadAnother(incarnation, id);
  }

  workerNamed(name: string, runId: string): ReturnType<Directory<DispatchRow>['workerNamed']> {
    return this.#store.workers.named(name, runId);
  }

  isWorkerInAnyRun(name: string): boolean {
    return this.#store.workers.isNameKnown(name);
  }
}

/** The worker has been heard from. Returns its dispatch as it is now. */
export function noteCall(call: Call, dispatch: DispatchRow): DispatchRow {
  const { daemon, store, actor } = call;
  noteActivity(call, dispatch.workerId, 'working');
  daemon.signs.noteCall(dispatch);
  if (!nextState(dispatch.state, 'called')) return dispatch;
  record(daemon, dispatch.workerId, { type: 'called', dispatch: dispatch.id }, actor);
  return store.dispatches.get(dispatch.id);
}

/** Puts a lifecycle message through admission, and runs `accept` if it passes. */
export function admitted<T extends object>(
  call: Call,
  claim: HintedClaim,
  accept: (dispatch: DispatchRow, isDuplicate: boolean) => T | SaidsoError,
  report: Report | null = null,
): (T & { warning?: string }) | SaidsoError {
  const admission = admit(call.caller, claim, new StoreDirectory(call.store));
  if (admission.verdict === 'refused') return refuse(call, admission, claim, report);
  const result = accept(noteCall(call, admission.target), admission.verdict === 'duplicate');
  if (!admission.unknownFrom || result instanceof SaidsoError) return result;
  return {
    ...result,
    warning: `No worker is named ${claim.from}. This was taken from ${call.caller.worker?.name}, which is who you are.`,
  };
}
