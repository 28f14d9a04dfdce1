import { fstatSync } from 'node:fs';

const CODES = { bold: 1, dim: 2, inverse: 7, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Colour = keyof typeof CODES;

let isColoured: boolean | undefined;

/** Agents read through a pipe, and fstat detects that without loading node:tty. */
function isTerminal(): boolean {
  return fstatSync(1).isCharacterDevice() && process.getBuiltinModule('node:tty').isatty(1);
}

export function paint(colour: Colour | undefined, text: string): string {
  isColoured ??= !process.env.NO_COLOR && process.env.TERM !== 'dumb' && isTerminal();
  return isColoured && colour && text !== '' ? `\x1b[${CODES[colour]}m${text}\x1b[0m` : text;
}

/** Indents untrusted text, so that none of its lines can pass for saidso's own. */
export function indent(text: string): string {
  return text.trimEnd().replace(/^(?=.)/gm, '  ');
}

export function lines(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n');
}
