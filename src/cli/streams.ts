// Blocking reads and writes: nothing is still in a buffer at exit, and a failed write is known before the next step.
import { fstatSync, readSync, statSync, writeSync } from 'node:fs';
import { messageOf, systemCode } from '../../protocol/errors.ts';

/** Standard output cannot be written. The message is empty if the reader has only closed the pipe. */
export class OutputLost extends Error {
  override readonly name = 'OutputLost';

  /** Each bundle holds its own copy of this class. */
  static override [Symbol.hasInstance](value: unknown): value is OutputLost {
    return (value as Error | undefined)?.name === 'OutputLost';
  }
}

/** Repeats a read or write until it goes through, because another process may have made the descriptor non-blocking. */
export function retryOnEagain(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if (systemCode(error) !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
}

/** Node replaces a closed standard output with /dev/null, opened for reading too. A shell's >/dev/null is write-only. */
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
    for (let at = 0; at < bytes.length; ) at += retryOnEagain(() => writeSync(descriptor, bytes, at));
  } catch (error) {
    if (descriptor === 1) throw new OutputLost(systemCode(error) === 'EPIPE' ? '' : messageOf(error));
  }
}
