// A run's tasks: as a tree, as counts, and as results.

import type { Landing } from '../../../protocol/landing.ts';
import type { PlanStatus } from '../../../protocol/methods/status.ts';
import type { Result } from '../../../protocol/methods.ts';
import { isCancelledAtLimit, isUnderWay } from '../../../protocol/states.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { describeSize, oneLine } from '../../text/describe.ts';
import { plural } from '../../text/plural.ts';
import { describeReviews } from '../../text/reviews.ts';
import { command } from './commands.ts';
import { landingCell, landingLine, landLines } from './landing.ts';
import { describeEarlierSuccess } from './proof.ts';
import { otherRunsLines } from './runs.ts';
import { describeTotals, timeCell, tokensCell } from './spending.ts';
import { describeCounts, stateCell, stateWord } from './states.ts';
import { lines } from './style.ts';
import { type Cell, clip, table } from './table.ts';

type Outcome = Result<'results'>['results'][number];

/** The tree is indented no deeper than this, so that a long chain of tasks stays on the page. */
const MAX_DEPTH = 10;
const MAX_ADVISED = 5;

const REASON_LINES = 2;
const CHECK_COLOURS = { running: 'cyan', passed: 'green', failed: 'red' } as const;

export function describeTasks({ counts, held, jobs }: Pick<PlanStatus, 'counts' | 'held' | 'jobs'>): string {
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  return `${plural(total, 'task')}: ${describeCounts(counts, held)}; ${jobs === 0 ? 'paused' : `${jobs} at once`}`;
}

/** The landing to show. A failed task has none, because its own reason already describes the landing. */
function landingOf({ state, landing }: Pick<Outcome, 'state' | 'landing'>): Landing | undefined {
  return (state !== 'failed' && landing) || undefined;
}

export function taskLine(task: Pick<Task, 'name' | 'state' | 'reason' | 'landing' | 'held'>): string {
  const [{ name, state, reason }, landing] = [task, landingOf(task)];
  if (landing && (state === 'succeeded' || state === 'queued')) return `${name} ${landingLine(landing)}`;
  const why = task.held?.reason ?? reason;
  return `${name} ${stateWord(task)}${why ? `: ${oneLine(why)}` : ''}`;
}

/** Each task's children in the tree, with the roots under null. A task is the child of the last task that it is after. */
function childrenOf(tasks: Task[]): Map<string | null, Task[]> {
  const dependents = new Map(tasks.map(({ name }): [string, Task[]] => [name, []]));
  const unplaced = new Map(tasks.map((task) => [task, task.after.filter((name) => dependents.get(name)?.push(task)).length]));
  const placed = tasks.filter((task) => unplaced.get(task) === 0);
  const children = new Map<string | null, Task[]>([[null, [...placed]]]);
  for (const { name } of placed) {
    const freed = (dependents.get(name) ?? []).filter(
      (task) => unplaced.set(task, (unplaced.get(task) ?? 0) - 1).get(task) === 0,
    );
    children.set(name, freed);
    for (const task of freed) placed.push(task);
  }
  return children;
}

export function taskTree(tasks: Task[], width: number): string[] {
  const children = childrenOf(tasks);
  const rows: Cell[][] = [];
  const pending = (children.get(null) ?? []).map((task) => ({ task, prefix: '', childIndent: '' })).reverse();
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { task, prefix, childIndent } = next;
    const gate = task.gate && task.state === 'waiting' ? ` Then it asks: ${task.gate}` : '';
    rows.push([
      prefix + task.name,
      stateCell(task),
      landingCell(task.landing),
      task.host ?? '',
      oneLine((landingOf(task)?.reason ?? task.reason ?? '') + gate),
    ]);
    const kept = childIndent.slice(0, 2 * MAX_DEPTH);
    for (const [at, child] of (children.get(task.name) ?? []).toReversed().entries())
      pending.push({ task: child, prefix: kept + (at === 0 ? '└ ' : '├ '), childIndent: kept + (at === 0 ? '  ' : '│ ') });
  }
  return table(['TASK', 'STATE', 'LANDING', 'HOST', 'WHY'], rows, width, 'WHY');
}

function summaryOf(outcome: Outcome): string {
  const { state, report, reason, refusal, held } = outcome;
  const why = landingOf(outcome)?.reason ?? (state === 'succeeded' ? held?.reason : reason);
  return oneLine(`${refusal ? 'It has a refused report. ' : ''}${why ?? report?.summary ?? ''}`);
}

function outcomeCells(outcome: Outcome): Cell[] {
  const { name, proof, check, landing } = outcome;
  return [
    name,
    stateCell(outcome),
    check ? { text: check, colour: CHECK_COLOURS[check] } : '',
    describeReviews(outcome),
    proof?.changes ? describeSize(proof.changes) : '',
    landingCell(landing),
    timeCell(outcome),
    tokensCell(outcome),
    summaryOf(outcome),
  ];
}

/** `accept` is offered before `task retry`, because a retry gives up the chance to accept a refused report. */
function adviceOn({ name, state, refusal, held, isTask, dispatch, landing }: Outcome, scope: string[]): string {
  const on = (verb: string): string => command(verb, name, scope);
  if (landing?.next) return oneLine(landing.next);
  if (held)
    return ['diff', 'task approve'].map((verb) => (isTask ? on(verb) : command(verb, dispatch as string))).join(', then ');
  if (state === 'gated') return on('task approve');
  return refusal ? `${on('show')}, then ${command('accept', refusal)}, or ${on('task retry')}` : on('task retry');
}

function earlierSuccessLines({ name, state, earlierSuccess: earlier }: Outcome, width: number): string[] {
  if (!earlier) return [];
  return [
    clip(`${name}: ${describeEarlierSuccess(earlier)}`, width),
    ...(!isUnderWay(state) && earlier.canMerge ? [`  To land that attempt: ${command('merge', earlier.dispatch)}`] : []),
  ];
}

export function renderResults(
  { results, remaining, toMerge, land, totals }: Result<'results'>,
  width: number,
  scope: string[],
): string {
  if (results.length === 0) return 'This run has no task, and nothing has been dispatched.';
  const counts: Record<string, number> = {};
  for (const state of results.map(stateWord)) counts[state] = (counts[state] ?? 0) + 1;
  const stuck = results
    .filter(
      ({ isTask, state, held, landing }) => held || landing?.blocked || (isTask && (state === 'failed' || state === 'gated')),
    )
    .slice(0, MAX_ADVISED);
  const heading = ['NAME', 'STATE', 'CHECK', 'REVIEW', 'CHANGED', 'LANDING', 'TIME', 'TOKENS', 'SUMMARY'];
  const rows = table(heading, results.map(outcomeCells), width, 'SUMMARY');
  // The table has little room for why a task needs a person, so a reason that it cuts is repeated below.
  const isCut = (outcome: Outcome): boolean => !rows[results.indexOf(outcome) + 1]?.includes(summaryOf(outcome));
  return lines(
    ...rows,
    ...stuck
      .filter(isCut)
      .map((outcome) => clip(`${outcome.name} ${stateWord(outcome)}: ${summaryOf(outcome)}`, REASON_LINES * width)),
    ...results.flatMap((outcome) => earlierSuccessLines(outcome, width)),
    describeTotals(totals) && `spent: ${describeTotals(totals)}`,
    `${describeCounts(counts)}${remaining > 0 ? `; ${remaining} still to finish` : ''}`,
    ...new Set(stuck.map((outcome) => `next: ${adviceOn(outcome, scope)}`)),
    results.some(isCancelledAtLimit) &&
      `next: raise the limit with ${command('run set', scope)}, then ${command('task retry', '--all', scope)}`,
    remaining === 0 && toMerge.length > 0 && `next: ${command('merge', toMerge.length > 1 ? '--all' : toMerge, scope)}`,
    ...(land ? landLines(land, results.filter(({ landing }) => landing?.state === 'landed').length, remaining === 0) : []),
  );
}

export function describeAdded({ tasks, added, jobs, land, tookOver }: Result<'plan'>, isDryRun = false): string {
  const known = tasks.length - added.length;
  const limit = jobs === 0 ? 'the run is paused' : `${jobs} at once`;
  return lines(
    tookOver && `${isDryRun ? 'would take' : 'took'} over run ${tookOver}, which has not finished this plan`,
    `${isDryRun ? 'would add' : 'added'} ${plural(added.length, 'task')}${known > 0 ? ` (${known} already there)` : ''}; ${limit}${land ? `; landing on ${land}` : ''}`,
  );
}

export function renderTaskList(list: Result<'task_list'>, width: number): string {
  const { tasks, otherRuns } = list;
  if (otherRuns) return lines(...otherRunsLines(otherRuns));
  if (tasks.length === 0) return `No tasks. To add some: ${command('plan', { blank: 'FILE' })}`;
  return lines(taskTree(tasks, width).join('\n'), describeTasks(list));
}

export function renderRetries({ tasks }: Result<'task_retry'>): string {
  return lines(...tasks.map(taskLine)) || 'No task has failed or been cancelled.';
}
