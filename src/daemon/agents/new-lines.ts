// Reads a growing JSON Lines file in slices, so that a large file neither fills memory nor blocks other callers.

import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Bookmark } from '../../store/readings.ts';

type Position = Pick<Bookmark, 'inode' | 'offset'>;

interface Slice extends Position {
  length: number;
}

const BLOCK_BYTES = 64 * 1024;
const NEWLINE = 10;

/** Shared by all reads. The buffer is uninitialised, so its pages take no memory until a long line uses them. */
let buffer: Buffer | undefined;

/** Returns the number of bytes consumed. An unfinished line is left for the next read, unless it overflows the buffer. */
function readLines(file: number, offset: number, onLine: (line: string) => void): number {
  buffer ??= Buffer.allocUnsafeSlow(LIMITS.transcriptLineBytes);
  let [length, end] = [0, 0];
  while (end === 0 && length < buffer.length) {
    const read = readSync(file, buffer, length, BLOCK_BYTES, offset + length);
    const last = buffer.subarray(length, length + read).lastIndexOf(NEWLINE);
    if (last === -1 && read < BLOCK_BYTES) return 0;
    if (last !== -1) end = length + last + 1;
    length += read;
  }
  for (let start = 0; start < end; ) {
    const next = buffer.indexOf(NEWLINE, start) + 1;
    onLine(buffer.toString('utf8', start, next));
    start = next;
  }
  // Skip an overlong line. Its remainder is read later as a line, and is ignored because it is not valid JSON.
  return end || length;
}

function open(path: string): number | undefined {
  try {
    return openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch {
    return undefined;
  }
}

/**
 * Reads about `room` bytes, or to the end of the file. A file that was replaced or truncated is read from its start. Undefined if
 * the file has nothing new or cannot be opened.
 */
export function readNewLines(path: string, from: Position, room: number, onLine: (line: string) => void): Slice | undefined {
  const file = open(path);
  if (file === undefined) return undefined;
  try {
    const stats = fstatSync(file);
    const inode = String(stats.ino);
    const start = from.inode === inode && from.offset <= stats.size ? from.offset : 0;
    let length = 0;
    for (let read = 1; stats.isFile() && read > 0 && length < room && start + length < stats.size; length += read)
      read = readLines(file, start + length, onLine);
    return length === 0 ? undefined : { inode, offset: start + length, length };
  } finally {
    closeSync(file);
  }
}
