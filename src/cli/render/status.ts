import type { Status } from '../../../protocol/methods/status.ts';
import type { Need } from '../../../protocol/needs.ts';
import type { Dispatch, Run, Worker } from '../../../protocol/objects.ts';
import { isFinal } from '../../../protocol/states.ts';
import { situationOf } from '../../rules/needs.ts';
import { age, oneLine } from '../../text/describe.ts';
import { plural } from '../../text/plural.ts';
import { headlineLines, needsOfStatus } from './headlines.ts';
import { proofSummary } from './proof.ts';
import { otherRunsLines } from './runs.ts';
import { describeTotals, describeWaits, spendingIn, timeCell, tokensCell } from './spending.ts';
import { isActive, stateCell } from './states.ts';
import { paint } from './style.ts';
import { type Cell, clip, table } from './table.ts';
import { describeTasks } from './tasks.ts';

export interface Row {
  worker: Worker;
  dispatch: Dispatch | undefined;
  needsPerson: boolean;
  depth: number;
  /** The row is of an earlier dispatch of a worker that has a newer one. */
  isEarlier?: boolean;
}

export interface Layout {
  width: number;
  /** Whether a bare name in a command would mean a worker of `status.run`. */
  isDefaultRun: boolean;
  /** Whether each finished dispatch gets a row, and not only each worker's newest. */
  listsFinished: boolean;
}

const ACTIVITY_NOTES = { working: '', idle: 'idle', awaiting_permission: 'needs permission' };
const REDRAW_MS = 100;
const TASK_COLUMNS = 60;
const HEADING = ['WORKER', 'STATE', 'PHASE', 'SEEN', 'TIME', 'TOKENS', 'PANE', 'HOST', 'NOTES', 'TASK'];

function urgency({ needsPerson, dispatch, worker }: Row): number {
  if (needsPerson) return 0;
  return dispatch && !isFinal(dispatch.state) ? 1 : worker.liveness === 'exited' || worker.presence === 'released' ? 3 : 2;
}

export function notesOn({ worker, dispatch, isEarlier }: Row): string {
  if (isEarlier) return 'earlier';
  const hasLeft = worker.presence === 'released' || worker.presence === 'closed';
  const isSettled = dispatch !== undefined && isFinal(dispatch.state);
  const refused = dispatch?.refusals.filter(({ code }) => code !== 'check_failed').length ?? 0;
  const notes = [
    worker.settingUp && 'setting up',
    dispatch?.state === 'start_unknown' && 'has not called in',
    dispatch?.taskState === 'running' && dispatch.state.startsWith('stop') && 'stopping',
    dispatch?.questions.some(({ open }) => open) && 'asks',
    worker.liveness === 'alive' && worker.agent && ACTIVITY_NOTES[worker.agent.activity],
    dispatch?.silent && 'silent',
    dispatch?.report && dispatch.settledBy === 'coordinator' && 'by coordinator',
    dispatch?.settledBy === 'limit' && (dispatch.total?.endedAt === null ? 'met a limit, will go on' : 'met a limit'),
    !hasLeft && worker.unread > 0 && `${worker.unread} unread`,
    refused > 0 && `${refused} refused`,
    dispatch?.amendments.length && 'amended',
    hasLeft && worker.presence,
    !hasLeft && worker.liveness === 'unverifiable' && 'unverifiable',
    !hasLeft && worker.liveness === 'exited' && isSettled && 'gone',
    !hasLeft && worker.exit && worker.exit.code !== 0 && (worker.exit.signal ?? `status ${worker.exit.code}`),
  ];
  return notes.filter(Boolean).join(', ');
}

export function workerStateCell({ worker, dispatch }: Partial<Row>): Cell {
  return dispatch ? stateCell(dispatch) : worker?.liveness === 'exited' ? 'gone' : 'no task';
}

function cellsOf(row: Row): Cell[] {
  const { worker, dispatch, depth } = row;
  return [
    `${depth > 0 ? `${'  '.repeat(depth - 1)}└ ` : ''}${worker.name}`,
    workerStateCell(row),
    dispatch && !isFinal(dispatch.state) ? oneLine(dispatch.phase ?? '') : '',
    age(dispatch?.lastCallAt ?? null),
    ...[timeCell, tokensCell].map((cell) => (dispatch ? cell(spendingIn(dispatch)) : '')),
    worker.presence === 'closed' ? '-' : (worker.pane ?? '-'),
    worker.host ?? '',
    { text: notesOn(row), colour: row.needsPerson ? 'yellow' : undefined },
    clip(oneLine(dispatch?.task ?? ''), TASK_COLUMNS),
  ];
}

/** Each run's rows, with the runs that a worker coordinates beneath that worker. */
export function treesOf(status: Status, layout: Layout, needs: Need[]): { run: Run; rows: Row[] }[] {
  const { runs, workers, dispatches } = situationOf(status);
  const inNeed = new Set(needs.flatMap(({ dispatch, seq }) => (seq === undefined && dispatch) || []));
  const newest = new Map(dispatches.map((dispatch) => [dispatch.workerId, dispatch]));
  const earlier = layout.listsFinished
    ? dispatches.filter((dispatch) => newest.get(dispatch.workerId) !== dispatch).reverse()
    : [];
  const unplaced = new Set(runs);
  // A reviewer that has finished gets no row, because its verdict is on the author's.
  const hasReviewed = ({ id, isReviewer, presence }: Worker): boolean =>
    isReviewer === true && presence === 'closed' && newest.get(id)?.state === 'succeeded';
  const rowsOf = (run: Run, depth: number): Row[] => {
    if (!unplaced.delete(run)) return [];

    return workers
      .filter((worker) => worker.run === run.id && (layout.listsFinished || !hasReviewed(worker)))
      .map((worker) => ({
        worker,
        dispatch: newest.get(worker.id),
        needsPerson: inNeed.has(newest.get(worker.id)?.id ?? ''),
        depth,
      }))
      .sort((a, b) => urgency(a) - urgency(b))
      .flatMap((row) => [
        row,
        ...earlier
          .filter(({ workerId }) => workerId === row.worker.id)
          .map((dispatch) => ({ ...row, dispatch, needsPerson: false, isEarlier: true })),
        ...runs.filter(({ parentWorker }) => parentWorker === row.worker.id).flatMap((sub) => rowsOf(sub, depth + 1)),
      ]);
  };
  const hasParent = (run: Run): number => Number(workers.some(({ id }) => id === run.parentWorker));
  const tops = runs.toSorted((a, b) => hasParent(a) - hasParent(b));
  return tops.flatMap((run) => (unplaced.has(run) ? [{ run, rows: rowsOf(run, 0) }] : []));
}

function tableOf(rows: Row[], width: number): string[] {
  const [heading = '', ...body] = table(HEADING, rows.map(cellsOf), width, 'TASK');
  const proofs = rows.map(({ worker, dispatch }) => (dispatch ? proofSummary(dispatch, worker.worktree) : []));
  return [
    heading,
    ...body.flatMap((line, at) => [line, ...(proofs[at] ?? []).map((proof) => paint('dim', clip(`    ${proof}`, width)))]),
  ];
}

function countActive(rows: Row[]): number {
  return rows.filter(({ dispatch, isEarlier }) => !isEarlier && dispatch && isActive(dispatch)).length;
}

/** Each refresh costs the daemon a little for every worker, so a large fleet is refreshed less often. */
export function refreshDelayMs({ workers }: Status): number {
  return REDRAW_MS + workers.length / 2;
}

function runSection(status: Status, layout: Layout, run: Run, rows: Row[], needs: Need[]): string[] {
  const [current, active] = [rows.filter(({ isEarlier }) => !isEarlier), countActive(rows)];
  const plan = status.plans?.find((each) => each.run === run.id);
  const runIds = new Set([run.id, ...rows.map(({ worker }) => worker.run)]);
  const headlines = needs.filter((need) => need.type !== 'unattributed' && runIds.has(need.run));
  const totals = status.totals.find((each) => each.run === run.id);
  const spent = totals && describeTotals(totals);
  return [
    paint('bold', clip(`${run.name}: ${plural(current.length, 'worker')}, ${active} active`, layout.width)),
    ...(plan ? [clip(`${describeTasks(plan)}${plan.land ? `; landing on ${plan.land}` : ''}`, layout.width)] : []),
    ...(plan ? describeWaits(plan) : []).map((wait) => paint('yellow', clip(wait, layout.width))),
    ...(headlines.length > 0 ? [...headlineLines(status, headlines, layout), ''] : []),
    ...(rows.length > 0 ? tableOf(rows, layout.width) : []),
    ...(spent ? [clip(`spent: ${spent}`, layout.width)] : []),
  ];
}

export function statusLines(status: Status, layout: Layout): string[] {
  if (status.otherRuns) return otherRunsLines(status.otherRuns);
  const needs = needsOfStatus(status);
  const unattributed = headlineLines(
    status,
    needs.filter(({ type }) => type === 'unattributed'),
    layout,
  );
  const sections = [
    unattributed,
    ...treesOf(status, layout, needs).map(({ run, rows }) => runSection(status, layout, run, rows, needs)),
  ].filter(({ length }) => length > 0);
  if (sections.length === 0) return ['No run has a worker or an unfinished task.'];
  const more = status.moreFinished ? [paint('dim', 'Older finished dispatches are left out. --finished N lists more.')] : [];
  return [...sections.flatMap((section, at) => (at > 0 ? ['', ...section] : section)), ...more];
}
