// Blocking reads and writes: nothing is still in a buffer at exit, and a failed write is known before the next step.
import { fstatSync, readSync, statSync, writeSync } from 'node:fs';
import { messageOf, SaidsoError, systemCode } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { decodeText } from '../text/decode.ts';

/** Our output cannot be written. The message is empty when its reader has simply gone. */
export class OutputLost extends Error {
  override readonly name = 'OutputLost';

  /** Each bundle holds its own copy of this class. */
  static override [Symbol.hasInstance](value: unknown): value is OutputLost {
    return (value as Error | undefined)?.name === 'OutputLost';
  }
}

/** A descriptor that another process made non-blocking says EAGAIN where it would have blocked. */
function patiently(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if (systemCode(error) !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
}

/** Node puts /dev/null, open for reading too, in place of a closed standard output. A shell's >/dev/null only writes. */
export function isOutputClosed(): boolean {
  try {
    const output = fstatSync(1);
    return output.isCharacterDevice() && output.rdev === statSync('/dev/null').rdev && readSync(1, Buffer.alloc(1)) === 0;
  } catch {
    return false;
  }
}

export function write(descriptor: 1 | 2, text: string): void {
  const bytes = Buffer.from(text);
  try {
    for (let at = 0; at < bytes.length; ) at += patiently(() => writeSync(descriptor, bytes, at));
  } catch (error) {
    if (descriptor === 1) throw new OutputLost(systemCode(error) === 'EPIPE' ? '' : messageOf(error));
  }
}

/** Stops reading once it has more than `maxBytes`. */
function readInput(maxBytes: number): Buffer {
  const chunks: Buffer[] = [];
  for (let total = 0; total <= maxBytes; ) {
    const chunk = Buffer.allocUnsafe(65_536);
    const length = patiently(() => readSync(0, chunk));
    if (length === 0) break;
    chunks.push(chunk.subarray(0, length));
    total += length;
  }
  return Buffer.concat(chunks);
}

export function readInputText(): string {
  // UTF-16 takes up to twice the room, and a byte-order mark is no part of the text.
  const maxBytes = 2 * LIMITS.textBytes + 2;
  let bytes: Buffer;
  try {
    if (fstatSync(0).isCharacterDevice() && process.getBuiltinModule('node:tty').isatty(0)) {
      write(2, 'Type the text, then Ctrl-D on a line of its own.\n');
    }
    bytes = readInput(maxBytes);
  } catch (error) {
    throw new SaidsoError(
      'invalid_params',
      `Standard input cannot be read: ${messageOf(error)}.`,
      'Pipe the text in, or give it as an argument.',
    );
  }
  const text = bytes.length > maxBytes ? undefined : decodeText(bytes, 'Standard input');
  if (text !== undefined && Buffer.byteLength(text) <= LIMITS.textBytes) return text;
  const message = `Standard input is longer than ${LIMITS.textBytes} bytes (1 MiB). Nothing was sent.`;
  throw new SaidsoError('limit_exceeded', message, 'Put the text in a file, and send a summary with its path.');
}
