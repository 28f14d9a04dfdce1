import type { Socket } from 'node:net';
import { SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { FrameReader, type Framing } from './frames.ts';

/** Bytes held in unfinished frames, over all of a server's connections. */
export interface FrameBudget {
  heldBytes: number;
}

interface Listener {
  onBody(body: Buffer): void;
  /** No more bodies will come. */
  onEnd(fault?: SaidsoError): void;
}

/** Reads one client's frames, and gives up on a frame that takes too long or too much. */
export class Intake {
  readonly #socket: Socket;
  readonly #budget: FrameBudget;
  readonly #listener: Listener;
  readonly #frames: FrameReader;
  #chargedBytes = 0;
  #deadline: NodeJS.Timeout | undefined;
  #hasEnded = false;

  constructor(socket: Socket, budget: FrameBudget, listener: Listener) {
    this.#socket = socket;
    this.#budget = budget;
    this.#listener = listener;
    this.#frames = new FrameReader(LIMITS.frameBytes, (body) => listener.onBody(body));
    socket.on('data', (chunk: Buffer) => this.#read(chunk));
    socket.on('end', () => this.#read(null));
    socket.on('close', () => this.#end());
  }

  get framing(): Framing {
    return this.#frames.framing ?? 'headers';
  }

  #read(chunk: Buffer | null): void {
    if (this.#hasEnded) return;
    try {
      if (chunk) this.#frames.push(chunk);
      else this.#frames.end();
      this.#charge();
      if (!chunk) this.#end();
    } catch (error) {
      if (!(error instanceof SaidsoError)) throw error;
      this.#end(error);
    }
  }

  #charge(): void {
    const bytes = this.#frames.unfinishedBytes;
    if (bytes === 0 && this.#chargedBytes === 0) return;
    this.#budget.heldBytes += bytes - this.#chargedBytes;
    this.#chargedBytes = bytes;
    clearTimeout(this.#deadline);
    if (bytes === 0) return;
    // A small frame that arrives in two pieces is not the cause, and still passes.
    if (this.#budget.heldBytes > LIMITS.unfinishedFramesBytes && bytes > LIMITS.headerBytes) {
      throw new SaidsoError(
        'limit_exceeded',
        `Unfinished frames hold more than ${LIMITS.unfinishedFramesBytes} bytes in all.`,
        'Try again.',
      );
    }
    this.#deadline = setTimeout(() => this.#expire(), LIMITS.unfinishedFrameMs);
  }

  #expire(): void {
    // It is we who are not reading.
    if (this.#socket.isPaused()) this.#deadline?.refresh();
    else
      this.#end(
        new SaidsoError(
          'limit_exceeded',
          `A frame stood unfinished for ${LIMITS.unfinishedFrameMs / 1000} s.`,
          'Send each frame whole.',
        ),
      );
  }

  #end(fault?: SaidsoError): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#frames.clear();
    this.#charge();
    this.#listener.onEnd(fault);
  }
}
