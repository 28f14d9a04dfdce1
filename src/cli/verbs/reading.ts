import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Params } from '../../../protocol/methods.ts';
import { pause } from '../../client/reach.ts';
import { harmless, type Invocation } from '../invocation.ts';
import { renderDispatch } from '../render/dispatch.ts';
import { renderLog, renderWait } from '../render/events.ts';
import { statusLines } from '../render/status.ts';
import { isOutputClosed, OutputLost } from '../streams.ts';
import { type Option, RUN_OPTION, TIMED_OUT, type Verb } from '../verb.ts';
import { type Page, watch } from '../watch.ts';

const ALL: Option = { help: 'Every run in this home' };
const REDRAW_MS = 100;

async function* statusPages(typed: Invocation, params: Params<'status'>): AsyncGenerator<Page> {
  for (let changedSince: string | undefined; ; await pause(REDRAW_MS)) {
    const status = harmless(await typed.call('status', { ...params, changedSince }));
    changedSince = status.revision;
    const warning = status.warning ? [`warning: ${status.warning}`] : [];
    yield (width) => [...warning, ...statusLines(status, { width, isDefaultRun: !typed.has('run') })];
  }
}

async function status(typed: Invocation): Promise<undefined> {
  const params = { run: typed.value('run'), all: typed.has('all'), finished: typed.integer('finished') };
  typed.refuseJsonWith('watch');
  if (typed.has('watch')) return watch(statusPages(typed, params));
  const layout = { width: process.stdout.columns || 80, isDefaultRun: !typed.has('run') };
  return typed.print(await typed.call('status', params), (result) => statusLines(result, layout).join('\n'));
}

async function wait(typed: Invocation): Promise<number> {
  const after = typed.integer('after');
  const result = await typed.call('wait', { run: typed.value('run'), after, timeoutMs: typed.durationMs('timeout') });
  try {
    if (result.events.length > 0 && isOutputClosed()) throw new OutputLost('standard output is closed');
    typed.print(result, (shown) => renderWait(shown, typed.has('run') ? ` --run ${result.run}` : ''));
  } catch (error) {
    throw error instanceof OutputLost
      ? new OutputLost(`${error.message || 'its reader has gone'}. The events are still unread.`)
      : error;
  }
  if (result.events.length === 0) return TIMED_OUT;
  // The events are out. If this fails they are only shown again.
  if (after === undefined) await typed.call('wait_ack', { run: result.run, cursor: result.cursor }).catch(() => {});
  return 0;
}

async function log(typed: Invocation): Promise<undefined> {
  const scope = { run: typed.value('run'), all: typed.has('all') };
  const timeoutMs = typed.has('follow') ? DEFAULTS.waitTimeoutMs : 0;
  const entries = [];
  typed.refuseJsonWith('follow');
  for (let after = typed.integer('after') ?? 0; ; ) {
    const page = await typed.call('log', { ...scope, after, timeoutMs });
    after = page.cursor;
    if (typed.has('json')) entries.push(...page.entries);
    else typed.print(page, renderLog);
    if (page.entries.length === 0 && !typed.has('follow')) return typed.print({ entries, cursor: after }, () => '');
  }
}

export const readingVerbs: Verb[] = [
  {
    name: 'status',
    summary: 'Show the workers, with whatever needs you on top',
    operands: [],
    options: {
      all: ALL,
      watch: { help: 'Stay open, and redraw on every change' },
      finished: { value: 'N', help: 'How many finished dispatches to list (default: 100)' },
      ...RUN_OPTION,
    },
    example: 'saidso status --watch',
    run: status,
  },
  {
    name: 'show',
    summary: 'Show one dispatch whole: task, report, questions, refusals',
    operands: ['DISPATCH'],
    options: RUN_OPTION,
    example: 'saidso show api',
    run: async (typed) =>
      typed.print(await typed.call('dispatch_show', { dispatch: typed.operand(0), run: typed.value('run') }), renderDispatch),
  },
  {
    name: 'wait',
    summary: 'Block until something happens in your run',
    operands: [],
    options: {
      timeout: { value: 'D', help: 'Exit with status 4 after this long (default: 100s)' },
      after: { value: 'SEQ', help: 'Read from this place, and leave the cursor where it is' },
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
      all: ALL,
      after: { value: 'SEQ', help: 'Start past this entry' },
      ...RUN_OPTION,
    },
    example: 'saidso log --follow',
    run: log,
  },
];
