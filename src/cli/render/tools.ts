// The answers of `mcp --compact`: what the command line prints.

import type { Method, Result } from '../../../protocol/methods.ts';
import { reportAsMarkdown } from '../../report/markdown.ts';
import { escapeTexts, safeJson } from '../../text/escape.ts';
import { renderChanged, renderClose, renderRestart, renderRetried, renderStarted, renderTold } from './changes.ts';
import { scopeFor } from './commands.ts';
import { renderDispatch } from './dispatch.ts';
import { renderWait } from './events.ts';
import { renderMerge } from './landing.ts';
import { statusLines } from './status.ts';
import { lines } from './style.ts';
import { describeAdded, renderResults, renderRetries, renderTaskList, taskLine, taskTree } from './tasks.ts';
import { renderDone, renderHeartbeat, renderInbox, renderWhoami } from './worker.ts';

type Arguments = Record<string, unknown>;

const WIDTH = Number.POSITIVE_INFINITY;
/** The whole answer goes into the coordinator's context. */
const REPORT_CHARACTERS = 16_000;

const RENDERERS: { [M in Method]?: (result: Result<M>, args: Arguments) => string } = {
  brief: ({ text }) => text || 'No task yet.',
  // While the check runs, the answer is only `next`, which says how to go on waiting.
  worker_done: (result) => (result.checking ? '' : renderDone(result)),
  ask: ({ question }) => question.answer ?? '',
  escalation: () => 'The coordinator has been told.',
  heartbeat: renderHeartbeat,
  inbox: renderInbox,
  whoami: renderWhoami,
  start: renderStarted,
  plan: (result, { dryRun }) => lines(...taskTree(result.tasks, WIDTH), describeAdded(result, dryRun === true)),
  wait: (result, args) => renderWait(result, scopeFor(args.run), args.untilNeeded === true),
  status: (result, { run }) =>
    lines(...statusLines(result, { width: WIDTH, isDefaultRun: run === undefined, listsFinished: false })),
  results: (result, args) => renderResults(result, WIDTH, scopeFor(args.run)),
  run_report: (result) => reportAsMarkdown(result, { maxCharacters: REPORT_CHARACTERS }),
  reply: ({ question }) => `answered ${question.worker}`,
  tell: renderTold,
  dispatch_show: renderDispatch,
  output: ({ text }) => text,
  diff: ({ patch }) => patch,
  merge: renderMerge,
  task_list: (result) => renderTaskList(result, WIDTH),
  task_add: ({ task }) => taskLine(task),
  task_approve: ({ task }) => taskLine(task),
  task_retry: renderRetries,
  task_cancel: ({ tasks }) => lines(...tasks.map(taskLine)) || 'Every task has ended.',
  dispatch: renderChanged,
  retry: renderRetried,
  accept: renderChanged,
  stop: renderChanged,
  abandon: renderChanged,
  restart: renderRestart,
  close: renderClose,
  run_join: ({ run }) => `You have joined run ${run.name}.`,
  run_takeover: ({ run }) => `You coordinate run ${run.name}.`,
};

/** A tool that has no renderer can still be called, and answers in JSON. */
export function renderToolResult(method: Method, raw: object, args: Arguments): string {
  const render = RENDERERS[method] as ((result: object, args: Arguments) => string) | undefined;
  if (!render) return safeJson(raw);
  const result = escapeTexts(raw);
  const { warning, next, remaining } = result as { warning?: string; next?: string; remaining?: number };
  return lines(render(result, args).trimEnd(), warning && `warning: ${warning}`, remaining !== 0 && next) || '(nothing)';
}
