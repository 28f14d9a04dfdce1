import { LIMITS } from '../../protocol/limits.ts';

const CUT = '\n[saidso: the rest was cut]';

/** As much of a text as fits, as valid Unicode. */
export function salvageText(text: string, maxBytes: number = LIMITS.textBytes): string {
  const whole = text.toWellFormed();
  if (Buffer.byteLength(whole) <= maxBytes) return whole;
  const { read } = new TextEncoder().encodeInto(whole, new Uint8Array(maxBytes - CUT.length));
  return whole.slice(0, read) + CUT;
}
