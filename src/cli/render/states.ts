// The one word for each state, wherever a person reads it. JSON keeps the states of dispatches and of tasks apart.

import type { Dispatch } from '../../../protocol/objects.ts';
import type { State, TaskState } from '../../../protocol/states.ts';
import { isFinal, wordFor } from '../../../protocol/states.ts';
import type { TaskCounts } from '../../../protocol/tasks.ts';
import { listCounts } from '../../text/plural.ts';
import { type Colour, paint } from './style.ts';
import type { Cell } from './table.ts';

/** A dispatch, a task or a line of `results`. */
interface Work {
  state: State | TaskState;
  taskState?: TaskState | undefined;
  held?: unknown;
}

const COLOURS: Record<string, Colour> = {
  running: 'cyan',
  succeeded: 'green',
  failed: 'red',
  exited: 'red',
  stopping: 'yellow',
  gated: 'yellow',
  blocked: 'yellow',
  held: 'yellow',
};

export function stateWord({ state, taskState, held }: Work): string {
  return held ? 'held' : wordFor(taskState ?? state);
}

/** A task that has failed keeps its exited dispatch open, in case a refused report is accepted. */
export function isActive({ state, taskState }: Pick<Dispatch, 'state' | 'taskState'>): boolean {
  return !isFinal(state) && taskState !== 'failed';
}

export function stateColour(work: Work): Colour | undefined {
  return COLOURS[stateWord(work)];
}

export function stateCell(work: Work): Cell {
  return { text: stateWord(work), colour: stateColour(work) };
}

export function paintState(work: Work): string {
  return paint(stateColour(work), stateWord(work));
}

/** `held` says how many of the tasks that succeeded are held. */
export function describeCounts(counts: TaskCounts, held = 0): string {
  return listCounts({ ...counts, ...(held > 0 && { succeeded: (counts.succeeded ?? 0) - held, held }) }).join(', ');
}
