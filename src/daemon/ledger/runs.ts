// What is written of runs and of the home, apart from any worker.

import type { EventType } from '../../../protocol/events.ts';
import { type Ancestor, programName } from '../../rules/process.ts';
import type { NewEntry } from '../../store/journal.ts';
import { type Actor, type Context, DAEMON } from '../context.ts';
import { publish } from './subscribers.ts';

/** For the audit trail only. `runId` is null for what concerns the whole home. */
export function audit({ store }: Context, actor: Actor, runId: string | null, action: string, detail: object): void {
  store.journal.add({ runId, action, actor: actor.signature, detail }, false);
}

export function raiseInRun(
  ctx: Context,
  runId: string,
  type: EventType,
  detail: object,
  about: Pick<NewEntry, 'worker' | 'dispatchId'> = {},
): void {
  ctx.store.journal.add({ runId, action: type, actor: DAEMON.signature, detail, ...about }, true);
  publish(ctx, 'news', runId);
}

/** Gives a run a new owner, and ends the former owner's waits at once. */
export function handOver(ctx: Context, runId: string, owner: Ancestor, parentWorkerId: string | null): void {
  ctx.store.operators.remove(owner.incarnation, runId);
  ctx.store.runs.setOwner(runId, {
    owner: owner.incarnation,
    ownerPid: owner.pid,
    ownerProgram: programName(owner),
    parentWorkerId,
  });
  publish(ctx, 'news', runId);
}
