import type { Socket } from 'node:net';
import { LIMITS } from '../../../protocol/limits.ts';

const SMALL_REPLY_BYTES = 2048;

/** Counts the reply bytes that a client has not read, so that a client that never reads blocks only itself. */
export class Outflow {
  readonly #socket: Socket;
  readonly #onRoom: () => void;
  #reservedBytes = 0;
  #waiting: (() => void)[] = [];

  constructor(socket: Socket, onRoom: () => void) {
    this.#socket = socket;
    this.#onRoom = onRoom;
    socket.on('drain', () => this.#wake()).on('close', () => this.#wake());
  }

  get isFull(): boolean {
    return this.#reservedBytes + this.#socket.writableLength > LIMITS.queuedOutputBytes && !this.#socket.destroyed;
  }

  room(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** Counts a reply that is ready, but cannot be written until its transaction commits. */
  reserve(bytes: number): void {
    this.#reservedBytes += bytes;
  }

  release(bytes: number): void {
    if (!this.isFull && bytes < SMALL_REPLY_BYTES) {
      this.#reservedBytes -= bytes;
      return;
    }
    // The reply is not written yet. By the next turn of the event loop, the socket's `writableLength` counts it.
    setImmediate(() => {
      this.#reservedBytes -= bytes;
      this.#wake();
    });
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
    this.#onRoom();
  }
}
