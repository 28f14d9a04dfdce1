// Reminds an agent that ends its turn with its dispatch unsettled. Each reminder is given once.

import type { Params } from '../../../protocol/methods.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { Context } from '../context.ts';
import { describeFailure, latestFailure } from '../dispatches/failed-checks.ts';
import { homeFlag } from '../views/brief.ts';
import { openSubmissionOf } from '../views/submissions.ts';

function hasSchemaRefusal({ store }: Context, { id, dataSchema }: DispatchRow): boolean {
  return dataSchema !== null && store.refusals.of(id).some(({ code }) => code === 'invalid_params');
}

/** The reminder for an agent whose report has not counted, and that may think it is done. The key identifies the report. */
function onUnsettledReport(ctx: Context, dispatch: DispatchRow): [key: string, text: string] | undefined {
  const [open, failure] = [openSubmissionOf(ctx, dispatch), latestFailure(ctx, dispatch)];
  const unsettled = `You are ending your turn, and dispatch ${dispatch.id} is not settled.`;
  if (open)
    return [`open ${open.id}`, `${unsettled} Your report has no verdict yet. To wait for that, send the same report again.`];
  if (failure)
    return [
      `failed ${failure.id}`,
      `${unsettled} Its check failed, so your report did not count. ${describeFailure(ctx, failure).next}`,
    ];
  if (!hasSchemaRefusal(ctx, dispatch)) return undefined;
  return [
    `misfit ${dispatch.id}`,
    `${unsettled} Your report did not count. Report again, with data that fits the schema in your brief.`,
  ];
}

export function markReminderIfNew({ store }: Context, { id, workerId }: DispatchRow): boolean {
  return store.agents.markNoticeIfNew(workerId, `reminder ${id}`);
}

export function giveReminder(ctx: Context, dispatch: DispatchRow, { continued, cause }: Params<'agent_hook'>): string[] {
  const { id, workerId } = dispatch;
  const [key, text] = onUnsettledReport(ctx, dispatch) ?? [];
  if (key && text) return ctx.store.agents.markNoticeIfNew(workerId, key) ? [text] : [];
  // An agent that may just be waiting for a background command gets a separate notice, so the reminder is saved for its last
  // turn.
  const mayWait = cause === 'background';
  if (continued || !(mayWait ? ctx.store.agents.markNoticeIfNew(workerId, `background ${id}`) : markReminderIfNew(ctx, dispatch)))
    return [];
  const flags = `--dispatch ${id}${homeFlag(ctx.home)}`;
  const lines = [
    `You are ending your turn, and have not reported on dispatch ${id}.`,
    `If the task is finished or cannot be done, call the worker_done tool with that dispatch, or run: saidso done "SUMMARY" --outcome succeeded|failed ${flags}`,
    `If you need the coordinator, use ask. To read the task again: saidso brief ${flags}`,
    ...(mayWait ? ['If you are only waiting for a background command, say so and end your turn.'] : []),
  ];
  return [lines.join('\n')];
}
