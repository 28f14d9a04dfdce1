import type { Socket } from 'node:net';
import Queue from 'yocto-queue';

const TICK_MS = 25;
// Each tick takes a turn of the event loop. A commit is never deferred for this many turns, so a busy daemon does not look
// stalled.
const TICKS_TO_STALL = 10;

interface Consumer {
  /** Returns false to leave the body at the front of the queue. */
  take(body: Buffer): boolean;
  isBusy(): boolean;
  onStall(): void;
}

/**
 * Queues the frames that have been read but not handled, and pauses the socket while a client sends faster than the daemon
 * answers.
 * If nothing progresses for 250 ms, the connection is stalled: its requests are assumed to be parked. Reading then resumes, and
 * requests that do not fit are refused, because pausing would hide a cancellation or a disconnect.
 */
export class Backlog {
  readonly #socket: Socket;
  readonly #consumer: Consumer;
  readonly #bodies = new Queue<Buffer>();
  #idleTicks = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(socket: Socket, consumer: Consumer) {
    this.#socket = socket;
    this.#consumer = consumer;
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
    while (!this.isEmpty && this.#consumer.take(this.#bodies.peek() as Buffer)) this.#bodies.dequeue();
    if (this.isEmpty && !this.#consumer.isBusy()) {
      if (this.#socket.isPaused()) this.#socket.resume();
      return;
    }
    this.#socket.pause();
    if (!this.isStalled) this.#timer ??= setTimeout(() => this.#tick(), TICK_MS);
  }

  #tick(): void {
    this.#timer = undefined;
    this.#idleTicks++;
    if (this.isStalled) this.#consumer.onStall();
    this.advance();
  }
}
