// A real daemon, with this process as its coordinator and a real process for each worker.
import { once } from 'node:events';
import { Socket } from 'node:net';
import koffi from 'koffi';
import { monotonicFactory } from 'ulid';
import { connect } from '../../dist/client.js';
import { BIN, drain, elapsedMs } from './bench.ts';
import { Line, rpc } from './line.ts';

const openSocket = koffi.load(null).func('int socket(int domain, int type, int protocol)');
const [AF_UNIX, SOCK_STREAM_CLOEXEC] = [1, 1 | 0o2000000];
const CONNECT_AND_SLEEP = 'connect(STDIN, pack("SZ108", 1, shift)) or die; close STDOUT; sleep';

export const newId = monotonicFactory();
export const TEXT = 'The staging database is down, so I am testing against SQLite for now.';

export class Fleet {
  workers = [];
  cursor = 0;

  static async start(bench, name, env = {}) {
    const home = bench.path(name);
    const daemon = bench.spawn([process.execPath, BIN, 'serve', '--home', home], { env, stdio: ['ignore', 'pipe', 'inherit'] });
    await once(daemon.stdout, 'data');
    const client = await connect({ home, start: false });
    bench.defer(() => client.close());
    await client.call('run_create', { name, pin: process.pid });
    return Object.assign(new Fleet(), { bench, home, client, pid: daemon.pid, waiter: await Line.to(`${home}/saidso.sock`) });
  }

  get lines() {
    return this.workers.map(({ line }) => line);
  }

  /**
   * A small process connects a socket that we share with it, and sleeps. The daemon checks that process on every request,
   * while one generator drives all the sockets: a thousand Node processes would measure the scheduler.
   */
  async hire(count, far) {
    for (let n = 0; n < count; n++) {
      const fd = openSocket(AF_UNIX, SOCK_STREAM_CLOEXEC, 0);
      const argv = [this.bench.need('perl'), '-e', CONNECT_AND_SLEEP, `${far?.home ?? this.home}/saidso.sock`];
      const child = this.bench.spawn(argv, { stdio: [fd, 'pipe', 'ignore'] });
      await once(child.stdout.resume(), 'close');
      const worker = { name: `w${this.workers.length}`, pid: child.pid, line: new Line(new Socket({ fd })) };
      this.bench.defer(() => worker.line.close());
      await this.client.call('adopt', { name: worker.name, pid: child.pid, host: far?.name });
      this.workers.push(worker);
    }
    return this;
  }

  async give(worker) {
    worker.dispatch ??= (await this.client.call('dispatch', { name: worker.name, task: 'Add a /health endpoint' })).dispatch.id;
  }

  /** Each worker gets a task, and calls in. */
  async ready(workers = this.workers) {
    await drain(workers, 64, async (worker) => {
      await this.give(worker);
      await worker.line.send(rpc('brief', { wait: true }));
    });
    return this;
  }

  report(worker) {
    const params = { outcome: 'succeeded', summary: TEXT, dispatch: worker.dispatch, requestId: newId() };
    worker.dispatch = undefined;
    return worker.line.send(rpc('worker_done', params));
  }

  /** Moves past all that has happened so far. */
  async catchUp() {
    for (let page = null; page?.events.length !== 0; this.cursor = page.cursor) {
      page = JSON.parse(await this.waiter.send(rpc('wait', { after: this.cursor, timeoutMs: 0 }))).result;
    }
  }

  /** From `done` being sent until a parked `wait` returns it. */
  async doneToWaitMs(worker) {
    await this.ready([worker]);
    const heard = this.waiter.send(rpc('wait', { after: this.cursor }));
    await this.client.call('whoami');
    let reported = null;
    const ms = await elapsedMs(() => {
      reported = this.report(worker);
      return heard;
    });
    await reported;
    const { events, cursor } = JSON.parse(await heard).result;
    if (events[0].type !== 'worker_done') throw new Error(`Heard ${events[0].type}`);
    this.cursor = cursor;
    return ms;
  }
}
