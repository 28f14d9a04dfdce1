// Looks on a pane's screen for reasons not to type. These are heuristics, so they may only forbid typing, never allow it.

import { realpathSync, statSync } from 'node:fs';
import { expandTilde } from '../home/paths.ts';

export interface Screen {
  lines: string[];
  /** `lines`, with dim and coloured text blanked out. Typed text is unstyled, and placeholders are styled. */
  unstyledLines: string[];
  cursorColumn: number;
  cursorRow: number;
}

/** How many of the last lines are searched for a prompt or a question. */
const LAST_LINES = 8;
const FRAME = /^[\s│┃|╭╰─]+|(?<![\s│┃|╮╯─])[\s│┃|╮╯─]+$/g;
const LABELLED_PATH = /\b(?:(?:cwd|workdir|workspace|directory|folder|project|repo(?:sitory)?)\s*[:=]|working in:?)\s*([~/].*)/i;
/** A path that is alone on its line, in a shell prompt, or at the start of a status bar. */
const BARE_PATH = /^(?:\S+@\S+:)?([~/]\S*?)(?:[$#%](?:\s.*)?|\s+[(·].*|\s{2}.*)?$/;
const PROMPT = /^(\S*[>❯›»▌→➜λ$#%*!])?$/;
const INPUT_LINE = /^[>❯›»▌](\s|$)/;
/** A yes-or-no question, a numbered choice, or the keys of a menu. */
const CONFIRMATION = /[[(]y(es)?\/no?[\])]|^[>❯›●]\s*\d\.\s|↑\/?↓ to |enter to (confirm|select)/i;

/** Parses a capture that has colour sequences, as from `capture-pane -e`. */
export function readScreen(captured: string, cursorColumn: number, cursorRow: number): Screen {
  let [text, plain, isDim, isColoured] = ['', '', false, false];
  for (const [at, part] of captured.split(/\p{Cc}\[([\d;:]*)m/u).entries()) {
    if (at % 2 === 0) {
      text += part;
      plain += isDim || isColoured ? part.replace(/./gu, ' ') : part;
      continue;
    }
    for (const [code] of (part || '0').matchAll(/[345]8;5;\d+|[345]8;2;\d+;\d+;\d+|[\d:]+/g)) {
      if (['0', '2', '22'].includes(code)) isDim = code === '2';
      if (/^(0|[39]\d\b.*)$/.test(code)) isColoured = code !== '0' && code !== '39';
    }
  }
  return { lines: text.split('\n'), unstyledLines: plain.split('\n'), cursorColumn, cursorRow };
}

/**
 * For a terminal that does not report its cursor. Assumes that the cursor is after the last prompt, or else after the last text.
 */
export function readScreenWithoutCursor(captured: string): Screen {
  const screen = readScreen(captured, 0, 0);
  const last = screen.lines.findLastIndex((line) => line.trim() !== '');
  const prompt = screen.lines.findLastIndex((line, row) => row > last - LAST_LINES && INPUT_LINE.test(unframed(line)));
  const line = [...(screen.lines[prompt === -1 ? last : prompt] ?? '')];
  const cursorColumn = prompt === -1 ? line.length : line.findIndex((character) => INPUT_LINE.test(character)) + 2;
  return { ...screen, cursorRow: Math.max(0, prompt === -1 ? last : prompt), cursorColumn };
}

function directoryShown(shown: string): string | undefined {
  try {
    const path = realpathSync.native(expandTilde(shown));
    return statSync(path).isDirectory() ? path : undefined;
  } catch {
    return undefined;
  }
}

function unframed(line: string): string {
  return line.replace(FRAME, '');
}

function lastDirectory(lines: string[], pattern: RegExp): string | undefined {
  const shown = lines.flatMap((line) => pattern.exec(unframed(line))?.[1] ?? []).filter((path) => path !== '/');
  return shown.map((path) => directoryShown(path) ?? directoryShown(path.split(/\s/)[0] as string)).findLast(Boolean);
}

/** The last directory that the screen shows, unless that directory contains `cwd` or is inside `cwd`. */
export function otherWorkspace({ lines }: Screen, cwd: string): string | undefined {
  const shown = lastDirectory(lines, LABELLED_PATH) ?? lastDirectory(lines, BARE_PATH);
  const contains = (outer: string, inner: string): boolean => `${inner}/`.startsWith(outer === '/' ? outer : `${outer}/`);
  return shown === undefined || contains(shown, cwd) || contains(cwd, shown) ? undefined : shown;
}

export function asksQuestion({ lines }: Screen): boolean {
  const lastLines = lines.filter((line) => line.trim() !== '').slice(-LAST_LINES);
  return lastLines.some((line) => CONFIRMATION.test(unframed(line)));
}

/** Whether Enter would submit a person's draft, or answer a question that is meant for a person. */
export function awaitsPerson(screen: Screen): boolean {
  const { lines, unstyledLines, cursorRow, cursorColumn } = screen;
  const isAtPrompt = PROMPT.test(unframed([...(lines[cursorRow] ?? '')].slice(0, cursorColumn).join('')));
  // Skip the cursor's cell: some agents draw the cursor in reverse video, over a placeholder.
  const afterCursor = unframed([...(unstyledLines[cursorRow] ?? '')].slice(cursorColumn + 1).join(''));
  // Other agents leave the real cursor below their input box, which is recognised by its bottom border.
  const boxRow = lines.findLastIndex((line) => INPUT_LINE.test(unframed(line)));
  const isBoxed = boxRow !== cursorRow && lines.slice(boxRow + 1).some((line) => line.includes('───'));
  const inBox = isBoxed
    ? unframed(unstyledLines[boxRow] ?? '')
        .replace(INPUT_LINE, '')
        .trim()
        .slice(1)
    : '';
  return !isAtPrompt || afterCursor !== '' || inBox !== '' || asksQuestion(screen);
}
