import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, inject } from 'vitest';
import { gone, until } from '../support/processes.ts';
import { test as base } from '../support/world.ts';

const { folder, address } = inject('example');
const { Client, Connection, defaultPayloadConverter } = createRequire(`${folder}/`)('@temporalio/client');
const PATIENCE_MS = 90_000;

/** One host of the example: a task queue of its own, and the world's saidso home. */
class Host {
  name = randomUUID();
  #world;
  #client;
  #children = [];

  constructor(world, connection) {
    this.#world = world;
    this.#client = new Client({ connection });
  }

  #spawn(args, env = {}) {
    const child = spawn(process.execPath, args, {
      env: { ...this.#world.env, TEMPORAL_ADDRESS: address, ...env },
      cwd: this.#world.directory,
      detached: true,
    });
    Object.assign(child, { out: '', log: '' });
    child.stdout.on('data', (text) => (child.out += text));
    child.stderr.on('data', (text) => (child.log += text));
    this.#children.push(child);
    return child;
  }

  /** Starts the example's Temporal worker. interrupt.mjs describes `interrupt`. */
  async temporalWorker({ interrupt, home = this.#world.home, name = this.name } = {}) {
    const preload = interrupt ? ['--import', join(import.meta.dirname, 'interrupt.mjs')] : [];
    const child = this.#spawn([...preload, join(folder, 'worker.mjs'), name], { INTERRUPT: interrupt, SAIDSO_HOME: home });
    await until('a Temporal worker', () => child.log.includes('RUNNING') || child.exitCode !== null, PATIENCE_MS);
    expect(child.exitCode, child.log).toBe(null);
    return child;
  }

  /** Runs the example's starter to its end. */
  starter(...args) {
    const child = this.#spawn([join(folder, 'start.mjs'), '--host', this.name, ...args]);
    return new Promise((resolve) => child.on('close', (status) => resolve({ status, stdout: child.out, stderr: child.log })));
  }

  /** Starts a workflow whose saidso worker is a stand-in, which adds its pid to `starts` before all else. */
  submit(name, job = {}) {
    const command = ['sh', '-c', 'echo $$ >>"$0"; exec "$@"', this.#world.path('starts'), ...this.#world.standIn(name)];
    return this.#client.workflow.start('checkedTask', {
      workflowId: randomUUID(),
      taskQueue: `saidso-${this.name}`,
      args: [{ task: `task of ${name}`, check: 'true', command, ...job }, '5s'],
    });
  }

  /** This is patient: a stalled process's open polls take several attempts, and each must time out. */
  async player(name) {
    await until(`${name} to call in`, () => this.#world.hasPlayer(name), PATIENCE_MS);
    return this.#world.player(name);
  }

  starts() {
    const file = this.#world.path('starts');
    return existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n').map(Number) : [];
  }

  #status() {
    return JSON.parse(this.#world.saidso(['status', '--all', '--json']).stdout);
  }

  dispatches() {
    return this.#status().dispatches;
  }

  /** Waits until saidso has recorded a finished worker's exit. From then on, it would itself allow a second start. */
  nameIsFree({ pid }) {
    return expect
      .poll(() => this.#status().workers.some((worker) => worker.pid === pid && worker.presence === 'present'))
      .toBe(false);
  }

  async close(hasFailed) {
    for (const child of this.#children) {
      if (child.kill('SIGKILL')) await gone(child.pid);
      if (hasFailed) console.log(child.log);
    }
  }
}

/** What the server knows of the activity in progress. */
export async function activityOf(workflow) {
  const [activity] = (await workflow.describe()).raw.pendingActivities;
  const [payload] = activity?.heartbeatDetails?.payloads ?? [];
  return { attempt: activity?.attempt ?? 0, details: payload && defaultPayloadConverter.fromPayload(payload) };
}

export function untilRetried(workflow) {
  return expect.poll(async () => (await activityOf(workflow)).attempt).toBeGreaterThan(1);
}

/** Has the saidso worker name a phase, and waits until the server has it. */
export async function reachesTemporal(worker, workflow, phase) {
  await worker.call('heartbeat', { phase });
  await expect.poll(async () => (await activityOf(workflow)).details?.phase).toBe(phase);
}

/** The attributes and the time of each event of one kind, such as activityTaskStarted. */
export async function historyOf(workflow, kind) {
  return (await workflow.fetchHistory()).events.flatMap(({ eventTime, [`${kind}EventAttributes`]: attributes }) =>
    attributes ? { ...attributes, atMs: Number(eventTime.seconds) * 1000 + eventTime.nanos / 1e6 } : [],
  );
}

export function failureOf(workflow) {
  return workflow.result().then(
    () => expect.unreachable('The workflow succeeded'),
    (error) => error.cause,
  );
}

export const test = base.extend({
  async host({ world, task }, use) {
    const connection = await Connection.connect({ address });
    const host = new Host(world, connection);
    await use(host);
    await host.close(task.result?.state === 'fail');
    await connection.close();
  },
});
