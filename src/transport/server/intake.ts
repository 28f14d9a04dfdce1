import type { Socket } from 'node:net';
import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { FrameReader, type Framing } from '../frames.ts';

function overLimit(message: string, next: string): SaidsoError {
  return new SaidsoError('limit_exceeded', message, next);
}

/** Bytes held in unfinished frames, over all of a server's connections. */
export class FrameBudget {
  /** The bytes that each connection holds, oldest frame first. */
  readonly #holders = new Map<Intake, number>();
  #heldBytes = 0;

  charge(intake: Intake, bytes: number): void {
    this.#heldBytes += bytes - (this.#holders.get(intake) ?? 0);
    if (bytes === 0) this.#holders.delete(intake);
    else this.#holders.set(intake, bytes);
  }

  /** While over budget, ends the connections with the oldest large frames, so that stuck clients cannot crowd out active ones. */
  enforce(): void {
    for (const [intake, bytes] of this.#holders) {
      if (this.#heldBytes <= LIMITS.unfinishedFramesBytes) return;
      if (bytes <= LIMITS.headerBytes) continue;
      const message = `Unfinished frames hold more than ${LIMITS.unfinishedFramesBytes} bytes in all, and this was the oldest.`;
      intake.end(overLimit(message, 'Send it again.'));
    }
  }
}

interface Listener {
  onBody(body: Buffer): void;
  /** No more bodies will come. */
  onEnd(fault?: SaidsoError): void;
  /** The bytes that this connection's parked requests hold. */
  parkedBytes(): number;
}

/** Reads one client's frames, and ends the input if a frame takes too long or uses too much memory. */
export class Intake {
  readonly #socket: Socket;
  readonly #budget: FrameBudget;
  readonly #listener: Listener;
  readonly #frames: FrameReader;
  #deadline: NodeJS.Timeout | undefined;
  #hasEnded = false;

  constructor(socket: Socket, budget: FrameBudget, listener: Listener) {
    this.#socket = socket;
    this.#budget = budget;
    this.#listener = listener;
    this.#frames = new FrameReader(LIMITS.frameBytes, (body) => {
      this.#release();
      listener.onBody(body);
    });
    socket.on('data', (chunk: Buffer) => this.#read(chunk));
    socket.on('end', () => this.#read(null));
    socket.on('close', () => this.end());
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
      if (!chunk) this.end();
    } catch (error) {
      if (!(error instanceof SaidsoError)) throw error;
      this.end(error);
    }
  }

  #release(): void {
    if (!this.#deadline) return;
    clearTimeout(this.#deadline);
    this.#deadline = undefined;
    this.#budget.charge(this, 0);
  }

  #charge(): void {
    const bytes = this.#frames.unfinishedBytes;
    if (bytes === 0) {
      this.#release();
      return;
    }
    // Small frames are exempt, so that a cancellation that arrives in two pieces still passes.
    if (bytes > LIMITS.headerBytes && bytes + this.#listener.parkedBytes() > LIMITS.requestBytesInFlight) {
      const message = `A connection may have ${LIMITS.requestBytesInFlight} bytes of requests in flight.`;
      throw overLimit(message, 'Wait for replies before sending more.');
    }
    this.#deadline = this.#deadline?.refresh() ?? setTimeout(() => this.#expire(), LIMITS.unfinishedFrameMs);
    this.#budget.charge(this, bytes);
    this.#budget.enforce();
  }

  #expire(): void {
    // If the server has paused the socket, the delay is not the client's fault.
    if (this.#socket.isPaused()) this.#deadline?.refresh();
    else this.end(overLimit(`A frame stayed unfinished for ${LIMITS.unfinishedFrameMs / 1000} s.`, 'Send each frame whole.'));
  }

  end(fault?: SaidsoError): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#frames.clear();
    this.#release();
    this.#listener.onEnd(fault);
  }
}
