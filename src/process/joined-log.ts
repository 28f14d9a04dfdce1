import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { systemCode } from '../../protocol/errors.ts';
import { logFiles } from './log-file.ts';

const SCAN_BYTES = 256 * 1024;

interface Part {
  file: number;
  inode: number;
  /** The file's offset in the joined log. */
  start: number;
  size: number;
}

/** Reads a log and its rotated file as one byte sequence, because a rotation can split a line. */
export class JoinedLog {
  readonly #parts: Part[] = [];
  size = 0;

  static with<T>(path: string, use: (log: JoinedLog) => T): T {
    const log = new JoinedLog();
    try {
      // Open the newer file first. If a rotation happens in between, that file is opened twice instead of being missed.
      for (const each of logFiles(path).reverse()) log.#prepend(each);
      return use(log);
    } finally {
      for (const { file } of log.#parts) closeSync(file);
    }
  }

  #prepend(path: string): void {
    let file: number;
    try {
      file = openSync(path, 'r');
    } catch (error) {
      if (systemCode(error) === 'ENOENT') return;
      throw error;
    }
    const { ino: inode, size } = fstatSync(file);
    if (this.#parts[0]?.inode === inode) closeSync(file);
    else {
      for (const part of this.#parts) part.start += size;
      this.#parts.unshift({ file, inode, start: 0, size });
      this.size += size;
    }
  }

  /** Returns 0 if rotation has removed the cursor's file. */
  positionOf(cursor: string): number {
    const [inode, offset = 0] = cursor.split(':').map((part) => Math.abs(Number.parseInt(part, 10)) || 0);
    const part = this.#parts.find((each) => each.inode === inode);
    return part ? part.start + (offset > part.size ? 0 : offset) : 0;
  }

  cursorAt(position: number): string {
    const part = this.#parts.findLast(({ start }) => start <= position);
    return part ? `${part.inode}:${position - part.start}` : '0:0';
  }

  read(from: number, to: number): Buffer {
    const bytes = Buffer.alloc(Math.max(0, Math.min(to, this.size) - from));
    for (const { file, start, size } of this.#parts) {
      const [first, last] = [Math.max(from, start), Math.min(from + bytes.length, start + size)];
      if (first < last) readSync(file, bytes, first - from, last - first, first - start);
    }
    return bytes;
  }

  /** The position after the next line end. Undefined if there is none yet. */
  nextLine(from: number): number | undefined {
    for (let at = from; at < this.size; at += SCAN_BYTES) {
      const found = this.read(at, at + SCAN_BYTES).indexOf('\n');
      if (found !== -1) return at + found + 1;
    }
    return undefined;
  }
}
