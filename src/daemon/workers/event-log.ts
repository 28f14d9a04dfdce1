// Renders a headless agent's log, which mixes JSON events with plain text, as text. The log itself is left unchanged, because
// usage is read from it. A cursor never points into the middle of an event.

import { LIMITS } from '../../../protocol/limits.ts';
import { JoinedLog } from '../../process/joined-log.ts';
import type { Excerpt } from '../../process/log-file.ts';
import { lastLines, plainLines } from '../../process/plain-text.ts';
import { PROFILES } from '../../profiles/index.ts';
import { printsEvents } from '../../profiles/profile.ts';
import type { Shown, Stream } from '../../profiles/stream.ts';
import type { StoredLaunch } from '../../store/launches.ts';

/** Bytes read at a time. A third of the limit, because an invalid UTF-8 byte becomes three when replaced. */
const PAGE_BYTES = Math.floor(LIMITS.outputBytes / 3);
/** A longer event holds a file or a picture, and is not parsed. */
const EVENT_BYTES = 4 * 1024 * 1024;
/** How far back to search for the last lines. Most events are not shown, so those lines may be far from the end. */
const LOOK_BACK_BYTES = 32 * PAGE_BYTES;
const EVENT_START = /^\{"\w+":["\d]/;
const UNREADABLE_EVENT = "[saidso: one of the agent's events could not be read]";

interface Page {
  shown: Shown[];
  /** Where the next page begins. */
  end: number;
  /** If the page ends in the middle of a streamed message: where that message begins, in the log and in `shown`. */
  open: { from: number; index: number } | undefined;
}

/**
 * The event formats to try, or undefined for a plain log. The agent's own is first; an earlier attempt may have run another
 * agent.
 */
export function streamsOf(launch: StoredLaunch | undefined): Stream[] | undefined {
  if (!launch?.agent) return undefined;
  const own = PROFILES[launch.agent].stream;
  const all = Object.values(PROFILES).map(({ stream }) => stream);
  return printsEvents(own, launch.command ?? []) ? [...new Set([own, ...all])] : undefined;
}

function isWorthShowing(shown: Shown | undefined): shown is Shown {
  return typeof shown === 'string' ? shown.trim() !== '' : typeof shown?.piece === 'string';
}

function showLine(line: string, streams: Stream[]): Shown[] {
  if (!line.startsWith('{"')) return [line];
  let event: { type?: unknown };
  try {
    event = JSON.parse(line);
  } catch {
    return [EVENT_START.test(line) ? UNREADABLE_EVENT : line];
  }
  if (typeof event.type !== 'string') return [line];
  for (const stream of streams) {
    try {
      const shown = stream.show(event as never)?.filter(isWorthShowing);
      if (shown?.length) return shown;
    } catch {
      // The event is not in this agent's format. Try the next.
    }
  }
  return [];
}

function isEventAt(log: JoinedLog, position: number): boolean {
  return log.read(position, position + 1).toString() === '{';
}

/** The whole lines that begin in the next PAGE_BYTES, and before `to`. With `isLast`, an unfinished line counts as whole. */
function readPage(log: JoinedLog, streams: Stream[], from: number, to: number, isLast: boolean): Page {
  const bytes = log.read(from, Math.min(to, from + PAGE_BYTES));
  const page: Page = { shown: [], end: from, open: undefined };
  const add = (shown: Shown[], end: number): void => {
    page.open = typeof shown.at(-1) === 'object' ? (page.open ?? { from: page.end, index: page.shown.length }) : undefined;
    page.shown.push(...shown);
    page.end = end;
  };
  for (let end = bytes.indexOf('\n'); end !== -1; end = bytes.indexOf('\n', end + 1))
    add(showLine(bytes.toString('utf8', page.end - from, end), streams), from + end + 1);
  if (page.end > from || bytes.length === 0) return page;

  // The first line is longer than a page, or unfinished.
  if (!isEventAt(log, from) && bytes.length === PAGE_BYTES) add([bytes.toString()], from + PAGE_BYTES);
  else {
    const end = log.nextLine(from) ?? (isLast ? log.size : undefined);
    if (end !== undefined) add(end - from > EVENT_BYTES ? [] : showLine(log.read(from, end).toString().trimEnd(), streams), end);
  }
  return page;
}

function linesOf(shown: Shown[]): string[] {
  const texts: string[] = [];
  for (const [at, each] of shown.entries()) {
    if (typeof each === 'string') texts.push(each);
    else texts.push((typeof shown[at - 1] === 'object' ? texts.pop() : '') + each.piece);
  }
  return texts.flatMap((text) => plainLines(text.replace(/\n+$/, '').toWellFormed()));
}

/** An unfinished line of plain text is shown, as in any log. An unfinished event is not, unless `isLast`. */
function readBetween(log: JoinedLog, streams: Stream[], from: number, to: number, isLast: boolean): Omit<Page, 'open'> {
  const pages: Shown[][] = [];
  let end = from;
  while (end < to) {
    const page = readPage(log, streams, end, to, isLast || !isEventAt(log, end));
    if (page.end === end) break;
    pages.push(page.shown);
    end = page.end;
  }
  return { shown: pages.flat(), end };
}

export function readEventsEnd(path: string, streams: Stream[], count: number, isLast: boolean): Excerpt & { isCut: boolean } {
  return JoinedLog.with(path, (log) => {
    let [shown, lines]: [Shown[], string[]] = [[], []];
    let [from, end] = [log.size, log.size];
    // One line more than is asked for, because the first may be the rest of a message.
    for (let back = PAGE_BYTES; lines.length <= count && from > 0 && back <= LOOK_BACK_BYTES; back *= 2) {
      const start = back >= log.size ? 0 : (log.nextLine(log.size - back) ?? from);
      const earlier = readBetween(log, streams, start, from, isLast);
      if (from === log.size) end = earlier.end;
      [shown, from] = [[...earlier.shown, ...shown], start];
      lines = linesOf(shown);
    }
    const text = lastLines(lines, count, LIMITS.outputBytes);
    const isCut = (lines.length < count && from > 0) || Buffer.byteLength(text) > LIMITS.outputBytes - 4;
    return { text, cursor: log.cursorAt(end), hasMore: false, isCut };
  });
}

/** A streamed message is held back until it ends, like an unfinished line, unless it fills a page. */
export function readEventsAfter(path: string, streams: Stream[], cursor: string, isLast: boolean): Excerpt {
  return JoinedLog.with(path, (log) => {
    const first = log.positionOf(cursor);
    let [from, page] = [first, readPage(log, streams, first, log.size, isLast)];
    // Skip pages with nothing to show, because an empty reply makes the reader pause.
    while (page.shown.length === 0 && page.end > from && page.end - first < LOOK_BACK_BYTES)
      [from, page] = [page.end, readPage(log, streams, page.end, log.size, isLast)];
    const isStuck = page.open?.from === from && (isLast || log.size - from > PAGE_BYTES);
    const held = isStuck || (isLast && page.end === log.size) ? undefined : page.open;
    const [lines, end] = [linesOf(page.shown.slice(0, held?.index)), held?.from ?? page.end];
    const text = lines.map((line) => `${line}\n`).join('');
    return { text: truncateToReply(text), cursor: log.cursorAt(end), hasMore: end < log.size };
  });
}

/** Only a single message can be too long for a reply. */
function truncateToReply(text: string): string {
  return Buffer.byteLength(text) <= LIMITS.outputBytes ? text : `${text.slice(0, PAGE_BYTES - 2).toWellFormed()}…\n`;
}
