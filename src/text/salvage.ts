import { LIMITS } from '../../protocol/limits.ts';

const CUT = '\n[saidso: the rest was cut]';

/** Cuts a text to `maxBytes`, marks the cut, and replaces invalid Unicode. */
export function salvageText(text: string, maxBytes: number = LIMITS.textBytes): string {
  const whole = text.toWellFormed();
  if (Buffer.byteLength(whole) <= maxBytes) return whole;
  const { read } = new TextEncoder().encodeInto(whole, new Uint8Array(maxBytes - CUT.length));
  return whole.slice(0, read) + CUT;
}
