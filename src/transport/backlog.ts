import type { Socket } from 'node:net';

const TICK_MS = 25;
// Counted in turns of the event loop, and more of them than a commit is ever put off: a busy daemon is not a stalled one.
const TICKS_TO_STALL = 10;

interface Taker {
  /** False leaves the body at the front of the line. */
  take(body: Buffer): boolean;
  isBusy(): boolean;
  onStall(): void;
}

/**
 * Frames that have been read and must wait their turn. A client that sends faster than we answer is slowed down. But if the
 * requests in flight are parked, waiting would hide a cancellation or a disconnect behind them: the connection is then stalled.
 */
export class Backlog {
  readonly #socket: Socket;
  readonly #taker: Taker;
  /** Those before the front have been taken, and let go. */
  readonly #bodies: (Buffer | null)[] = [];
  #front = 0;
  #idleTicks = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(socket: Socket, taker: Taker) {
    this.#socket = socket;
    this.#taker = taker;
    socket.on('close', () => clearTimeout(this.#timer));
  }

  get isEmpty(): boolean {
    return this.#bodies.length === 0;
  }

  get isStalled(): boolean {
    return this.#idleTicks >= TICKS_TO_STALL;
  }

  add(body: Buffer): void {
    this.#bodies.push(body);
    this.advance();
  }

  noteProgress(): void {
    this.#idleTicks = 0;
  }

  advance(): void {
    if (this.#socket.destroyed) return;
    while (this.#front < this.#bodies.length && this.#taker.take(this.#bodies[this.#front] as Buffer)) {
      this.#bodies[this.#front++] = null;
    }
    if (this.#front === this.#bodies.length) this.#front = this.#bodies.length = 0;
    if (this.isEmpty && !this.#taker.isBusy()) {
      if (this.#socket.isPaused()) this.#socket.resume();
      return;
    }
    this.#socket.pause();
    if (!this.isStalled) this.#timer ??= setTimeout(() => this.#tick(), TICK_MS);
  }

  #tick(): void {
    this.#timer = undefined;
    this.#idleTicks++;
    if (this.isStalled) this.#taker.onStall();
    this.advance();
  }
}
