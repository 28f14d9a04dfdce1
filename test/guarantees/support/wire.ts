// A client that shares no code with the product, and sends whatever it is told to.
import { once } from 'node:events';
import { connect } from 'node:net';
import { until } from '../../support/processes.ts';

export const FRAMINGS = {
  headers: (json) => `Content-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`,
  lines: (json) => `${json}\n`,
};

export const request = (id, method, params) => JSON.stringify({ jsonrpc: '2.0', id, method, params });
export const cancel = (id) => request(undefined, '$/cancelRequest', { id });
export const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

/** A request of exactly this many bytes. Unknown params are ignored. */
export function padded(bytes, id, method = 'whoami', params = {}) {
  const withPadding = (padding) => request(id, method, { ...params, padding });
  return withPadding('x'.repeat(bytes - withPadding('').length));
}

/** "ID result" or "ID CODE", and a sorted list of those for a batch. */
export function gist(reply) {
  return Array.isArray(reply) ? reply.map(gist).sort() : `${reply.id} ${reply.error?.data.code ?? 'result'}`;
}

export class Wire {
  /** The replies as they came, and parsed. */
  texts = [];
  replies = [];
  #unread = '';
  #listeners = new Set();
  #framing;

  constructor(path, framing = 'lines') {
    this.#framing = framing;
    this.socket = connect(path).on('error', () => {});
    this.socket.setEncoding('latin1').on('data', (chunk) => this.#read(chunk));
    this.closed = new Promise((resolve) => this.socket.once('close', resolve));
    this.closed.then(() => this.#notify());
  }

  #read(chunk) {
    this.#unread += chunk;
    for (;;) {
      const header = this.#framing === 'headers' && /^Content-Length: (\d+)\r\n\r\n/.exec(this.#unread);
      const [start, end] = header
        ? [header[0].length, header[0].length + Number(header[1])]
        : [0, this.#unread.indexOf('\n') + 1];
      if ((this.#framing === 'headers' && !header) || end === 0 || end > this.#unread.length) break;
      this.texts.push(Buffer.from(this.#unread.slice(start, end), 'latin1').toString());
      this.replies.push(JSON.parse(this.texts.at(-1)));
      this.#unread = this.#unread.slice(end);
    }
    this.#notify();
  }

  #notify() {
    for (const listener of this.#listeners) listener();
  }

  send(...bodies) {
    return this.raw(bodies.map(FRAMINGS[this.#framing]).join(''));
  }

  raw(bytes) {
    this.socket.write(bytes);
    return this;
  }

  /** Resolves once the kernel has taken all that was sent, or the connection is gone. */
  sent() {
    return new Promise((resolve) => this.socket.write('', resolve));
  }

  /** The first `count` replies. */
  received(count) {
    return new Promise((resolve, reject) => {
      const look = () => {
        if (this.replies.length >= count) resolve(this.replies.slice(0, count));
        else if (this.socket.closed) reject(new Error(`Closed after ${this.replies.length} of ${count} replies`));
        else return;
        this.#listeners.delete(look);
      };
      this.#listeners.add(look);
      look();
    });
  }

  /** For a connection with nothing else to be answered meanwhile. */
  async call(method, params) {
    const count = this.replies.length + 1;
    return (await this.send(request(`call ${count}`, method, params)).received(count)).at(-1);
  }

  /** Half-closes, and gives every reply. */
  async finish() {
    this.socket.end();
    await this.closed;
    return this.replies;
  }
}

/** Starts the daemon, and makes the test's own process the coordinator of a run. */
export async function coordinate(world) {
  world.saidso(['status']);
  const open = (framing) => {
    const wire = new Wire(world.socket, framing);
    world.defer(() => wire.socket.destroy());
    return wire;
  };
  const control = open();
  await once(control.socket, 'connect');
  await control.call('run_create', { name: 'wire', pin: process.pid });
  const status = async () => (await control.call('daemon_status')).result;
  return {
    open,
    control,
    pid: (await status()).pid,
    /** Waits until a count of the daemon's, `parked` or `connections`, is this. */
    reaches: (name, count) => until(`${count} ${name}`, async () => (await status())[name] === count),
    exchange: async (...bodies) =>
      (
        await open()
          .send(...bodies)
          .finish()
      ).map(gist),
  };
}
