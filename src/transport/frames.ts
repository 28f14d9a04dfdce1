import { SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';

export type Framing = 'headers' | 'lines';

const NEWLINE = 0x0a;
const EMPTY: Buffer = Buffer.alloc(0);
const HOW_TO_FRAME = 'Send "Content-Length: N", a blank line and N bytes of JSON; or one JSON text a line.';

export function frame(json: string, framing: Framing): string {
  return framing === 'lines' ? `${json}\n` : `Content-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`;
}

export function framingOf(firstByte: number | undefined): Framing {
  return firstByte === 0x7b || firstByte === 0x5b ? 'lines' : 'headers';
}

export function frameTooLarge(maxBytes: number): SaidsoError {
  return new SaidsoError(
    'limit_exceeded',
    `A frame is longer than ${maxBytes} bytes.`,
    'Put long text in a file, and send its path.',
  );
}

function isBlank(line: Buffer): boolean {
  return line.every((byte) => byte === 0x20 || byte === 0x0d || byte === 0x09);
}

/**
 * Splits a byte stream into frame bodies, in linear time and bounded memory. After an error, the stream cannot be read further.
 */
export class FrameReader {
  /** Set by the stream's first byte: `{` or `[` means one JSON text a line, and anything else means Content-Length headers. */
  framing: Framing | undefined;
  readonly #maxBytes: number;
  readonly #onBody: (body: Buffer) => void;
  #buffer = EMPTY;
  #bufferedBytes = 0;
  #headerBytes = 0;
  #declaredBytes: number | undefined;
  #isInBody = false;

  constructor(maxBytes: number, onBody: (body: Buffer) => void) {
    this.#maxBytes = maxBytes;
    this.#onBody = onBody;
  }

  /** The number of bytes received of the current, unfinished frame. */
  get unfinishedBytes(): number {
    return this.#bufferedBytes + this.#headerBytes;
  }

  push(chunk: Buffer): void {
    if (chunk.length === 0) return;
    this.framing ??= framingOf(chunk[0]);
    for (let at = 0; at < chunk.length; ) at = this.#isInBody ? this.#readBody(chunk, at) : this.#readLine(chunk, at);
  }

  /** Ends the stream. A last line needs no newline, but a frame with headers must be complete. */
  end(): void {
    if (this.unfinishedBytes === 0) return;
    if (this.framing === 'lines') this.push(Buffer.of(NEWLINE));
    else throw new SaidsoError('parse_error', 'The stream ended in the middle of a frame.', HOW_TO_FRAME);
  }

  /** Discards an unfinished frame. */
  clear(): void {
    [this.#buffer, this.#bufferedBytes, this.#headerBytes] = [EMPTY, 0, 0];
  }

  #readBody(chunk: Buffer, at: number): number {
    const end = at + (this.#declaredBytes as number) - this.#bufferedBytes;
    if (end > chunk.length) this.#append(chunk.subarray(at));
    else this.#finishBody(this.#take(chunk.subarray(at, end)));
    return end;
  }

  #finishBody(body: Buffer): void {
    this.#isInBody = false;
    this.#declaredBytes = undefined;
    this.#headerBytes = 0;
    this.#onBody(body);
  }

  #readLine(chunk: Buffer, at: number): number {
    const newline = chunk.indexOf(NEWLINE, at);
    const end = newline < 0 ? chunk.length : newline;
    const bytes = this.unfinishedBytes + end - at;
    if (this.framing === 'lines' && bytes > this.#maxBytes) throw frameTooLarge(this.#maxBytes);
    if (this.framing === 'headers' && bytes >= LIMITS.headerBytes)
      throw new SaidsoError('parse_error', `The headers are longer than ${LIMITS.headerBytes} bytes.`, HOW_TO_FRAME);
    if (newline < 0) {
      this.#append(chunk.subarray(at));
      return end;
    }
    const line = this.#take(chunk.subarray(at, end));
    if (this.framing === 'headers') this.#readHeader(line);
    else if (!isBlank(line)) this.#onBody(line);
    return end + 1;
  }

  #readHeader(line: Buffer): void {
    const isEnd = isBlank(line);
    // Ignore a stray line end between frames, such as `echo` adds.
    if (isEnd && this.#headerBytes === 0) return;
    this.#headerBytes += line.length + 1;
    if (isEnd) {
      if (this.#declaredBytes === undefined) throw new SaidsoError('parse_error', 'A frame has no Content-Length.', HOW_TO_FRAME);
      if (this.#declaredBytes === 0) this.#finishBody(EMPTY);
      else this.#isInBody = true;
      return;
    }
    const header = line.toString('latin1');
    const length = /^content-length:[ \t]*(\d+)[ \t\r]*$/i.exec(header)?.[1];
    if (length !== undefined && this.#declaredBytes === undefined) {
      this.#declaredBytes = Number(length);
      if (this.#declaredBytes > this.#maxBytes) throw frameTooLarge(this.#maxBytes);
    } else if (!/^(?!content-length:)[\w-]+:/i.test(header)) {
      throw new SaidsoError('parse_error', 'A line is neither a valid header nor the start of JSON.', HOW_TO_FRAME);
    }
  }

  /** Buffers part of a frame. The buffer grows with the bytes that arrive, not with the declared length. */
  #append(part: Buffer): void {
    const needed = this.#bufferedBytes + part.length;
    if (needed > this.#buffer.length) {
      const grown = Buffer.allocUnsafeSlow(Math.min(Math.max(needed, this.#buffer.length * 2), Math.max(needed, this.#maxBytes)));
      this.#buffer.copy(grown, 0, 0, this.#bufferedBytes);
      this.#buffer = grown;
    }
    this.#bufferedBytes += part.copy(this.#buffer, this.#bufferedBytes);
  }

  #take(last: Buffer): Buffer {
    if (this.#bufferedBytes === 0) return last;
    this.#append(last);
    const whole = this.#buffer.subarray(0, this.#bufferedBytes);
    [this.#buffer, this.#bufferedBytes] = [EMPTY, 0];
    return whole;
  }
}
