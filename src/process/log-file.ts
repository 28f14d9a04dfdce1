import { appendFileSync, closeSync, fstatSync, mkdirSync, openSync, readSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { systemCode } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { lastLines, plainLines } from './plain-text.ts';

export const RESTART_MARK = '[saidso: restarted]';

const BLOCK_BYTES = 65_536;
const BLOCKS = 64;
/** A log is rotated above this size. The margin covers one more dd run in each of the two files, and the rest of the home. */
const ROTATE_BYTES = LIMITS.workerLogBytes / 2 - 1.5 * BLOCKS * BLOCK_BYTES;

// Copies a worker's output to its log, and rotates the log, with or without a daemon. A shell and dd use a fraction of Node's
// memory, and dd writes each read at once. Output that cannot be written is still read, because a worker must neither block on
// its log nor die of SIGPIPE. A removed log is not recreated.
// If dd copies fewer blocks than its count and prints no error, the input has ended. So a short output costs one dd run.
const LOG_WRITER = `trap '' HUP INT TERM XFSZ
umask 077
export LC_ALL=C PATH="/usr/bin:/bin\${PATH:+:$PATH}"
while [ -e "$1" ]; do
  [ ! -s "$1" ] || [ "$(wc -c < "$1")" -le ${ROTATE_BYTES} ] || { mv -f "$1" "$1.1" && true > "$1"; }
  case $(dd bs=${BLOCK_BYTES} count=${BLOCKS} 2>&1 >> "$1") in
    0+[0-9]' '*) exit ;;
    *records*) ;;
    *) [ "$(dd bs=${BLOCK_BYTES} count=1 | wc -c)" -gt 0 ] || exit ;;
  esac
done
exec cat`;

export function logFiles(path: string): [older: string, newer: string] {
  return [`${path}.1`, path];
}

/** Creates the log, or marks a restart in an existing log. Returns the command that copies its standard input to the log. */
export function logWriterCommand(path: string): [string, ...string[]] {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  appendFileSync(path, statSync(path, { throwIfNoEntry: false })?.size ? `\n${RESTART_MARK}\n` : '', { mode: 0o600 });
  return ['/bin/sh', '-c', LOG_WRITER, 'saidso-log', path];
}

interface Piece {
  bytes: Buffer;
  /** The file that `bytes` came from, and their offset in that file. */
  inode: number;
  start: number;
  size: number;
}

/** `from` returns the offset to read at. A negative offset counts from the end. */
function readPiece(path: string, from: (inode: number) => number, maxBytes: number): Piece | undefined {
  let file: number;
  try {
    file = openSync(path, 'r');
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return undefined;
    throw error;
  }
  try {
    const { size, ino: inode } = fstatSync(file);
    const wanted = from(inode);
    const start = wanted < 0 ? Math.max(0, size + wanted) : wanted > size ? 0 : wanted;
    const bytes = Buffer.allocUnsafe(Math.min(maxBytes, size - start));
    return { bytes: bytes.subarray(0, readSync(file, bytes, { position: start })), inode, start, size };
  } finally {
    closeSync(file);
  }
}

export interface Excerpt {
  text: string;
  cursor: string;
  /** Whether the log already had more text after `cursor`. */
  hasMore: boolean;
}

export function readLogEnd(path: string, lines: number): Excerpt & { isCut: boolean } {
  const [older, newer] = logFiles(path);
  const end = readPiece(newer, () => -LIMITS.outputBytes, LIMITS.outputBytes);
  const room = LIMITS.outputBytes - (end?.bytes.length ?? 0);
  const before = room > 0 ? readPiece(older, () => -room, room) : undefined;
  // The log may have been rotated between the two reads.
  const pieces = [before?.inode === end?.inode ? undefined : before, end].filter((piece) => piece !== undefined);
  const all = plainLines(Buffer.concat(pieces.map(({ bytes }) => bytes)).toString());
  const last = pieces.at(-1);
  return {
    text: lastLines(all, lines, LIMITS.outputBytes),
    cursor: `${last?.inode ?? 0}:${last?.size ?? 0}`,
    hasMore: false,
    isCut: all.length <= lines + 1 && (pieces[0]?.start ?? 0) > 0,
  };
}

export function cursorAtStart(path: string): string {
  return `${statSync(logFiles(path)[0], { throwIfNoEntry: false })?.ino ?? 0}:0`;
}

/**
 * Reads from a cursor. An unfinished last line is held back, unless the worker has exited (`isLast`) or the line fills a reply.
 */
export function readLogAfter(path: string, cursor: string, isLast: boolean): Excerpt {
  const [inode, offset = 0] = cursor.split(':').map((part) => Number.parseInt(part, 10) || 0);
  const [older, newer] = logFiles(path);
  const rotated = statSync(older, { throwIfNoEntry: false });
  const isBehind = rotated !== undefined && rotated.ino === inode && rotated.size > offset;
  // An invalid UTF-8 byte becomes U+FFFD, which takes three bytes.
  const maxBytes = Math.floor(LIMITS.outputBytes / 3);
  const piece = readPiece(isBehind ? older : newer, (found) => (found === inode ? Math.abs(offset) : 0), maxBytes);
  if (!piece) return { text: '', cursor, hasMore: false };
  const { bytes, start, size } = piece;
  const reachesEnd = start + bytes.length >= size;
  const whole = bytes.lastIndexOf('\n') + 1;
  const length = (reachesEnd ? isLast || isBehind : whole === 0) ? bytes.length : whole;
  const text = plainLines(bytes.toString('utf8', 0, length)).join('\n');
  return { text, cursor: `${piece.inode}:${start + length}`, hasMore: isBehind || !reachesEnd };
}
