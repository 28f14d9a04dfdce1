// Reads a local worker's output: from its pane, its log, or the saved screen of a pane that has closed.

import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS, LIMITS } from '../../../protocol/limits.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import { isPaneId } from '../../../protocol/states.ts';
import { replaceFile } from '../../home/files.ts';
import type { Home } from '../../home/paths.ts';
import { pidIn } from '../../identity/kernel.ts';
import { cursorAtEnd, linesAfter } from '../../panes/screen-cursor.ts';
import type { Pane, Terminal } from '../../panes/terminal.ts';
import { cursorAtStart, type Excerpt, logFiles, readLogAfter, readLogEnd } from '../../process/log-file.ts';
import { lastLines } from '../../process/plain-text.ts';
import type { Stream } from '../../profiles/stream.ts';
import type { Chain } from '../../rules/process.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { readEventsAfter, readEventsEnd, streamsOf } from './event-log.ts';

type Range = Pick<Params<'output'>, 'lines' | 'after' | 'check'>;

const TRUNCATED_WARNING = `Only the last ${LIMITS.outputBytes} bytes are given.`;
const GAP_WARNING = "Some lines may be missing here: they left the pane's history before they were read.";
const REBOUND_WARNING = 'This log is from before the worker was rebound to another process.';

export function logPath(home: Home, workerId: string): string {
  return join(home.workerLogs, `${workerId}.log`);
}

export function checkLogPath(home: Home, workerId: string): string {
  return join(home.workerLogs, `${workerId}.check.log`);
}

function screenPath(home: Home, workerId: string): string {
  return join(home.workerLogs, `${workerId}.screen`);
}

/** Undefined if the worker is in no terminal that saidso supports, or the terminal's server has exited. */
export function paneOf({ terminals, processes }: Context, worker: WorkerRow): { terminal: Terminal; pane: Pane } | undefined {
  const { pane: id, paneRoot, paneServer, paneServerPid: serverPid, logFile, launched, pid } = worker;
  if (paneRoot && paneServer && serverPid) {
    const pane = { id, rootPid: pidIn(paneRoot), rootIncarnation: paneRoot, serverPid, logFile: null };
    // A herdr pane outlives its server in a live handoff.
    const isOpen =
      processes.isAlive(serverPid, paneServer) || (!id?.startsWith('%') && processes.isAlive(pane.rootPid, paneRoot));
    return isOpen ? { terminal: terminals.windows, pane } : undefined;
  }
  if (!launched || logFile === null) return undefined;
  return { terminal: terminals.background, pane: { id: null, rootPid: pid as number, serverPid: process.pid, logFile } };
}

async function liveScreen(ctx: Context, worker: WorkerRow): Promise<string | undefined> {
  const { terminal, pane } = paneOf(ctx, worker) ?? {};
  try {
    return pane?.id ? await terminal?.read(pane, LIMITS.outputLines) : undefined;
  } catch (error) {
    if (error instanceof SaidsoError && error.code === 'not_found') return undefined;
    throw error;
  }
}

function savedScreen({ home }: Context, workerId: string): string | undefined {
  const path = screenPath(home, workerId);
  return existsSync(path) ? readFileSync(path, 'utf8') : undefined;
}

/** The end of a launched worker's log. The fallback for a pane that cannot be read. */
export function loggedScreen({ home, store }: Context, { id, launched }: WorkerRow, lines: number): string | undefined {
  const path = logPath(home, id);
  return launched && existsSync(path) ? fromLog(path, true, { lines }, streamsOf(store.launches.of(id))).text : undefined;
}

/**
 * Saves the pane's screen, and returns it. During a close, a shorter screen does not replace the saved one, because a full-screen
 * agent clears its screen as it exits.
 */
export async function saveScreen(ctx: Context, worker: WorkerRow): Promise<string | undefined> {
  const screen = await liveScreen(ctx, worker);
  const earlier = worker.closure === 'closing' ? (savedScreen(ctx, worker.id) ?? '') : '';
  try {
    if (screen !== undefined && screen.length >= earlier.length) replaceFile(screenPath(ctx.home, worker.id), screen);
  } catch (err) {
    ctx.log.error({ err }, "a worker's screen could not be saved");
  }
  return screen;
}

export function forgetScreen(home: Home, workerId: string): void {
  rmSync(screenPath(home, workerId), { force: true });
}

export function removeOutput(home: Home, { id, logFile }: WorkerRow): void {
  forgetScreen(home, id);
  for (const file of [logFile ?? logPath(home, id), checkLogPath(home, id)].flatMap(logFiles)) rmSync(file, { force: true });
}

/** With `streams`, the log holds an agent's events. */
function fromLog(path: string, isGone: boolean, range: Range, streams?: Stream[]): Result<'output'> {
  const { lines = DEFAULTS.outputLines, after } = range;
  const readAfter = (cursor: string): Excerpt =>
    streams ? readEventsAfter(path, streams, cursor, isGone) : readLogAfter(path, cursor, isGone);
  const readEnd = (): Excerpt & { isCut: boolean } =>
    streams ? readEventsEnd(path, streams, lines, isGone) : readLogEnd(path, lines);
  const { text, cursor, hasMore, isCut } = after ? { ...readAfter(after), isCut: false } : readEnd();
  return { text, cursor, ended: isGone && !hasMore, warning: isCut ? TRUNCATED_WARNING : undefined };
}

function fromScreen(screen: string, isGone: boolean, { lines = DEFAULTS.outputLines, after }: Range): Result<'output'> {
  const all = screen === '' ? [] : screen.split('\n');
  const { added, hasGap } = after ? linesAfter(all, after) : { added: undefined, hasGap: false };
  const text = added ? added.map((line) => `${line}\n`).join('') : lastLines(all, lines, LIMITS.outputBytes);
  const isCut = !after && all.length <= lines && Buffer.byteLength(screen) > LIMITS.outputBytes - 4;
  return { text, cursor: cursorAtEnd(all), ended: isGone, warning: isCut ? TRUNCATED_WARNING : hasGap ? GAP_WARNING : undefined };
}

function fromCheck({ home, store }: Context, { id }: WorkerRow, { lines = LIMITS.outputLines, after }: Range): Result<'output'> {
  const path = checkLogPath(home, id);
  const isOver = store.submissions.openOf(store.dispatches.activeOf(id)?.id ?? '') === undefined;
  const output = fromLog(path, isOver, { lines, after: after === 'start' ? cursorAtStart(path) : after });
  return existsSync(path) ? output : { ...output, warning: 'No check of its work has run.' };
}

export async function readOutput(ctx: Context, worker: WorkerRow, range: Range): Promise<Result<'output'>> {
  if (range.check) return fromCheck(ctx, worker, range);
  const isGone = worker.presence !== 'present';
  if (worker.logFile !== null && worker.pane === null) {
    const output = fromLog(worker.logFile, isGone, range, streamsOf(ctx.store.launches.of(worker.id)));
    return { ...output, ...(!worker.launched && !range.after && { warning: REBOUND_WARNING }) };
  }
  // After the worker has exited, its pane may show another process's output.
  const saved = isGone ? savedScreen(ctx, worker.id) : undefined;
  const screen =
    saved ?? (await liveScreen(ctx, worker)) ?? savedScreen(ctx, worker.id) ?? loggedScreen(ctx, worker, LIMITS.outputLines);
  if (screen !== undefined) return fromScreen(screen, isGone, range);
  const why = isPaneId(worker.pane)
    ? 'Its pane closed before its output could be saved.'
    : 'It is in no tmux pane, nor in herdr, and has no log.';
  return { text: '', cursor: range.after ?? cursorAtEnd([]), ended: isGone, warning: why };
}

/** `person` is the process chain of the caller that wants to see the pane. */
export async function focusPane(ctx: Context, worker: WorkerRow, person: Chain): Promise<Result<'relay_focus'>> {
  const { terminal, pane } = paneOf(ctx, worker) ?? {};
  try {
    if (terminal && pane?.id) return { focused: true, command: await terminal.focus(pane, person) };
  } catch (error) {
    if (!(error instanceof SaidsoError) || error.code !== 'not_found') throw error;
  }
  return { focused: false, command: null };
}
