import { setImmediate as nextTurn } from 'node:timers/promises';
import { isWithin } from '../../git/paths.ts';
import { programName } from '../../rules/process.ts';
import type { Context } from '../context.ts';

const PROCESSES_PER_TURN = 200;

/** The processes whose working directory is in `folder`. With `byArgument`, also those that have `folder` as an argument. */
export async function processesUsing(
  { processes: { kernel } }: Context,
  folder: string,
  { byArgument = false } = {},
): Promise<string[]> {
  const found: string[] = [];
  for (const [at, { pid }] of kernel.processes().entries()) {
    if (at % PROCESSES_PER_TURN === 0) await nextTurn();
    const isInside = isWithin(folder, kernel.details(pid).cwd ?? '');
    const state = isInside || byArgument ? kernel.state(pid) : null;
    if (state && (isInside || state.argv.includes(folder))) found.push(`${programName(state)} (pid ${pid})`);
  }
  return found;
}
