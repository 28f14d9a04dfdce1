import type { Result } from '../../../protocol/methods.ts';
import type { Dispatch, Run, Worker } from '../../../protocol/objects.ts';
import { isFinal } from '../../../protocol/states.ts';
import { plural } from '../../text/quote.ts';
import { type Concern, concernsOf, runConcern, unattributedConcern } from './attention.ts';
import { STATE_COLOURS } from './dispatch.ts';
import { age, oneLine, paint } from './style.ts';
import { type Cell, clip, table } from './table.ts';

type Status = Result<'status'>;

interface Row {
  worker: Worker;
  dispatch: Dispatch | undefined;
  concerns: Concern[];
  depth: number;
}

export interface Layout {
  width: number;
  /** Whether a bare name in a command would mean a worker of `status.run`. */
  isDefaultRun: boolean;
}

const ACTIVITY_NOTES = { working: '', idle: 'idle', awaiting_permission: 'needs permission' };
const HEADING = ['WORKER', 'STATE', 'PHASE', 'SEEN', 'PANE', 'HOST', 'NOTES'];

function urgency({ concerns, dispatch, worker }: Row): number {
  if (concerns.length > 0) return 0;
  return dispatch && !isFinal(dispatch.state) ? 1 : worker.liveness === 'exited' ? 3 : 2;
}

function notesOn({ worker, dispatch }: Row): string {
  const isSettled = dispatch !== undefined && isFinal(dispatch.state);
  const notes = [
    dispatch?.questions.some(({ open }) => open) && 'asks',
    worker.liveness === 'alive' && worker.agent && ACTIVITY_NOTES[worker.agent.activity],
    dispatch?.silent && 'silent',
    dispatch?.report && dispatch.settledBy === 'coordinator' && 'by coordinator',
    worker.unread > 0 && `${worker.unread} unread`,
    dispatch?.refusals.length && `${dispatch.refusals.length} refused`,
    dispatch?.amendments.length && 'amended',
    worker.liveness === 'unverifiable' && 'unverifiable',
    worker.liveness === 'exited' && isSettled && 'gone',
  ];
  return notes.filter(Boolean).join(', ');
}

function cellsOf(row: Row): Cell[] {
  const { worker, dispatch, depth } = row;
  const state = dispatch?.state ?? (worker.liveness === 'exited' ? 'gone' : 'no task');
  return [
    `${depth > 0 ? `${'  '.repeat(depth - 1)}└ ` : ''}${worker.name}`,
    { text: state, colour: dispatch && STATE_COLOURS[dispatch.state] },
    dispatch && !isFinal(dispatch.state) ? oneLine(dispatch.phase ?? '') : '',
    age(dispatch?.lastCallAt ?? null),
    worker.pane ?? '-',
    worker.host ?? '',
    { text: notesOn(row), colour: row.concerns.length > 0 ? 'yellow' : undefined },
  ];
}

/** Each run's rows, with the runs that a worker coordinates beneath that worker. */
function treesOf(status: Status, layout: Layout): { run: Run; rows: Row[] }[] {
  const runs = [...status.runs, ...status.subruns.map(({ run }) => run)];
  const workers = [status, ...status.subruns].flatMap((members) => members.workers);
  const newest = new Map(
    [status, ...status.subruns].flatMap(({ dispatches }) => dispatches).map((dispatch) => [dispatch.workerId, dispatch]),
  );
  const unplaced = new Set(runs);
  const rowsOf = (run: Run, depth: number): Row[] => {
    if (!unplaced.delete(run)) return [];
    const scope = layout.isDefaultRun && run.id === status.run?.id ? '' : ` --run ${run.id}`;
    return workers
      .filter((worker) => worker.run === run.id)
      .map((worker) => ({
        worker,
        dispatch: newest.get(worker.id),
        concerns: concernsOf(worker, newest.get(worker.id), scope),
        depth,
      }))
      .sort((a, b) => urgency(a) - urgency(b))
      .flatMap((row) => [
        row,
        ...runs.filter(({ parentWorker }) => parentWorker === row.worker.id).flatMap((sub) => rowsOf(sub, depth + 1)),
      ]);
  };
  const hasParent = (run: Run): number => Number(workers.some(({ id }) => id === run.parentWorker));
  const tops = runs.toSorted((a, b) => hasParent(a) - hasParent(b));
  return tops.flatMap((run) => (unplaced.has(run) ? [{ run, rows: rowsOf(run, 0) }] : []));
}

function concernLines(who: string, { what, commands }: Concern, width: number): string[] {
  return [paint('yellow', clip(`! ${who} ${what}`, width)), ...commands.map((command) => `    ${command}`)];
}

function whoMayAct({ owner }: Run): string {
  return `Only its coordinator can run these commands: ${owner ? `${owner.program}, pid ${owner.pid}` : 'on another host'}.`;
}

function runSection(run: Run, rows: Row[], isYours: boolean, width: number): string[] {
  const active = rows.filter(({ dispatch }) => dispatch && !isFinal(dispatch.state)).length;
  const lost = runConcern(run, active > 0);
  const concerns = [
    ...(lost ? concernLines('this run', lost, width) : []),
    ...rows.flatMap(({ worker, concerns }) => concerns.flatMap((concern) => concernLines(worker.name, concern, width))),
  ];
  return [
    paint('bold', clip(`${run.name}: ${plural(rows.length, 'worker')}, ${active} active`, width)),
    ...(concerns.length > 0 ? [...(isYours || lost ? [] : [paint('dim', clip(whoMayAct(run), width))]), ...concerns, ''] : []),
    ...(rows.length > 0 ? table(HEADING, rows.map(cellsOf), width) : []),
  ];
}

export function statusLines(status: Status, layout: Layout): string[] {
  const stray = status.unattributed.flatMap((refusal) =>
    concernLines('unattributed', unattributedConcern(refusal), layout.width),
  );
  const sections = [
    stray,
    ...treesOf(status, layout).map(({ run, rows }) =>
      runSection(run, rows, status.yours?.includes(run.id) ?? true, layout.width),
    ),
  ].filter(({ length }) => length > 0);
  if (sections.length === 0) return ['No run here is yours. Begin one with `saidso start`, or see `status --all`.'];
  const more = status.moreFinished ? [paint('dim', 'Older finished dispatches are left out: see `saidso log`.')] : [];
  return [...sections.flatMap((section, at) => (at > 0 ? ['', ...section] : section)), ...more];
}
