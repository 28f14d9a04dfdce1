// Counts an agent's usage from the files that its profile names. Call each function in a transaction.
import { isDeepStrictEqual } from 'node:util';

import { agentNamed } from '../../../protocol/agents.ts';
import type { Usage } from '../../../protocol/usage.ts';
import { PROFILES } from '../../profiles/index.ts';
import type { Meter, Reading } from '../../profiles/meter.ts';
import { countedTokens, withUsage } from '../../rules/spending.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { Bookmark } from '../../store/readings.ts';
import { usageOf } from '../../store/readings.ts';
import { type Context, DAEMON } from '../context.ts';
import { record } from '../ledger/record.ts';
import { readNewLines } from './new-lines.ts';

/** Usage still counts for this long after a dispatch ends, because an agent's last message comes after its report. */
export const TRAILING_USAGE_MS = 60_000;

/** A reset time further ahead than this is taken for a misread field, because it would stall a plan indefinitely. */
const LONGEST_RESET_MS = 35 * 86_400_000;

const ID_CHARACTERS = 200;
const BYTES_PER_READ = 256 * 1024;
const LINE_DELAY_MS = 1500;

export function meterOf(agent: string | null | undefined): Meter | undefined {
  const name = agentNamed(agent);
  return name && PROFILES[name].meter;
}

function readingOf(meter: Meter, line: string): Reading | undefined {
  try {
    return meter.marks.some((mark) => line.includes(mark)) ? meter.read(JSON.parse(line) as never) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Sums usage per attempt. A request counts towards the attempt during which it was made, and not at all if it predates the first.
 */
class Tally {
  readonly #ctx: Context;
  readonly #workerId: string;
  readonly #totals = new Map<string, Usage>();
  #last: Reading['used'];
  #lastAt: number | undefined;

  constructor(ctx: Context, workerId: string) {
    this.#ctx = ctx;
    this.#workerId = workerId;
  }

  /** A line with no time, such as Claude Code's cost, belongs with the line before it. */
  add({ at = this.#lastAt, used }: Reading): void {
    this.#lastAt = at;
    // Each content block of a response repeats the response's usage.
    if (!used || (used.id === this.#last?.id && isDeepStrictEqual(used, this.#last))) return;
    this.#last = used;
    const { dispatches, readings } = this.#ctx.store;
    const before = readings.replaceRequest(this.#workerId, String(used.id).slice(0, ID_CHARACTERS), used);
    const newest = dispatches.newestOf(this.#workerId);
    const dispatch = at === undefined || (newest && at >= newest.createdAt) ? newest : dispatches.currentAt(this.#workerId, at);
    if (dispatch && (at ?? 0) <= (dispatch.endedAt ?? Number.POSITIVE_INFINITY) + TRAILING_USAGE_MS)
      this.#totals.set(dispatch.id, withUsage(this.#totals.get(dispatch.id) ?? usageOf(dispatch), used, before));
  }

  record(): void {
    for (const [dispatch, usage] of this.#totals)
      if (JSON.stringify(usage) !== this.#ctx.store.dispatches.get(dispatch).usage)
        record(this.#ctx, DAEMON, this.#workerId, { type: 'used', dispatch, usage });
  }
}

function noteLimit(bookmark: Bookmark, { at = Date.now(), used, isLimited, resetsAt }: Reading): void {
  if (countedTokens(used ?? null) > 0) bookmark.limitedAt = null;
  if (isLimited) bookmark.limitedAt = Math.floor(at);
  if (resetsAt !== undefined) bookmark.resetsAt = Math.floor(resetsAt);
}

/** Reads a bounded amount from each file's bookmark, so as not to block other callers. Returns whether more is left. */
export function readUsage(ctx: Context, workerId: string): boolean {
  const { agents, workers, readings: stored } = ctx.store;
  const agent = agents.of(workerId);
  const meter = meterOf(agent?.name);
  if (!agent || !meter) return false;
  const bookmarks = new Map(stored.bookmarksOf(workerId).map((bookmark) => [bookmark.path, bookmark]));
  const { logFile, pane } = workers.get(workerId);
  // Include the files of earlier sessions, which may have gained their last lines since.
  const paths = new Set([
    ...meter.files({ transcript: agent.transcript, log: pane === null ? logFile : null }),
    ...bookmarks.keys(),
  ]);
  const tally = new Tally(ctx, workerId);
  let room = BYTES_PER_READ;
  for (const path of paths) {
    const bookmark = bookmarks.get(path) ?? { path, inode: '', offset: 0, limitedAt: null, resetsAt: null };
    const moved = readNewLines(path, bookmark, room, (line) => {
      const reading = readingOf(meter, line);
      if (!reading) return;
      tally.add(reading);
      noteLimit(bookmark, reading);
    });
    if (moved) stored.setBookmark(workerId, { ...bookmark, inode: moved.inode, offset: moved.offset });
    room -= moved?.length ?? 0;
    if (room <= 0) break;
  }
  tally.record();
  return room <= 0;
}

/**
 * Whether the agent hit its account's usage limit during this attempt, and cannot continue. An agent may recover from a limit
 * error with no reset time, so that counts only once its turn has ended.
 */
export function usageLimitOf(
  { store }: Context,
  dispatch: DispatchRow,
  hasExited: boolean,
): { resetsAt: number | undefined } | undefined {
  const agent = store.agents.of(dispatch.workerId);
  if (!agent) return undefined;
  const isOwn = ({ path }: Bookmark): boolean =>
    path === agent.transcript || path === store.workers.get(dispatch.workerId).logFile;
  const since = Math.max(dispatch.createdAt, agent.startedAt);
  const refusal = store.readings
    .bookmarksOf(dispatch.workerId)
    .find((each) => (each.limitedAt ?? 0) >= since && (isOwn(each) || hasExited));
  const isIdle = agent.activity === 'idle' && agent.activitySince >= since;
  if (refusal) {
    const waitMs = (refusal.resetsAt ?? 0) - (refusal.limitedAt as number);
    const resetsAt = waitMs > 0 && waitMs < LONGEST_RESET_MS ? (refusal.resetsAt as number) : undefined;
    return resetsAt !== undefined || isIdle || hasExited ? { resetsAt } : undefined;
  }
  // The hook may arrive before the transcript line with the reset time, so allow that line a moment.
  const hookReportedLimit = isIdle && meterOf(agent.name)?.limitCauses?.includes(agent.cause ?? '');
  return hookReportedLimit && (hasExited || Date.now() - agent.activitySince > LINE_DELAY_MS)
    ? { resetsAt: undefined }
    : undefined;
}
