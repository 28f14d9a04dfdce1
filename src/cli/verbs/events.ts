import type { LogEntry } from '../../../protocol/events.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Invocation } from '../invocation.ts';
import { scopeFor } from '../render/commands.ts';
import { renderWait } from '../render/events.ts';
import { renderLog } from '../render/log.ts';
import { isOutputClosed, OutputLost } from '../streams.ts';
import { ALL_OPTION, RUN_OPTION, TIMED_OUT, type Verb } from '../verb.ts';

async function wait(args: Invocation): Promise<number> {
  const after = args.integer('after');
  const result = await args.call('wait', {
    run: args.value('run'),
    after,
    untilNeeded: args.has('until-needed') || undefined,
    timeoutMs: args.durationMs('timeout'),
    short: args.short,
  });
  try {
    if (result.events.length > 0 && isOutputClosed()) throw new OutputLost('standard output is closed');
    args.print(result, (shown) => renderWait(shown, args.has('run') ? scopeFor(result.run) : [], args.has('until-needed')));
  } catch (error) {
    throw error instanceof OutputLost
      ? new OutputLost(`${error.message || 'its reader has gone'}. The events are still unread.`)
      : error;
  }
  if (result.events.length === 0) return TIMED_OUT;
  // The events have been printed. If the acknowledgement fails, they are only shown again.
  if (after === undefined) await args.call('wait_ack', { run: result.run, cursor: result.cursor }).catch(() => {});
  return 0;
}

async function log(args: Invocation): Promise<undefined> {
  const scope = { run: args.value('run'), all: args.has('all'), short: args.short };
  const timeoutMs = args.has('follow') ? DEFAULTS.waitTimeoutMs : 0;
  const entries: LogEntry[] = [];
  args.refuseJsonWith('follow');
  for (let after = args.integer('after') ?? 0; ; ) {
    const page = await args.call('log', { ...scope, after, timeoutMs });
    after = page.cursor;
    if (args.has('json')) entries.push(...page.entries);
    else args.print(page, renderLog);
    if (page.entries.length === 0 && !args.has('follow')) return args.print({ entries, cursor: after }, () => '');
  }
}

export const eventVerbs: Verb[] = [
  {
    name: 'wait',
    summary: 'Block until something happens in your run',
    operands: [],
    options: {
      timeout: { value: 'D', help: 'Exit with status 4 after this long (default: 100s)' },
      'until-needed': { help: 'Sleep through routine events, until one needs you or nothing is at work' },
      after: { value: 'SEQ', help: 'Show the events after this number, and mark none as read' },
      ...RUN_OPTION,
    },
    example: 'saidso wait --timeout 10m',
    run: wait,
  },
  {
    name: 'log',
    summary: 'Show the audit trail: who did what, and what was refused',
    operands: [],
    options: {
      follow: { help: 'Stay open, and print entries as they come' },
      ...ALL_OPTION,
      after: { value: 'SEQ', help: 'Start after the entry with this number' },
      ...RUN_OPTION,
    },
    example: 'saidso log --follow',
    run: log,
  },
];
