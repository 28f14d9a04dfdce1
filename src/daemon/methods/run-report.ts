import type { runReportMethods } from '../../../protocol/methods/run-report.ts';
import { findRun, requireReadableRun } from '../access/lookup.ts';
import { describeMissing } from '../landing/missing.ts';
import type { Handlers } from '../rpc/call.ts';
import { runReportOf } from '../views/run-report.ts';

export const runReportHandlers: Handlers<keyof typeof runReportMethods> = {
  async run_report(call, { run }) {
    const { ctx } = call;
    const runId = await call.step((actor) => requireReadableRun(ctx, actor, run, 'report').id);
    const missing = await describeMissing(ctx, runId).catch(() => undefined);
    return call.step((actor) => runReportOf(ctx, findRun(ctx, actor, runId), missing));
  },
};
