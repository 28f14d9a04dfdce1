// Text from standard input or a file.
import { fstatSync, openSync, readSync } from 'node:fs';
import { messageOf, SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { decodeLoosely, decodeText } from '../text/decode.ts';
import { salvageText } from '../text/salvage.ts';
import { retryOnEagain, write } from './streams.ts';

export const STANDARD_INPUT = 0;
// UTF-16 takes up to twice the room of UTF-8, plus two bytes for its byte-order mark.
const MAX_BYTES = 2 * LIMITS.textBytes + 2;

export interface ReadText {
  /** If `damage` is set, only the part that could be read. */
  text: string;
  damage?: SaidsoError;
}

/** Stops reading once the input is known to be too long. */
function readBytes(descriptor: number): Buffer {
  if (fstatSync(descriptor).isCharacterDevice() && process.getBuiltinModule('node:tty').isatty(descriptor)) {
    write(2, 'Type the text, then Ctrl-D on a line of its own.\n');
  }
  const chunks: Buffer[] = [];
  for (let total = 0; total <= MAX_BYTES; ) {
    const chunk = Buffer.allocUnsafe(65_536);
    const length = retryOnEagain(() => readSync(descriptor, chunk));
    if (length === 0) break;
    chunks.push(chunk.subarray(0, length));
    total += length;
  }
  return Buffer.concat(chunks);
}

export function readText(source: string | typeof STANDARD_INPUT): ReadText {
  const name = source === STANDARD_INPUT ? 'Standard input' : source;
  let bytes: Buffer = Buffer.alloc(0);
  try {
    bytes = readBytes(source === STANDARD_INPUT ? source : openSync(source, 'r'));
    const text = bytes.length > MAX_BYTES ? undefined : decodeText(bytes, name);
    if (text !== undefined && Buffer.byteLength(text) <= LIMITS.textBytes) return { text };
    const message = `${name} is longer than ${LIMITS.textBytes} bytes (1 MiB).`;
    throw new SaidsoError('limit_exceeded', message, 'Put the text in a file, and send a summary with its path.');
  } catch (error) {
    const next = 'Pipe the text in, or give it as an argument.';
    const damage =
      error instanceof SaidsoError
        ? error
        : new SaidsoError('invalid_params', `${name} cannot be read: ${messageOf(error)}.`, next);
    return { text: salvageText(decodeLoosely(bytes)), damage };
  }
}
