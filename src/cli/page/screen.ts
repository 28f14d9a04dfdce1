// Takes the terminal, and gives it back however the process ends.

import { emitKeypressEvents, type Key } from 'node:readline';
import { type Instance, render } from 'ink';
import { write } from '../streams.ts';
import { type Frame, view } from './view.ts';

// The alternate screen, with no wrapping, and with pasted text marked as such.
const ENTER = '\x1b[?1049h\x1b[?7l\x1b[?2004h';
const LEAVE = '\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l';
const CLEAR = '\x1b[H\x1b[2J';
const ESCAPE_MS = 50;

export class Screen {
  readonly #frameOf: (width: number, height: number) => Frame;
  #ink: Instance | undefined;
  #drawn = '';
  #isTaken = false;
  #isRedrawPending = false;

  /** `onKey` gets pasted text as a string. */
  constructor(frameOf: (width: number, height: number) => Frame, onKey: (key: Key | string) => void) {
    this.#frameOf = frameOf;
    process.on('exit', () => this.#leave());
    for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(0));
    // While another command has the terminal, these signals come from keys that are meant for that command.
    for (const signal of ['SIGINT', 'SIGQUIT']) process.on(signal, () => this.#isTaken && process.exit(0));
    const suspend = (): unknown => process.kill(process.pid, 'SIGSTOP');
    process.on('SIGTSTP', () => (this.#isTaken ? this.releaseDuring(suspend) : suspend()));
    // The terminal has gone.
    for (const stream of [process.stdin, process.stdout]) stream.on('error', () => process.exit(0));
    // The terminal has rewrapped what was drawn, so Ink no longer knows where that is.
    process.stdout.on('resize', () => setImmediate(() => this.#resetScreen()));
    if (process.stdin.isTTY) this.#listen(onKey);
    this.#enter();
  }

  redraw(): void {
    if (this.#isRedrawPending) return;
    this.#isRedrawPending = true;
    setImmediate(() => {
      this.#isRedrawPending = false;
      if (this.#isTaken) this.#draw();
    });
  }

  ring(): void {
    process.stdout.write('\x07');
  }

  async releaseDuring(work: () => unknown): Promise<void> {
    this.#leave();
    try {
      await work();
    } finally {
      this.#enter();
    }
  }

  #listen(onKey: (key: Key | string) => void): void {
    let pasted: string | undefined;
    emitKeypressEvents(process.stdin, { escapeCodeTimeout: ESCAPE_MS } as never);
    process.stdin.on('keypress', (_text: unknown, key: Key) => {
      if (key.name === 'paste-start') pasted = '';
      else if (key.name === 'paste-end') {
        onKey(pasted?.replace(/\r\n?/g, '\n') ?? '');
        pasted = undefined;
      } else if (pasted !== undefined) pasted += key.sequence ?? '';
      else if (key.sequence === '\x1a') process.kill(process.pid, 'SIGTSTP');
      else onKey(key);
    });
  }

  #enter(): void {
    this.#isTaken = true;
    if (process.stdin.isTTY) process.stdin.setRawMode(true).resume();
    write(1, ENTER);
    this.#resetScreen();
  }

  #leave(): void {
    if (!this.#isTaken) return;
    this.#isTaken = false;
    try {
      this.#unmount();
      write(1, LEAVE);
      if (process.stdin.isTTY) process.stdin.setRawMode(false).pause();
    } catch {
      // A terminal that has hung up needs no restoring.
    }
  }

  #unmount(): void {
    this.#ink?.unmount();
    this.#ink?.cleanup();
    [this.#ink, this.#drawn] = [undefined, ''];
  }

  #resetScreen(): void {
    if (!this.#isTaken) return;
    this.#unmount();
    write(1, CLEAR);
    this.redraw();
  }

  #draw(): void {
    // Ink wipes the terminal's history for each frame that is as tall as the screen.
    const frame = this.#frameOf(Math.max(30, process.stdout.columns || 80), Math.max(1, (process.stdout.rows || 24) - 1));
    const drawn = JSON.stringify(frame);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    if (this.#ink) this.#ink.rerender(view(frame));
    else this.#ink = render(view(frame), { patchConsole: false, exitOnCtrlC: false });
  }
}
