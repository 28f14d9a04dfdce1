// Compiling would be a third of what a command adds to Node's own start, so the build saves the bytecode of the busiest bundles.
// V8 checks only the length of the source, and not which build of Node made the code. So both are saved in front of it.
import { readFileSync } from 'node:fs';

function originOf(source: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`${process.version} ${process.arch} ${source.length}\n`), source]);
}

/** Undefined unless the file holds the bytecode of this very source. */
export function savedBytecode(path: string, source: Buffer): Buffer | undefined {
  try {
    const [saved, origin] = [readFileSync(path), originOf(source)];
    return origin.equals(saved.subarray(0, origin.length)) ? saved.subarray(origin.length) : undefined;
  } catch {
    return undefined;
  }
}
