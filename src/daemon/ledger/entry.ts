import type { Change, ChangeOf } from '../../../protocol/changes.ts';
import type { EventDetail, EventType } from '../../../protocol/events.ts';
import { isFinal } from '../../../protocol/states.ts';
import { type Input, nextState } from '../../rules/states.ts';
import type { DispatchPatch } from '../../store/dispatches.ts';
import type { Store } from '../../store/store.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Actor, Context } from '../context.ts';
import { openSubmissionOf } from '../views/submissions.ts';
import { publish } from './publish.ts';
import { closeSubmission } from './verdicts.ts';

export type Appliers<T extends Change['type']> = { [Type in T]: (entry: Entry, change: ChangeOf<Type>) => void };

/** The context in which one change to one worker is written. */
export class Entry {
  readonly ctx: Context;
  readonly store: Store;
  /** The worker's row before the change. */
  readonly worker: WorkerRow;
  readonly actor: Actor;

  constructor(ctx: Context, actor: Actor, worker: WorkerRow) {
    this.ctx = ctx;
    this.store = ctx.store;
    this.worker = worker;
    this.actor = actor;
  }

  /** Applies an input to the dispatch's state machine. Returns whether the state table allowed it. */
  move(id: string, input: Input, patch: DispatchPatch = {}): boolean {
    const { dispatches, questions } = this.store;
    const state = nextState(dispatches.get(id).state, input);
    if (!state) return false;
    const now = Date.now();
    dispatches.update(id, { ...patch, state, changedAt: now, endedAt: isFinal(state) ? now : null });
    if (isFinal(state)) {
      questions.closeAll(id);
      this.endSubmission(id);
      publish(this.ctx, 'settled', this.worker, id);
    } else publish(this.ctx, 'moved', id);
    return true;
  }

  /** Closes any submission of an ended dispatch that is still waiting for its verdict. */
  endSubmission(dispatchId: string): void {
    const dispatch = this.store.dispatches.get(dispatchId);
    const submission = openSubmissionOf(this.ctx, dispatch);
    if (submission)
      closeSubmission(this.ctx, submission, {
        verdict: 'ended',
        exit: null,
        tail: '',
        reason: `The dispatch became ${dispatch.state} before this had its verdict.`,
      });
  }

  /** Records that the worker's current process has had this dispatch. Only the worker's own host knows that process. */
  assign(dispatchId: string): void {
    const { incarnation, pid } = this.store.workers.get(this.worker.id);
    if (incarnation !== null && pid !== null) this.store.assignments.add(incarnation, pid, dispatchId);
  }

  /**
   * Stores the time at which the worker's process was seen alive. If it and the daemon both die before its tree has ended, the
   * next daemon needs that time to tell which processes were in its kernel session.
   */
  noteAlive(): void {
    const { processes } = this.ctx;
    const { id, pid, incarnation } = this.worker;
    const aliveAt = processes.kernel.clock();
    if (pid !== null && incarnation !== null && processes.isAlive(pid, incarnation)) this.store.workers.update(id, { aliveAt });
  }

  /** Writes to the audit trail, without raising an event. */
  note(action: string, dispatchId: string | null, detail: object = {}): void {
    this.#write(action, dispatchId, detail, false);
  }

  /** Raises an event for the coordinator. */
  raise<T extends EventType>(type: T, dispatchId: string | null, detail: EventDetail<T>): void {
    this.#write(type, dispatchId, detail, true);
    publish(this.ctx, 'news', this.worker.runId);
  }

  #write(action: string, dispatchId: string | null, detail: object, isEvent: boolean): void {
    const { runId, name } = this.worker;
    this.store.journal.add({ runId, action, dispatchId, worker: name, actor: this.actor.signature, detail }, isEvent);
  }
}
