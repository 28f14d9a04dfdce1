// Follows a pane's output by comparing captures. Offsets would not work: old lines scroll away, and the last line may still grow.
import { hash } from 'node:crypto';

const ANCHOR_LINES = 5;
/** How many lines are repeated when a program has redrawn its screen. */
const SCREENFUL = 24;
const MAX_SCREEN_ROWS = 200;

function digestOf(lines: string[]): string {
  return hash('sha1', lines.join('\n'), 'base64url');
}

function anchorBefore(lines: string[], at: number): string {
  return digestOf(lines.slice(Math.max(0, at - ANCHOR_LINES), at));
}

/**
 * A cursor is the last line's index, then three digests: of the lines just before that line, of that line, and of the first line.
 */
export function cursorAtEnd(lines: string[]): string {
  const last = Math.max(0, lines.length - 1);
  return `${last}:${anchorBefore(lines, last)}:${digestOf(lines.slice(last))}:${digestOf(lines.slice(0, 1))}`;
}

/** `hasGap` means that the cursor's line has scrolled out of the history. */
export function linesAfter(lines: string[], cursor: string): { added: string[]; hasGap: boolean } {
  const [place, anchor, content, top] = cursor.split(':');
  // The line's index falls as old lines scroll away, so that is tried first. It rises when herdr adds the history after an exit.
  const indexes = [...lines.keys()].reverse();
  const likeliestFirst = [...indexes.filter((at) => at <= Number(place)), ...indexes.filter((at) => at > Number(place))];
  const at = likeliestFirst.find((each) => anchorBefore(lines, each) === anchor);
  if (at !== undefined) return { added: lines.slice(digestOf([lines[at] as string]) === content ? at + 1 : at), hasGap: false };
  if (digestOf(lines.slice(0, 1)) !== top) return { added: lines, hasGap: lines.length > MAX_SCREEN_ROWS };
  return { added: lines.slice(Math.max(0, Math.min(Number(place), lines.length) - SCREENFUL)), hasGap: false };
}
