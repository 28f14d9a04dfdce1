// An operator is a process that has joined a run. It has the coordinator's rights, and its own event cursor.

import { SaidsoError } from '../../../protocol/errors.ts';
import { owns } from '../../rules/caller.ts';
import { coordinatorPin } from '../../rules/pinning.ts';
import { programName } from '../../rules/process.ts';
import type { OperatorRow } from '../../store/operators.ts';
import type { RunRow } from '../../store/runs.ts';
import type { Context, Requester } from '../context.ts';
import { publish } from '../ledger/publish.ts';
import { audit } from '../ledger/runs.ts';
import { runErrors } from '../wording/runs.ts';
import { adviceForWorker, mayJoin } from './advice.ts';
import { requireOwner } from './lookup.ts';
import { type PinOptions, refuseScripts } from './ownership.ts';
import { inRun } from './refusals.ts';

function operatorIn({ store }: Context, { caller }: Requester, runId: string): OperatorRow | undefined {
  return caller.operates.includes(runId) ? store.operators.find(caller.decidedBy?.incarnation as string, runId) : undefined;
}

/** How far this caller has read the run's events. */
export function cursorOf(ctx: Context, actor: Requester, runId: string): number {
  return (operatorIn(ctx, actor, runId) ?? ctx.store.runs.get(runId)).cursor;
}

export function advanceCursor(ctx: Context, actor: Requester, runId: string, cursor: number): void {
  const operator = operatorIn(ctx, actor, runId);
  if (operator) ctx.store.operators.advanceCursor(operator.incarnation, runId, cursor);
  else ctx.store.runs.advanceCursor(runId, cursor);
}

/**
 * Makes the caller an operator of the run. Its cursor starts at the coordinator's, so it gets the events that are still unread.
 */
export function joinRun(ctx: Context, actor: Requester, run: RunRow, options: PinOptions): void {
  const { store, processes } = ctx;
  const { caller } = actor;
  if (owns(caller, run.id)) return;
  refuseScripts(ctx, actor, 'join a run');
  if (run.remoteId !== null) requireOwner(ctx, actor, run.id);
  if (!mayJoin(ctx, actor, run)) throw inRun(run.id, runErrors.joinedByWorker(actor, adviceForWorker(ctx, actor)));
  const process = coordinatorPin(caller, options, `run join ${run.id}`);
  if (process instanceof SaidsoError) throw process;
  const { incarnation, pid } = process;
  if (incarnation === run.owner) return;
  for (const other of store.operators.of(run.id)) {
    if (!processes.isAlive(other.pid, other.incarnation)) store.operators.remove(other.incarnation, run.id);
  }
  store.operators.add({ incarnation, runId: run.id, pid, program: programName(process), cursor: run.cursor });
  audit(ctx, actor, run.id, 'run_joined', { operator: pid });
}

/** Removes the caller from the run's operators, and ends its waits on that run at once. */
export function leaveRun(ctx: Context, actor: Requester, run: RunRow | undefined): RunRow {
  const operator = run && operatorIn(ctx, actor, run.id);
  if (!run || !operator) throw runErrors.notJoined(actor, run);
  ctx.store.operators.remove(operator.incarnation, run.id);
  audit(ctx, actor, run.id, 'run_left', { operator: operator.pid });
  publish(ctx, 'news', run.id);
  return run;
}
