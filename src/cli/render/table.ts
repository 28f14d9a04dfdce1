import cliTruncate from 'cli-truncate';
import stringWidth from 'string-width';
import { type Colour, paint } from './style.ts';

export type Cell = string | { text: string; colour: Colour | undefined };

const GAP = 2;
const MIN_WIDTH = 6;
const MIN_FILLER_WIDTH = 14;
/** Text in which every character takes one column. Measuring any other text is most of the time that a long table takes. */
const SINGLE_WIDTH = /^[ -~…│├└]*$/;

function widthOf(text: string): number {
  return SINGLE_WIDTH.test(text) ? text.length : stringWidth(text);
}

/** Cuts between whole characters, by the columns that they take on a terminal. */
export function clip(text: string, width: number): string {
  if (width > 0 && SINGLE_WIDTH.test(text)) return text.length > width ? `${text.slice(0, width - 1)}…` : text;
  // A long text is cut roughly first, because measuring is slow. 16 code units for each column is enough even for joined emoji.
  return cliTruncate(text.length > width * 16 ? `${text.slice(0, width * 16).toWellFormed()}…` : text, width);
}

function textOf(cell: Cell | undefined): string {
  return typeof cell === 'object' ? cell.text : (cell ?? '');
}

/** Aligned rows under a dim heading, without empty columns. Past `maxWidth`, `filler` shrinks first, then the widest column. */
export function table(heading: string[], rows: Cell[][], maxWidth = Number.POSITIVE_INFINITY, filler?: string): string[] {
  const shown = heading.map((_, at) => at).filter((at) => rows.some((row) => textOf(row[at]) !== ''));
  const all = [heading.map((text): Cell => ({ text, colour: 'dim' })), ...rows];
  const widths = shown.map((at) => all.reduce((widest, row) => Math.max(widest, widthOf(clip(textOf(row[at]), 200))), 0));
  const fillerAt = shown.findIndex((at) => heading[at] === filler);
  while (widths.reduce((sum, width) => sum + width + GAP, -GAP) > maxWidth) {
    const widest = Math.max(...widths);
    if ((widths[fillerAt] ?? 0) > MIN_FILLER_WIDTH) widths[fillerAt] = (widths[fillerAt] as number) - 1;
    else if (widest > MIN_WIDTH) widths[widths.lastIndexOf(widest)] = widest - 1;
    else if (widths.length > 1) widths.pop();
    else break;
  }
  const renderCell = (cell: Cell | undefined, width: number): string => {
    const text = clip(textOf(cell), width);
    return paint(typeof cell === 'object' ? cell.colour : undefined, text) + ' '.repeat(width - widthOf(text) + GAP);
  };
  return all.map((row) =>
    widths
      .map((width, at) => renderCell(row[shown[at] as number], width))
      .join('')
      .trimEnd(),
  );
}

/** The terminal's width. A pipe gets whole lines. */
export function pageWidth(): number {
  return process.stdout.columns || Number.POSITIVE_INFINITY;
}
