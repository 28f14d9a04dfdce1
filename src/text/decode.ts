import { SaidsoError } from '../../protocol/errors.ts';

/** Only a byte-order mark selects another encoding than UTF-8. That of UTF-32 starts like UTF-16's, and selects none. */
function encodingOf(bytes: Buffer): string {
  const mark = bytes.toString('hex', 0, 4);
  return mark.startsWith('feff') ? 'utf-16be' : /^fffe(?!0000)/.test(mark) ? 'utf-16le' : 'utf-8';
}

/** Text as someone saved it. The byte-order mark is no part of it. */
export function decodeText(bytes: Buffer, source: string): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    const message = `${source} is not valid ${encodingOf(bytes).toUpperCase()}.`;
    throw new SaidsoError('invalid_params', message, 'Save it as UTF-8, or convert it: iconv -f ENCODING -t UTF-8');
  }
}

/** With U+FFFD for whatever cannot be read. */
export function decodeLoosely(bytes: Buffer): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}
