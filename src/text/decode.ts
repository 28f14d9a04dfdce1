import { SaidsoError } from '../../protocol/errors.ts';

/** UTF-8, unless a byte-order mark says UTF-16. UTF-32's mark starts like UTF-16's, and is not taken for it. */
function encodingOf(bytes: Buffer): string {
  const mark = bytes.toString('hex', 0, 4);
  return mark.startsWith('feff') ? 'utf-16be' : /^fffe(?!0000)/.test(mark) ? 'utf-16le' : 'utf-8';
}

/** Decodes a file or standard input, and drops its byte-order mark. Throws if the bytes are invalid. */
export function decodeText(bytes: Buffer, source: string): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    const message = `${source} is not valid ${encodingOf(bytes).toUpperCase()}.`;
    throw new SaidsoError('invalid_params', message, 'Save it as UTF-8, or convert it: iconv -f ENCODING -t UTF-8');
  }
}

/** As decodeText, but invalid bytes become U+FFFD. */
export function decodeLoosely(bytes: Buffer): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}
