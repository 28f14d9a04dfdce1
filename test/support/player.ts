import { expect } from 'vitest';
import { ERRORS } from '../../protocol/errors.ts';
import { until } from './processes.ts';

/** A handle on a running stand-in.mjs. Whatever it runs is its descendant. It also has name, pid, env, cwd and argv. */
export class Player {
  /** Whether its commands leave its session, as an agent's do. A script's do not. */
  ownSession = true;
  #socket;
  #replies = new Map();
  #nextId = 0;

  constructor(socket, facts) {
    this.#socket = socket;
    Object.assign(this, facts);
  }

  hear({ id, value, error }) {
    const { resolve, reject } = this.#replies.get(id);
    this.#replies.delete(id);
    if (error) reject(Object.assign(new Error(error.message), error));
    else resolve(value);
  }

  #ask(action, request) {
    const id = this.#nextId++;
    this.#socket.write(`${JSON.stringify({ id, action, ...request })}\n`);
    return new Promise((resolve, reject) => this.#replies.set(id, { resolve, reject }));
  }

  /** Options: input, inputBase64, env, cwd, ownSession. Resolves to {status, stdout, stderr}. */
  run(argv, options = {}) {
    return this.#ask('run', { argv, ownSession: this.ownSession, ...options });
  }

  /** Calls a method from the player's own process, through the typed client. */
  call(method, params = {}) {
    return this.#ask('call', { method, params });
  }

  /** Runs `(argument, saidsoLibrary) => …` in the player's own process. It can close over nothing. */
  evaluate(body, argument) {
    return this.#ask('evaluate', { source: String(body), argument });
  }

  /** All that has been typed into its terminal and submitted. */
  typed() {
    return this.#ask('typed');
  }

  /** Runs saidso as a person would. A last argument that is an object holds the options of `run`. */
  plain(...args) {
    const options = typeof args.at(-1) === 'object' ? args.pop() : {};
    return this.run(['saidso', ...args.map(String)], options);
  }

  /** Runs saidso with --json, expects this exit status, and returns the object. */
  async exits(status, ...args) {
    const finished = await this.plain('--json', ...args);
    expect(finished.status, `${this.name}: saidso ${args[0]}: ${(finished.stdout + finished.stderr).slice(0, 1000)}`).toBe(
      status,
    );
    return JSON.parse(finished.stdout);
  }

  saidso(...args) {
    return this.exits(0, ...args);
  }

  /** Expects this error code, with its exit status and a next step. */
  async refused(code, ...args) {
    const { error } = await this.exits(ERRORS[code].exit, ...args);
    expect(error).toMatchObject({ code, message: expect.stringMatching(/\S/), next: expect.stringMatching(/\S/) });
    return error;
  }

  async dispatchOf(worker) {
    return (await this.call('dispatch_show', { dispatch: worker.dispatch })).dispatch;
  }

  sees(worker, state) {
    return expect.poll(async () => (await this.dispatchOf(worker)).state).toBe(state);
  }

  /** The events of its run so far, perhaps of one type. The cursor stays where it is. */
  async events(type) {
    const all = [];
    for (let after = 0; ; ) {
      const { events, cursor } = await this.call('wait', { after, timeoutMs: 0 });
      if (events.length === 0) return all.filter((event) => !type || event.type === type);
      all.push(...events);
      after = cursor;
    }
  }

  /** Waits for the nth event of a type. */
  event(type, nth = 1) {
    return until(`${type} event ${nth}`, async () => (await this.events(type))[nth - 1]);
  }
}
