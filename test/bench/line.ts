// One load generator for every server. Each reply ends in a newline, and each connection has one request in flight.
import { once } from 'node:events';
import { connect } from 'node:net';
import { until } from '../support/processes.ts';
import { elapsedMs } from './bench.ts';

export class Line {
  #socket;
  #partial = '';
  #onReply = () => {};

  constructor(socket) {
    this.#socket = socket.on('error', () => {});
    socket.on('data', (chunk) => {
      const reply = this.#partial + chunk.latin1Slice();
      this.#partial = reply.endsWith('\n') ? '' : reply;
      if (this.#partial !== '') return;
      // A benchmark of refusals would be a fast one.
      if (reply.startsWith('-') || reply.startsWith('"error"', 24)) throw new Error(reply);
      this.#onReply(reply);
    });
  }

  static async to(path) {
    const dial = () => {
      const socket = connect(path);
      return once(socket, 'connect').then(
        () => socket,
        () => null,
      );
    };
    return new Line(await until(path, dial));
  }

  send(request) {
    return new Promise((resolve) => {
      this.#onReply = resolve;
      this.#socket.write(request);
    });
  }

  /** Sends until `next` gives nothing. */
  repeat(next) {
    return new Promise((resolve) => {
      this.#onReply = () => {
        const request = next();
        if (request) this.#socket.write(request);
        else resolve();
      };
      this.#onReply();
    });
  }

  close() {
    this.#socket.destroy();
  }
}

export function rpc(method, params) {
  return `${JSON.stringify({ jsonrpc: '2.0', id: 1, method, params })}\n`;
}

/** Replies a second over all the lines, until `count` requests have been sent. */
export async function rate(lines, count, request) {
  let left = count;
  return (1000 * count) / (await elapsedMs(() => Promise.all(lines.map((line) => line.repeat(() => left-- > 0 && request())))));
}
