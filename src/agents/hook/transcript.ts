import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';

const TAIL_BYTES = 256 * 1024;

/** The size of Gemini's latest request, by its transcript: 0 if that does not say, and undefined if there is none. */
export function contextTokensIn(path: unknown): number | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path as string, constants.O_RDONLY | constants.O_NONBLOCK);
    const tail = Buffer.allocUnsafe(TAIL_BYTES);
    const length = readSync(descriptor, tail, 0, TAIL_BYTES, Math.max(0, fstatSync(descriptor).size - TAIL_BYTES));
    if (length === 0) return undefined;
    const counts = [...tail.toString('latin1', 0, length).matchAll(/"tokens":\s*\{\s*"input":\s*(\d{1,15})/g)];
    return Number(counts.at(-1)?.[1] ?? 0);
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
