// Follows a pane by comparing captures. A pane has no offsets: its old lines scroll away, and its last may still be growing.
import { hash } from 'node:crypto';

const ANCHOR_LINES = 5;
/** What is shown again when a program has redrawn its screen. */
const SCREENFUL = 24;

function digestOf(lines: string[]): string {
  return hash('sha1', lines.join('\n'), 'base64url');
}

function anchorBefore(lines: string[], at: number): string {
  return digestOf(lines.slice(Math.max(0, at - ANCHOR_LINES), at));
}

/** Names the last line: where it was, what came before it, and what it held. */
export function cursorAtEnd(lines: string[]): string {
  const last = Math.max(0, lines.length - 1);
  return `${last}:${anchorBefore(lines, last)}:${digestOf(lines.slice(last))}`;
}

export function linesAfter(lines: string[], cursor: string): string[] {
  const [place, anchor, content] = cursor.split(':');
  // As old lines go, it can only have moved up.
  for (let at = Math.min(Number(place), lines.length - 1); at >= 0; at--) {
    if (anchorBefore(lines, at) === anchor) return lines.slice(digestOf([lines[at] as string]) === content ? at + 1 : at);
  }
  return lines.slice(-SCREENFUL);
}
