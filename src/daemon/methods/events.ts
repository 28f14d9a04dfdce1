import { DEFAULTS } from '../../../protocol/limits.ts';
import type { eventMethods } from '../../../protocol/methods/events.ts';
import { formThatFits } from '../../store/texts.ts';
import { ownedRun, readableRun, requireOwner } from '../access/lookup.ts';
import { advanceCursor, cursorOf } from '../access/operators.ts';
import type { Handlers } from '../rpc/call.ts';
import { needsAfter, openNeeds, watchForNeeds } from '../views/needs.ts';
import { remainingIn } from '../views/results.ts';
import { questionView } from '../views/rows.ts';
import { requestErrors } from '../wording/requests.ts';
import { runErrors } from '../wording/runs.ts';

const MAX_OPEN_QUESTIONS = 100;

export const eventHandlers: Handlers<keyof typeof eventMethods> = {
  async wait(call, params) {
    const { ctx } = call;
    const { journal, questions, dispatches, tasks } = ctx.store;
    const runId = await call.step((actor) => ownedRun(ctx, actor, params.run).id);
    const isNeeded = params.untilNeeded ? watchForNeeds(ctx, runId) : undefined;
    return call.until([runId], params.timeoutMs ?? DEFAULTS.waitTimeoutMs, (actor, isLast) => {
      // Checked at every wake-up, so that the wait ends after a takeover, or once the caller is orphaned.
      requireOwner(ctx, actor, runId);
      const after = params.after ?? cursorOf(ctx, actor, runId);
      const isNotNeeded = isNeeded !== undefined && !isNeeded(after);
      const events = isNotNeeded ? [] : journal.events(runId, after);
      if ((isNeeded ? isNotNeeded : events.length === 0) && !isLast) return undefined;
      const open = questions.openIn(runId, MAX_OPEN_QUESTIONS);
      const form = formThatFits(
        open.flatMap(({ text, options }) => [text, options]),
        call.form,
      );
      const names = new Set(tasks.count(runId) > 0 ? events.flatMap(({ worker }) => worker ?? []) : []);
      const concerned = [...names].flatMap((name) => tasks.named(name, runId) ?? []);
      const needs = params.untilNeeded ? openNeeds(ctx, runId) : needsAfter(ctx, runId, events, concerned);
      return {
        run: runId,
        events,
        cursor: events.at(-1)?.seq ?? after,
        openQuestions: open.map((question) => questionView(ctx, question, form)),
        remaining: remainingIn(ctx, runId),
        dispatches: [...new Set(events.flatMap(({ dispatch }) => dispatch ?? []))].map((id) => ({
          id,
          state: dispatches.get(id).state,
        })),
        ...(concerned.length > 0 && { tasks: concerned.map(({ name, state }) => ({ name, state })) }),
        ...(needs.length > 0 && { needs }),
      };
    });
  },

  wait_ack(call, { run, cursor }) {
    const { journal } = call.ctx.store;
    return call.step((actor) => {
      const { id } = ownedRun(call.ctx, actor, run);
      if (cursor > journal.lastEventSeq(id)) throw requestErrors.lateCursor(cursor);
      advanceCursor(call.ctx, actor, id, cursor);
      return { cursor: cursorOf(call.ctx, actor, id) };
    });
  },

  async log(call, { run: givenRun, all, after = 0, timeoutMs = 0 }) {
    const { ctx } = call;
    const runId = await call.step((actor) => {
      const run = all ? undefined : readableRun(ctx, actor, givenRun);
      if (!all && !run) throw runErrors.noneToLog();
      return run?.id;
    });
    return call.until(['any'], timeoutMs, (_actor, isLast) => {
      const entries = ctx.store.journal.entries(runId, after, call.form);
      return entries.length > 0 || isLast ? { entries, cursor: entries.at(-1)?.seq ?? after } : undefined;
    });
  },
};
