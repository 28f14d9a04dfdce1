// What each key does to the selected line.

import { wakesForMail } from '../../../protocol/agents.ts';
import { quote } from '../../../protocol/commands.ts';
import type { Status } from '../../../protocol/methods/status.ts';
import type { Question } from '../../../protocol/objects.ts';
import { isFinal, isPaneId } from '../../../protocol/states.ts';
import { reportAsText } from '../../report/plain.ts';
import { oneLine } from '../../text/describe.ts';
import { escapeBlock, escapeTexts } from '../../text/escape.ts';
import type { Invocation } from '../invocation.ts';
import { renderChanged, renderClose, renderRestart, renderTold } from '../render/changes.ts';
import { renderDispatch } from '../render/dispatch.ts';
import { renderMerge } from '../render/landing.ts';
import { taskLine } from '../render/tasks.ts';
import type { Item } from './items.ts';

/** What an action may ask of the page. A cancelled dialog resolves to undefined, or to false. */
export interface PageUi {
  call: Invocation['call'];
  ask(label: string, options?: { text?: string | undefined; mayBeEmpty?: boolean }): Promise<string | undefined>;
  confirm(question: string): Promise<boolean>;
  show(title: string, text: string): void;
  /** Shows the item's live output. */
  follow(item: Item): void;
  hide(item: Item): void;
  /** Gives the terminal to a command, until that ends. Rejects if it fails. */
  handOver(command: string[]): Promise<void>;
  /** Shows a call's result, with its warning. */
  showResult<T extends object>(result: T, render: (result: T) => string): void;
}

export interface Action {
  key: string;
  label: string;
  /** The action changes the run, so only the run's coordinator and its operators may use it. */
  changes?: true;
  takesText?: true;
  /** The key is listed only for lines to which it applies. */
  isHiddenIfUnusable?: true;
  /** Why the action does not apply, as words that follow the item's name. False if it applies. */
  whyNot(item: Item, status: Status): string | false;
  run(item: Item, ui: PageUi, status: Status, pressed: string): Promise<unknown>;
}

export function openQuestion({ dispatch, need }: Item): Question | undefined {
  const open = dispatch && !isFinal(dispatch.state) ? dispatch.questions.filter((question) => question.open) : [];
  return open.find(({ id }) => id === need?.id) ?? open[0];
}

function isActive({ dispatch }: Item): boolean {
  return dispatch !== undefined && !isFinal(dispatch.state);
}

function lacksWorker({ worker, isFormer }: Item): string | false {
  return isFormer ? 'is now the name of a newer worker' : !worker && 'has no worker';
}

/** `status` lists only the newest of the finished dispatches, but a task always names its own. */
function dispatchIdOf({ task, dispatch }: Item): string | undefined {
  return dispatch?.id ?? task?.dispatch ?? undefined;
}

function lacksDispatch(item: Item): string | false {
  return !dispatchIdOf(item) && (item.task ? 'has not been launched' : 'has had no task yet');
}

function lacksWorktree(item: Item): string | false {
  return lacksDispatch(item) || (item.worker !== undefined && !item.worker.worktree && 'has no worktree');
}

function workerOf({ name, run }: Item): { name: string; run: string } {
  return { name, run };
}

async function attach(item: Item, ui: PageUi): Promise<void> {
  const result = await ui.call('attach', workerOf(item));
  const { focused, command, worker } = result;
  if (focused && !command) return ui.showResult(result, (shown) => `${shown.worker.name} is in front`);
  // A command that comes from another host is only shown, never run.
  if (command && worker.host === null) return ui.handOver(command);
  ui.follow(item);
  if (command)
    ui.showResult(result, (shown) => `To see its pane, run on ${shown.worker.host}: ${shown.command?.map(quote).join(' ')}`);
}

async function answer(item: Item, ui: PageUi, _status: Status, pressed: string): Promise<void> {
  const { id, dispatch, text: asked } = openQuestion(item) as Question;
  // The page's copy of an option is cut and escaped, so the exact text is fetched.
  const whole = /\d/.test(pressed) ? (await ui.call('dispatch_show', { dispatch })).dispatch.questions : undefined;
  const text = whole?.find((question) => question.id === id)?.options[Number(pressed) - 1];
  if (whole && text === undefined) return ui.showResult({}, () => `That question has no option ${pressed}.`);
  const given = await ui.ask(`Answer ${item.name}, ${oneLine(asked)}`, { text });
  if (given) ui.showResult(await ui.call('reply', { question: id, answer: given, run: item.run }), () => `answered ${item.name}`);
}

async function tell(item: Item, ui: PageUi): Promise<void> {
  const text = await ui.ask(`Tell ${item.name}`);
  const { agent, pane = null } = item.worker ?? {};
  const inject = (agent?.activity === 'idle' && isPaneId(pane) && !wakesForMail(agent.name, agent.cause)) || undefined;
  if (text) ui.showResult(await ui.call('tell', { ...workerOf(item), text, inject, short: true }), renderTold);
}

async function openGate({ name, run }: Item, ui: PageUi): Promise<void> {
  const text = await ui.ask(`Open the gate of ${name}, with a note or none`, { mayBeEmpty: true });
  if (text !== undefined)
    ui.showResult(await ui.call('task_approve', { name, run, text: text || undefined }), () => `opened the gate of ${name}`);
}

async function approve(item: Item, ui: PageUi): Promise<void> {
  const { name, run } = item;
  if (await ui.confirm(`Approve the held work of ${name}?`))
    ui.showResult(await ui.call('task_approve', { name: dispatchIdOf(item) as string, run }), () => `approved ${name}`);
}

async function retry({ name, run, task, dispatch }: Item, ui: PageUi): Promise<void> {
  const isSentBack = (task ?? dispatch)?.state === 'succeeded';
  const label = isSentBack ? `Send ${name} back, with a note` : `Retry ${name}, with a note or none`;
  const given = await ui.ask(label, { mayBeEmpty: !isSentBack });
  if (given === undefined) return;
  const note = given || undefined;
  const result = await ui.call('task_retry', { name: task ? name : (dispatch?.id as string), run, note });
  // The message names no state, because the state changes in a moment and would then contradict the list.
  ui.showResult(result, () => (isSentBack ? `sent ${name} back` : `retried ${name}`));
}

async function stop({ name, run, task, dispatch }: Item, ui: PageUi): Promise<void> {
  if (!(await ui.confirm(task ? `Cancel task ${name}? The tasks after it will not run.` : `Stop ${name}, and end its task?`)))
    return;
  if (task) ui.showResult(await ui.call('task_cancel', { name, run }), ({ tasks }) => tasks.map(taskLine).join('; '));
  else ui.showResult(await ui.call('stop', { dispatch: dispatch?.id as string, run, short: true }), renderChanged);
}

async function close(item: Item, ui: PageUi): Promise<void> {
  const force = isActive(item);
  if (await ui.confirm(force ? `${item.name} has not finished. Close it, and end its task?` : `Close ${item.name}?`))
    ui.showResult(await ui.call('close', { names: [item.name], run: item.run, force }), renderClose);
}

async function merge(item: Item, ui: PageUi): Promise<void> {
  const { name, run } = item;
  const { worktree } = item.worker ?? (await ui.call('dispatch_show', { dispatch: dispatchIdOf(item) as string, short: true }));
  // A task on another host has no checkout here, so its work goes to the checkout in which the page was opened.
  const cwd = (!(item.task?.host ?? item.worker?.host) && worktree?.checkout) || process.cwd();
  if (!(await ui.confirm(`Merge ${name} into the checkout at ${escapeBlock(cwd)}?`))) return;
  ui.showResult(await ui.call('merge', { name: dispatchIdOf(item) as string, run, cwd }), renderMerge);
}

async function join({ run }: Item, ui: PageUi, { joins }: Status): Promise<void> {
  const result = await ui.call('run_join', { run, pin: joins.find((each) => each.run === run)?.pin, transient: true });
  ui.showResult(result, (shown) => `joined ${shown.run.name}`);
}

export const ANSWER: Action = {
  key: 'a',
  label: 'answer',
  takesText: true,
  changes: true,
  whyNot: (item) => !openQuestion(item) && 'has no open question',
  run: answer,
};

export const ACTIONS: Action[] = [
  { key: 'Enter', label: 'attach', whyNot: lacksWorker, run: attach },
  ANSWER,
  {
    key: 'g',
    label: 'gate',
    takesText: true,
    changes: true,
    whyNot: ({ task }) => !task?.gate && 'has no gate to open',
    run: openGate,
  },
  {
    key: 'A',
    label: 'approve',
    changes: true,
    isHiddenIfUnusable: true,
    whyNot: ({ task, dispatch }) => !(task ?? dispatch)?.held && 'is not held',
    run: approve,
  },
  {
    key: 't',
    label: 'tell',
    takesText: true,
    changes: true,
    whyNot: ({ worker }) => worker?.presence !== 'present' && 'has no live worker',
    run: tell,
  },
  {
    key: 'v',
    label: 'view',
    whyNot: lacksDispatch,
    run: async (item, ui) =>
      ui.show(item.name, renderDispatch(escapeTexts(await ui.call('dispatch_show', { dispatch: dispatchIdOf(item) as string })))),
  },
  {
    key: 'd',
    label: 'diff',
    whyNot: lacksWorktree,
    async run(item, ui) {
      const result = await ui.call('diff', { name: dispatchIdOf(item) as string, run: item.run });
      ui.show(`diff of ${item.name}`, escapeBlock(result.patch) || 'No change.');
      ui.showResult({ warning: result.warning }, () => '');
    },
  },
  {
    key: 'm',
    label: 'merge',
    changes: true,
    whyNot(item) {
      const { state, landing } = item.dispatch ?? item.task ?? {};
      return (
        lacksWorktree(item) ||
        (state !== 'succeeded' && 'has not succeeded') ||
        (landing?.state === 'landed' && `has landed on ${landing.branch}`)
      );
    },
    run: merge,
  },
  {
    key: 'r',
    label: 'retry',
    takesText: true,
    changes: true,
    whyNot: (item) =>
      !(item.task
        ? ['failed', 'cancelled', 'succeeded'].includes(item.task.state)
        : item.dispatch && (!isActive(item) || item.dispatch.state === 'exited')) && 'has no attempt that has ended',
    run: retry,
  },
  {
    key: 'R',
    label: 'restart',
    changes: true,
    whyNot: (item) => lacksWorker(item) || (item.worker?.presence !== 'exited' && 'has not exited'),
    run: async (item, ui) => ui.showResult(await ui.call('restart', workerOf(item)), renderRestart),
  },
  {
    key: 's',
    label: 'stop',
    changes: true,
    whyNot: (item) =>
      (item.task ? ['succeeded', 'cancelled'].includes(item.task.state) : !isActive(item)) && 'has nothing to stop',
    run: stop,
  },
  {
    key: 'x',
    label: 'close',
    changes: true,
    whyNot: (item) => lacksWorker(item) || (['closed', 'released'].includes(item.worker?.presence ?? '') && 'is closed already'),
    run: close,
  },
  {
    key: 'p',
    label: 'report',
    whyNot: ({ run }) => !run && 'is in no run',
    run: async ({ run }, ui) => ui.show('report', reportAsText(await ui.call('run_report', { run }))),
  },
  {
    key: 'h',
    label: 'hide',
    isHiddenIfUnusable: true,
    whyNot: ({ need }) => need?.seq === undefined && 'has no escalation or failure on this line',
    run: async (item, ui) => ui.hide(item),
  },
  {
    key: 'J',
    label: 'join',
    isHiddenIfUnusable: true,
    whyNot: ({ run }, { joins, yours }) =>
      !joins.some((each) => each.run === run) &&
      (yours.includes(run) ? 'is in your run already' : 'is in a run that you cannot join'),
    run: join,
  },
];

/** Why an action cannot be used on this line, as a sentence. Undefined if it can be used. */
export function refusalOf(action: Action, item: Item | undefined, status: Status): string | undefined {
  if (!item) return 'Nothing is selected.';
  const whyNot = action.whyNot(item, status);
  if (whyNot) return `${item.name} ${whyNot}.`;
  if (!action.changes || status.yours.includes(item.run)) return undefined;
  return status.joins.some(({ run }) => run === item.run)
    ? 'You only read this run. Press J to join it.'
    : 'You can only read this run.';
}
