// Notifies a person of the events that need one. It reads the audit trail, so it marks no event as read.

import { spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import type { Event } from '../../protocol/events.ts';
import type { Status } from '../../protocol/methods/status.ts';
import type { Result } from '../../protocol/methods.ts';
import type { Need } from '../../protocol/needs.ts';
import { needRaisedBy, needsIn, situationOf } from '../rules/needs.ts';
import { escapeLine, safeJson } from '../text/escape.ts';
import type { Invocation } from './invocation.ts';

type RunEvent = Event & { run: string | null };

const COMMAND_TIMEOUT_MS = 30_000;
/** No event announces these needs, so they are read from `status`. */
const STALLS: Need['type'][] = ['coordinator_lost', 'cannot_launch'];

/** Resolves to a message if the command failed. */
async function runNotifyCommand(command: string, event: object): Promise<string | undefined> {
  // The command gets a session of its own, so that it cannot write to the page's terminal.
  const child = spawn('/bin/sh', ['-c', command], {
    stdio: ['pipe', 'ignore', 'pipe'],
    detached: true,
  });
  child.stdin.on('error', () => {}).end(`${safeJson(event)}\n`);
  const stderr = text(child.stderr).catch(() => '');
  let timer: NodeJS.Timeout | undefined;
  const failure = await new Promise<string | undefined>((resolve) => {
    timer = setTimeout(() => {
      resolve(`a timeout after ${COMMAND_TIMEOUT_MS / 1000} s`);
      process.kill(-(child.pid as number), 'SIGKILL');
    }, COMMAND_TIMEOUT_MS);
    child.on('error', ({ message }) => resolve(message));
    child.on('exit', (code, signal) => resolve(code === 0 ? undefined : (signal ?? `status ${code}`)));
  });
  clearTimeout(timer);
  if (!failure) return undefined;
  const errorText = await Promise.race([stderr, new Promise<string>((resolve) => setTimeout(resolve, 100, ''))]);
  return escapeLine(`--notify failed with ${failure}. ${errorText.trim().slice(-200)}`);
}

export interface NotifierOutput {
  ring?(): void;
  warn(message: string): void;
}

export class Notifier {
  readonly #args: Invocation;
  readonly #output: NotifierOutput;
  #stalled = new Set<string>();
  #after: number | undefined;
  /** One command at a time, in the order of the events. */
  #running: Promise<unknown> = Promise.resolve();

  constructor(args: Invocation, output: NotifierOutput) {
    this.#args = args;
    this.#output = output;
  }

  /**
   * Announces what is new since the last status. The first status only sets the starting point, so earlier events are skipped.
   */
  async update(status: Status): Promise<void> {
    const command = this.#args.value('notify');
    const { lastSeq } = status;
    if (!command && !this.#output.ring) return;
    const situation = situationOf(status);
    const stalls = needsIn(situation).filter(({ type }) => STALLS.includes(type));
    const fresh = stalls.filter(({ type, run }) => this.#after !== undefined && !this.#stalled.has(`${type} ${run}`));
    this.#stalled = new Set(stalls.map(({ type, run }) => `${type} ${run}`));
    this.#announce(fresh.map(({ type, run, text: reason }) => ({ type, at: new Date().toISOString(), run, reason })));
    this.#after ??= lastSeq;
    const runs = new Set(situation.runs.map(({ id }) => id));
    const tasks = situation.workers.filter(({ isTask }) => isTask);
    while (this.#after < lastSeq) {
      const { entries }: Result<'log'> = await this.#args.call('log', { all: true, after: this.#after, short: !command });
      const events = entries
        .filter((entry) => entry.seq <= lastSeq && runs.has(entry.run ?? ''))
        .map(
          ({ seq, action: type, at, run, dispatch, worker, detail }) =>
            ({ seq, type, at, run, dispatch, worker, ...detail }) as RunEvent,
        )
        .filter((event) =>
          needRaisedBy(
            event,
            tasks.some(({ name, run }) => name === event.worker && run === event.run),
          ),
        );
      this.#after = Math.min(entries.at(-1)?.seq ?? lastSeq, lastSeq);
      this.#announce(events);
    }
  }

  #announce(events: object[]): void {
    const command = this.#args.value('notify');
    if (events.length > 0) this.#output.ring?.();
    for (const event of command ? events : [])
      this.#running = this.#running
        .then(() => runNotifyCommand(command as string, event))
        .then((failure) => failure && this.#output.warn(failure));
  }
}
