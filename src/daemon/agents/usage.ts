// Counts what a worker's agent has used, from the files that its profile names. Call each function inside a change.

import type { AgentName } from '../../../protocol/agents.ts';
import { AGENTS } from '../../../protocol/agents.ts';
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

/** An agent's last message comes after its report. A session that goes on for longer is no longer about the task. */
export const AFTERWORD_MS = 60_000;

/** A later time is a misread field, and would stop a plan for good. */
const LONGEST_RESET_MS = 35 * 86_400_000;

const ID_CHARACTERS = 200;
const BYTES_AT_ONCE = 512 * 1024;
const LINE_DELAY_MS = 1500;
const NOTHING: Reading = {};

export function meterOf(agent: string | null | undefined): Meter | undefined {
  return AGENTS.some((name) => name === agent) ? PROFILES[agent as AgentName].meter : undefined;
}

function readingOf(meter: Meter, line: Buffer): Reading | undefined {
  try {
    return meter.marks.some((mark) => line.includes(mark)) ? meter.read(JSON.parse(line.toString()) as never) : undefined;
  } catch {
    return undefined;
  }
}

/** Gives each request to the attempt during which it was made. A session may be older than its worker's first attempt. */
function charge(ctx: Context, workerId: string, readings: Reading[]): void {
  const { dispatches, readings: stored } = ctx.store;
  const newest = dispatches.newestOf(workerId);
  const totals = new Map<string, Usage>();
  for (const { at = Date.now(), used } of new Map(readings.map((reading) => [reading.used?.id, reading])).values()) {
    if (!used) continue;
    const before = stored.replaceRequest(workerId, String(used.id).slice(0, ID_CHARACTERS), used);
    const dispatch = newest && at >= newest.createdAt ? newest : dispatches.currentAt(workerId, at);
    if (dispatch && at <= (dispatch.endedAt ?? at) + AFTERWORD_MS)
      totals.set(dispatch.id, withUsage(totals.get(dispatch.id) ?? usageOf(dispatch), used, before));
  }
  for (const [dispatch, usage] of totals)
    if (JSON.stringify(usage) !== dispatches.get(dispatch).usage)
      record(ctx, DAEMON, workerId, { type: 'used', dispatch, usage });
}

function limitAfter(readings: Reading[], bookmark: Bookmark | undefined): Pick<Bookmark, 'limitedAt' | 'resetsAt'> {
  let { limitedAt = null, resetsAt = null } = bookmark ?? {};
  for (const reading of readings) {
    if (countedTokens(reading.used ?? null) > 0) limitedAt = null;
    if (reading.isLimited) limitedAt = Math.floor(reading.at ?? Date.now());
    resetsAt = reading.resetsAt === undefined ? resetsAt : Math.floor(reading.resetsAt);
  }
  return { limitedAt, resetsAt };
}

/** Reads on from each bookmark, but not so far that other callers would notice. Returns whether more is left. */
export function readUsage(ctx: Context, workerId: string): boolean {
  const { agents, workers, readings: stored } = ctx.store;
  const agent = agents.of(workerId);
  const meter = meterOf(agent?.name);
  if (!agent || !meter) return false;
  const bookmarks = new Map(stored.bookmarksOf(workerId).map((bookmark) => [bookmark.path, bookmark]));
  const { logFile, pane } = workers.get(workerId);
  // The file of an earlier session may have got its last lines since.
  const paths = new Set([
    ...meter.files({ transcript: agent.transcript, log: pane === null ? logFile : null }),
    ...bookmarks.keys(),
  ]);
  let room = BYTES_AT_ONCE;
  for (const path of paths) {
    for (let [bookmark, hasMore] = [bookmarks.get(path), true]; hasMore; ) {
      if (room <= 0) return true;
      const readings: Reading[] = [];
      const slice = readNewLines(path, bookmark, (line) => readings.push(readingOf(meter, line) ?? NOTHING));
      if (!slice) break;
      charge(ctx, workerId, readings);
      bookmark = { path, inode: slice.inode, offset: slice.offset, ...limitAfter(readings, bookmark) };
      stored.setBookmark(workerId, bookmark);
      room -= slice.length;
      hasMore = slice.hasMore;
    }
  }
  return false;
}

/**
 * Whether the agent has met the usage limit of its account during this attempt, and can go no further.
 * An agent may get past a refusal that has no time, so that counts only once its turn is over.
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
  // A hook may come before the line that has the time.
  const isHeard = isIdle && meterOf(agent.name)?.limitCauses?.includes(agent.cause ?? '');
  return isHeard && (hasExited || Date.now() - agent.activitySince > LINE_DELAY_MS) ? { resetsAt: undefined } : undefined;
}
