// Compiling would be a third of what a command adds to Node's own start, so the build saves the bytecode of the busiest bundles.
// V8 checks only the source's length, and not which Node made the code. So Node's version and the source precede the bytecode.
import { readFileSync } from 'node:fs';

function headerFor(source: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`${process.version} ${process.arch} ${source.length}\n`), source]);
}

/** Undefined unless the file holds the bytecode of exactly this source, for this Node. */
export function savedBytecode(path: string, source: Buffer): Buffer | undefined {
  try {
    const [saved, header] = [readFileSync(path), headerFor(source)];
    return header.equals(saved.subarray(0, header.length)) ? saved.subarray(header.length) : undefined;
  } catch {
    return undefined;
  }
}
