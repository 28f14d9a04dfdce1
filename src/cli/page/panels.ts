// The text of each part of the page. Every returned line fits its width.

import wrapAnsi from 'wrap-ansi';
import type { Status } from '../../../protocol/methods/status.ts';
import { isFinal } from '../../../protocol/states.ts';
import { age, oneLine } from '../../text/describe.ts';
import { describeNeed } from '../../text/needs.ts';
import { plural } from '../../text/plural.ts';
import { reviewText } from '../../text/reviews.ts';
import { describePlace } from '../render/dispatch.ts';
import { describeLanding, landingCell } from '../render/landing.ts';
import { describeVerdict, proofSummary } from '../render/proof.ts';
import { describeTotals, spendingIn, timeCell, tokensCell } from '../render/spending.ts';
import { describeCounts, isActive, stateCell, stateWord } from '../render/states.ts';
import { notesOn, workerStateCell } from '../render/status.ts';
import { type Colour, paint } from '../render/style.ts';
import { type Cell, clip, table } from '../render/table.ts';
import { ACTIONS, openQuestion, refusalOf } from './actions.ts';
import type { Details } from './inspector.ts';
import { type Item, KEYED_REMEDIES } from './items.ts';

/** A long line is wrapped in pieces, because the time to wrap it grows faster than its length. */
const WRAP_PIECE = /.{1,2000}/gsu;
const MAX_OPTIONS = 9;
const CHECK_LINES = 4;

function withoutTabs(text: string): string {
  return text.replaceAll('\t', '    ');
}

export function fitted(text: string, width: number, colour?: Colour): string {
  return paint(colour, clip(withoutTabs(text), width));
}

export function wrapped(text: string, width: number): string[] {
  return withoutTabs(text)
    .split('\n')
    .flatMap((line) =>
      line.length <= width / 2
        ? line
        : (line.match(WRAP_PIECE) ?? []).flatMap((run) => wrapAnsi(run, width, { hard: true, trim: false }).split('\n')),
    );
}

export function heading(status: Status, needs: Item[], members: Item[], width: number): string {
  const active = members.filter(({ dispatch, row }) => dispatch && !isFinal(dispatch.state) && !row?.isEarlier).length;
  const [plan, otherPlan] = status.plans ?? [];
  const parts = [
    status.runs.length === 1 ? status.runs[0]?.name : plural(status.runs.length, 'run'),
    needs.length > 0 && `${needs.length} ${needs.length === 1 ? 'needs' : 'need'} you`,
    plan && !otherPlan ? describeCounts(plan.counts, plan.held) : `${active} at work`,
    status.runs.length === 1 && status.totals[0] && describeTotals(status.totals[0], { isTerse: true }),
  ];
  return fitted(parts.filter(Boolean).join(' · '), width, 'bold');
}

function cellsOf({ name, run, task, row, worker, dispatch }: Item, { runs }: Status): Cell[] {
  const { landing, state } = task ?? dispatch ?? {};
  const isAtWork = dispatch !== undefined && isActive(dispatch);
  // The dispatch's usage is preferred: a task is fetched again only when its state changes, and its last tokens come later.
  const spending = dispatch ? spendingIn(dispatch) : task;
  const hasAttempt = !task || ['running', 'succeeded'].includes(task.state);
  const notes = [
    state !== 'failed' && landing?.reason,
    hasAttempt && row && (isAtWork || !task) && notesOn(row),
    isAtWork && dispatch.phase,
    hasAttempt && dispatch && proofSummary({ ...dispatch, landing: undefined, earlierSuccess: undefined }, undefined)[0],
    hasAttempt ? dispatch?.report?.summary || dispatch?.task : task.reason,
  ];
  return [
    `${row && row.depth > 0 ? `${'  '.repeat(row.depth - 1)}└ ` : ''}${name}`,
    runs.length > 1 ? (runs.find(({ id }) => id === run)?.name ?? '') : '',
    task ? stateCell(task) : workerStateCell({ dispatch, ...(worker && { worker }) }),
    landingCell(landing),
    task?.host ?? worker?.host ?? '',
    isAtWork ? age(dispatch.lastCallAt) : '',
    ...[timeCell, tokensCell].map((cell) => (spending ? cell(spending) : '')),
    oneLine(notes.filter(Boolean).join('; ')),
  ];
}

/** A line for each item, and one for the table's heading. */
export function list(items: Item[], selected: Item | undefined, status: Status, width: number): string[] {
  const members = items.filter(({ need }) => !need);
  const rows = members.map((item) => cellsOf(item, status));
  const [titles = '', ...body] = table(
    ['NAME', 'RUN', 'STATE', 'LANDING', 'HOST', 'SEEN', 'TIME', 'TOKENS', 'NOTES'],
    rows,
    width - 2,
    'NOTES',
  );
  const marked = (item: Item, line = ''): string => `${item === selected ? paint('inverse', '>') : ' '} ${line}`;
  return [
    ...items.flatMap((item) =>
      item.need ? marked(item, fitted(`! ${item.name} ${describeNeed(item.need)}`, width - 2, 'yellow')) : [],
    ),
    ...(members.length > 0 ? [`  ${titles}`] : []),
    ...members.map((item, at) => marked(item, body[at])),
  ];
}

/** Puts a bar before each line of untrusted text, so that none can pass for saidso's own. */
function quoted(lines: string[], width: number): string[] {
  return lines.map((line) => `${paint('dim', '│')} ${fitted(line, width - 2)}`);
}

function paragraph(title: string, text: string, maxLines: number, width: number, colour?: Colour): string[] {
  const lines = wrapped(text.slice(0, maxLines * width * 2).trim(), width - 2);
  const shown = lines.length > maxLines ? [...lines.slice(0, maxLines - 1), `${lines[maxLines - 1]?.slice(0, -2)}…`] : lines;
  return [fitted(title, width, colour ?? 'dim'), ...quoted(shown, width)];
}

/** Names the key for each remedy that has one, and lists the commands for the others. */
function remedies({ need, commands = [] }: Item): string[] {
  const actions = (need?.remedies ?? []).flatMap((remedy) => ACTIONS.find(({ label }) => label === KEYED_REMEDIES[remedy]) ?? []);
  const presses = actions.map(({ key, label }) => `${key} to ${label}`);
  return [...(presses.length > 0 ? [`Press ${presses.join(', or ')}.`] : []), ...commands];
}

/** The question for the person, or else the task's latest result. */
function mainText(item: Item, { dispatch = item.dispatch }: Details, height: number, width: number): string[] {
  const question = openQuestion({ ...item, dispatch });
  const maxLines = Math.max(2, Math.floor(height / 3));
  if (question) {
    const options = question.options.slice(0, MAX_OPTIONS).map((option, at) => `[${at + 1}] ${clip(oneLine(option), width - 4)}`);
    const picks = options.length > 0 ? wrapped(options.join('  '), width) : [];
    return [...paragraph('asks:', question.text, Math.max(2, height - 4 - picks.length), width, 'yellow'), ...picks];
  }
  const { task, need } = item;
  if (task?.gate) return paragraph('its gate asks:', task.gate, height - 2, width, 'yellow');
  if (need)
    return [
      ...paragraph('needs you:', describeNeed(need), maxLines, width, 'yellow'),
      ...remedies(item).map((each) => fitted(each, width, 'dim')),
    ];
  const { landing } = task ?? dispatch ?? {};
  if (landing?.reason && task?.state !== 'failed')
    return paragraph(`${describeLanding(landing)}:`, landing.reason, maxLines, width, 'yellow');
  const review = task?.reviews.at(-1) ?? dispatch?.review;
  if (review?.verdict === 'changes' && task?.state !== 'failed')
    return paragraph(`${describeVerdict(review)}:`, reviewText(review), maxLines, width, 'yellow');
  if (task?.reason && task.state !== 'running') return paragraph(`${stateWord(task)}:`, task.reason, maxLines, width);
  if (dispatch?.report?.summary) return paragraph('report:', dispatch.report.summary, maxLines, width);
  return dispatch ? paragraph('task:', dispatch.task, 2, width) : [];
}

function proof({ dispatch: listed, worker }: Item, { dispatch = listed, change }: Details, width: number): string[] {
  if (!dispatch) return [];
  const check = dispatch.checks.at(-1);
  const [summary, ...caveats] = proofSummary(
    { ...dispatch, landing: dispatch.landing && { ...dispatch.landing, reason: null } },
    worker?.worktree,
  );
  const unchecked = isFinal(dispatch.state) ? 'not checked' : 'not checked yet';
  const parts = [dispatch.check && !check && unchecked, !dispatch.changes && change, summary];
  const line = parts.filter(Boolean).join(', ');
  const colour = check?.state === 'failed' ? 'red' : check?.state === 'passed' ? 'green' : undefined;
  return [
    ...(line ? [fitted(line, width, colour)] : []),
    ...caveats.map((caveat) => fitted(caveat, width, 'yellow')),
    ...(check?.state === 'failed' && check.tail ? quoted(check.tail.trimEnd().split('\n').slice(-CHECK_LINES), width) : []),
  ];
}

export function detail(item: Item | undefined, details: Details, height: number, width: number): string[] {
  if (!item) return wrapped('Nothing is here yet. Begin with `saidso plan` or `saidso start`.', width);
  const { name, worker } = item;
  const place = worker?.presence === 'present' ? `: ${describePlace({ ...worker, logFile: null })}` : '';
  const top = [fitted(name + place, width, 'bold'), ...mainText(item, details, height, width), ...proof(item, details, width)];
  const room = height - top.length - 1;
  const output =
    details.output && room > 0
      ? [fitted('output:', width, 'dim'), ...quoted(details.output.split('\n').slice(-room), width)]
      : [];
  return [...top, ...output].slice(0, height);
}

/** The legend of keys. Keys that do not apply to this item are dim. */
export function keys(item: Item | undefined, status: Status, width: number): string[] {
  const ofActions = ACTIONS.flatMap((action) => {
    const isUsable = refusalOf(action, item, status) === undefined;
    const own = { text: `${action.key} ${action.label}`, isUsable };
    if (action.isHiddenIfUnusable && !isUsable) return [];
    return action.key === 'a' ? [own, { text: '1-9 option', isUsable }] : own;
  });
  const all = [
    { text: '↑↓ move', isUsable: true },
    ...ofActions,
    ...['Tab next need', 'q quit'].map((text) => ({ text, isUsable: true })),
  ];
  const lines = [{ text: '', width: 0 }];
  for (const { text, isUsable } of all) {
    if ((lines.at(-1)?.width ?? 0) + text.length > width) lines.push({ text: '', width: 0 });
    const line = lines.at(-1) as (typeof lines)[number];
    line.text += `${paint(isUsable ? undefined : 'dim', text)}  `;
    line.width += text.length + 2;
  }
  return lines.map(({ text }) => text.trimEnd());
}
