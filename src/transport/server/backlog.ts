import type { Socket } from 'node:net';
import Queue from 'yocto-queue';

const TICK_MS = 25;
// Each tick takes a turn of the event loop. This is more turns than a commit is ever put off, so a busy daemon is not stalled.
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
  readonly #bodies = new Queue<Buffer>();
  #idleTicks = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(socket: Socket, taker: Taker) {
    this.#socket = socket;
    this.#taker = taker;
    socket.on('close', () => clearTimeout(this.#timer));
  }

  get isEmpty(): boolean {
    return this.#bodies.size === 0;
  }

  get isStalled(): boolean {
    return this.#idleTicks >= TICKS_TO_STALL;
  }

  add(body: Buffer): void {
    this.#bodies.enqueue(body);
    this.advance();
  }

  noteProgress(): void {
    this.#idleTicks = 0;
  }

  advance(): void {
    if (this.#socket.destroyed) return;
    while (!this.isEmpty && this.#taker.take(this.#bodies.peek() as Buffer)) this.#bodies.dequeue();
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
