import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Handlers } from '../call.ts';
import { ownedRun, readableRun, requireOwner } from '../scope.ts';
import { questionView } from '../views.ts';

const REMINDERS = 100;

export const eventHandlers: Handlers<'wait' | 'wait_ack' | 'log'> = {
  async wait(call, params) {
    const { store, daemon } = call;
    const runId = await call.step(() => ownedRun(call, params.run).id);
    return call.until([runId], params.timeoutMs ?? DEFAULTS.waitTimeoutMs, (isLast) => {
      // Checked at every look: a takeover ends the former owner's wait, and an orphan hears nothing.
      const { cursor } = requireOwner(call, runId);
      const after = params.after ?? cursor;
      const events = store.journal.events(runId, after);
      if (events.length === 0 && !isLast) return undefined;
      const openQuestions = store.questions.openIn(runId, REMINDERS).map((question) => questionView(daemon, question));
      const ids = new Set(events.flatMap(({ dispatch }) => dispatch ?? []));
      const dispatches = [...ids].map((id) => ({ id, state: store.dispatches.get(id).state }));
      return { run: runId, events, cursor: events.at(-1)?.seq ?? after, openQuestions, dispatches };
    });
  },

  wait_ack(call, params) {
    const { runs, journal } = call.store;
    return call.step(() => {
      const { id } = ownedRun(call, params.run);
      if (params.cursor > journal.lastEventSeq(id)) {
        throw new SaidsoError(
          'invalid_params',
          `This run has no event as late as ${params.cursor}.`,
          'Pass the cursor that wait returned.',
        );
      }
      runs.advanceCursor(id, params.cursor);
      return { cursor: runs.get(id).cursor };
    });
  },

  async log(call, { run: typedRun, all, after = 0, timeoutMs = 0 }) {
    const runId = await call.step(() => {
      const run = all ? undefined : readableRun(call, typedRun);
      if (!all && !run) throw new SaidsoError('not_found', 'You are in no run.', 'saidso log --all');
      return run?.id;
    });
    return call.until(['any'], timeoutMs, (isLast) => {
      const entries = call.store.journal.entries(runId, after);
      return entries.length > 0 || isLast ? { entries, cursor: entries.at(-1)?.seq ?? after } : undefined;
    });
  },
};
