// A text that fills the page: a diff, a dispatch, or a worker's output as it comes.

import { type Colour, paint } from '../render/style.ts';
import { fitted, wrapped } from './panels.ts';

const DIFF_COLOURS: Record<string, Colour> = { '+': 'green', '-': 'red', '@': 'cyan' };

export class Pager {
  readonly #title: string;
  readonly #text: string | undefined;
  /** The first visible line. Infinity follows the end as the text grows. */
  #top: number;
  #maxTop = 0;
  #laidOut = { text: '', width: 0, lines: [] as { text: string; colour: Colour | undefined }[] };

  constructor(title: string, text: string | undefined) {
    this.#title = title;
    this.#text = text;
    this.#top = text === undefined ? Number.POSITIVE_INFINITY : 0;
  }

  scroll(lines: number): void {
    const top = Math.max(0, Math.min(this.#top, this.#maxTop) + lines);
    this.#top = top < this.#maxTop ? top : this.#text === undefined ? Number.POSITIVE_INFINITY : this.#maxTop;
  }

  render(output: string, height: number, width: number): { heading: string; lines: string[] } {
    const text = this.#text ?? output;
    if (this.#laidOut.text !== text || this.#laidOut.width !== width) {
      const isDiff = text.startsWith('diff --git');
      const lines = text
        .trimEnd()
        .split('\n')
        .flatMap((line) =>
          wrapped(line, width).map((part) => ({ text: part, colour: isDiff ? DIFF_COLOURS[line[0] ?? ''] : undefined })),
        );
      this.#laidOut = { text, width, lines };
    }
    const { lines } = this.#laidOut;
    this.#maxTop = Math.max(0, lines.length - height);
    const top = Math.min(this.#top, this.#maxTop);
    const shown = lines.slice(top, top + height);
    return {
      heading: fitted(`${this.#title} · lines ${top + 1}-${top + shown.length} of ${lines.length}`, width, 'bold'),
      lines: shown.map((line) => paint(line.colour, line.text)),
    };
  }
}
