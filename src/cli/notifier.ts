// Tells a person of the events that need one. It reads the audit trail, which anyone may, and so moves no cursor.

import { spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import type { Event } from '../../protocol/events.ts';
import type { Result } from '../../protocol/methods.ts';
import { isFinal } from '../../protocol/states.ts';
import { escapeLine, safeJson } from '../text/escape.ts';
import type { Invocation } from './invocation.ts';

type Status = Result<'status'>;
type RunEvent = Event & { run: string | null };

/** A run that cannot go on. No event says so, so it is read from `status`. */
interface Stall {
  type: 'coordinator_lost' | 'cannot_launch';
  at: string;
  run: string;
  reason?: string;
}

const COMMAND_TIMEOUT_MS = 30_000;

function needsPerson(event: Event, isTask: boolean): boolean {
  switch (event.type) {
    // A task may be tried again by itself. If it is not, task_failed follows.
    case 'worker_done':
      return event.report.outcome === 'failed' && !isTask;
    case 'worker_exited':
      return event.state === 'exited' && !isTask;
    case 'check_failed':
      return !isTask;
    case 'question':
    case 'escalation':
    case 'permission_needed':
    case 'worker_idle':
    case 'report_refused':
    case 'start_unknown':
    case 'silent':
    case 'link_down':
    case 'task_gated':
    case 'task_failed':
      return true;
    default:
      return false;
  }
}

function stallsIn({ runs, dispatches, plans = [] }: Status): Stall[] {
  const at = new Date().toISOString();
  const isBusy = (id: string): boolean => dispatches.some(({ run, state }) => run === id && !isFinal(state));
  return [
    ...runs
      .filter(({ id, owner }) => owner?.alive === false && isBusy(id))
      .map(({ id }): Stall => ({ type: 'coordinator_lost', at, run: id })),
    ...plans.flatMap(({ run, obstacle: reason }): Stall[] => (reason ? [{ type: 'cannot_launch', at, run, reason }] : [])),
  ];
}

/** Resolves to what went wrong, if anything did. */
async function runNotifyCommand(command: string, event: object): Promise<string | undefined> {
  // In a session of its own, so that it cannot write to the page's terminal.
  const child = spawn('/bin/sh', ['-c', command], {
    stdio: ['pipe', 'ignore', 'pipe'],
    detached: true,
  });
  child.stdin.on('error', () => {}).end(`${safeJson(event)}\n`);
  const said = text(child.stderr).catch(() => '');
  let timer: NodeJS.Timeout | undefined;
  const failure = await new Promise<string | undefined>((resolve) => {
    timer = setTimeout(() => {
      resolve(`no end after ${COMMAND_TIMEOUT_MS / 1000} s`);
      process.kill(-(child.pid as number), 'SIGKILL');
    }, COMMAND_TIMEOUT_MS);
    child.on('error', ({ message }) => resolve(message));
    child.on('exit', (code, signal) => resolve(code === 0 ? undefined : (signal ?? `status ${code}`)));
  });
  clearTimeout(timer);
  if (!failure) return undefined;
  const words = await Promise.race([said, new Promise<string>((resolve) => setTimeout(resolve, 100, ''))]);
  return escapeLine(`--notify failed with ${failure}. ${words.trim().slice(-200)}`);
}

export interface Audience {
  ring?(): void;
  warn(message: string): void;
}

export class Notifier {
  readonly #args: Invocation;
  readonly #audience: Audience;
  readonly #stalled = new Set<string>();
  #after: number | undefined;
  /** One command at a time, in the order of the events. */
  #running: Promise<unknown> = Promise.resolve();

  constructor(args: Invocation, audience: Audience) {
    this.#args = args;
    this.#audience = audience;
  }

  /** Announces what is new since the last status. The first status only sets the starting point. */
  async hear(status: Status): Promise<void> {
    const command = this.#args.value('notify');
    const { lastSeq = 0 } = status;
    if (!command && !this.#audience.ring) return;
    const stalls = stallsIn(status).filter(({ type, run }) => !this.#stalled.has(`${type} ${run}`));
    for (const { type, run } of stalls) this.#stalled.add(`${type} ${run}`);
    for (const { id, owner } of status.runs) if (owner?.alive) this.#stalled.delete(`coordinator_lost ${id}`);
    for (const { run, obstacle } of status.plans ?? []) if (!obstacle) this.#stalled.delete(`cannot_launch ${run}`);
    if (this.#after !== undefined) this.#announce(stalls);
    this.#after ??= lastSeq;
    const runs = new Set([...status.runs, ...status.subruns.map((subrun) => subrun.run)].map(({ id }) => id));
    const tasks = [status, ...status.subruns].flatMap(({ workers }) => workers.filter(({ isTask }) => isTask));
    while (this.#after < lastSeq) {
      const { entries }: Result<'log'> = await this.#args.call('log', { all: true, after: this.#after, short: !command });
      const events = entries
        .filter((entry) => entry.seq <= lastSeq && runs.has(entry.run ?? ''))
        .map(
          ({ seq, action: type, at, run, dispatch, worker, detail }) =>
            ({ seq, type, at, run, dispatch, worker, ...detail }) as RunEvent,
        )
        .filter((event) =>
          needsPerson(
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
    if (events.length > 0) this.#audience.ring?.();
    for (const event of command ? events : [])
      this.#running = this.#running
        .then(() => runNotifyCommand(command as string, event))
        .then((failure) => failure && this.#audience.warn(failure));
  }
}
