import { isUtf8 } from 'node:buffer';
import { SaidsoError } from '../../protocol/errors.ts';

function unreadable(source: string, cause: string): SaidsoError {
  return new SaidsoError('invalid_params', `${source} ${cause}.`, 'Save it as UTF-8, or convert it: iconv -f ENCODING -t UTF-8');
}

/** ASCII in UTF-16 is also valid UTF-8, with a NUL for every other byte. */
function looksLikeBareUtf16(bytes: Buffer): boolean {
  if (bytes.length < 4 || bytes.length % 2 !== 0 || !bytes.includes(0)) return false;
  // In other scripts only the line end gives it away.
  if (/^(0a00|000a)$/.test(bytes.toString('hex', bytes.length - 2)) && (!isUtf8(bytes) || bytes.includes('\r\0\n'))) return true;
  const zeros = (parity: number): number => bytes.reduce((sum, byte, at) => sum + Number(byte === 0 && at % 2 === parity), 0);
  const [even, odd] = [zeros(0), zeros(1)];
  return Math.max(even, odd) >= bytes.length * 0.4 && Math.min(even, odd) === 0;
}

function decodeUtf16(bytes: Buffer, source: string): string {
  if (bytes.length % 2 !== 0) throw unreadable(source, 'is UTF-16 that ends in half a character');
  const body = Buffer.from(bytes.subarray(2));
  const text = (bytes[0] === 0xfe ? body.swap16() : body).toString('utf16le');
  if (!text.isWellFormed()) throw unreadable(source, 'is damaged UTF-16');
  return text;
}

/** Text as someone saved it. UTF-8 is kept byte for byte; a byte-order mark names the encoding and is no part of the text. */
export function decodeText(bytes: Buffer, source: string): string {
  const mark = bytes.toString('hex', 0, 4);
  if (mark === 'fffe0000' || mark === '0000feff') throw unreadable(source, 'is UTF-32');
  if (mark.startsWith('fffe') || mark.startsWith('feff')) return decodeUtf16(bytes, source);
  if (looksLikeBareUtf16(bytes)) throw unreadable(source, 'looks like UTF-16 without a byte-order mark');
  if (!isUtf8(bytes)) {
    const lines = bytes.toString('latin1').split('\n');
    const line = lines.findIndex((each) => !isUtf8(Buffer.from(each, 'latin1'))) + 1;
    throw unreadable(source, `is not valid UTF-8 on line ${line}; it may be Windows-1252 or binary`);
  }
  return bytes.toString('utf8', mark.startsWith('efbbbf') ? 3 : 0);
}

/** With U+FFFD for whatever cannot be read. */
export function decodeLoosely(bytes: Buffer): string {
  return new TextDecoder({ fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)]).decode(bytes);
}
