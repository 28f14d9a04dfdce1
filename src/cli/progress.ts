// Shows a run's progress on standard error: a line for each change, and on a terminal a live footer below those lines.

import { createLogUpdate } from 'log-update';
import { TEXT } from '../../protocol/commands.ts';
import type { Result } from '../../protocol/methods.ts';
import type { Task } from '../../protocol/tasks.ts';
import { pause } from '../client/reach.ts';
import { escapeTexts } from '../text/escape.ts';
import type { Invocation } from './invocation.ts';
import { command } from './render/commands.ts';
import { stateColour } from './render/states.ts';
import { paint } from './render/style.ts';
import { clip } from './render/table.ts';
import { describeTasks, taskLine } from './render/tasks.ts';
import { write } from './streams.ts';

/** The longest wait for a change. What a running task is doing can change without a new revision. */
const POLL_MS = 1000;
const REDRAW_MS = 200;

export function hasLiveProgress(): boolean {
  return process.stderr.isTTY && process.env.TERM !== 'dumb';
}

export class Progress {
  readonly #args: Invocation;
  readonly #run: string | undefined;
  readonly #scope: string[];
  readonly #footer = hasLiveProgress() ? createLogUpdate(process.stderr, { showCursor: true }) : undefined;
  readonly #shown = new Map<string, string>();
  /** The tasks that run, wait at a gate, or are on their way to a branch. */
  readonly #live = new Map<string, Task>();
  readonly #ending = new AbortController();
  readonly #following: Promise<unknown>;
  #revision: number | undefined;
  #hasAdvised = false;

  /** `scope` is the --run flag that a name needs, if it needs one. */
  constructor(args: Invocation, run: string | undefined, scope: string[]) {
    this.#args = args;
    this.#run = run;
    this.#scope = scope;
    // An error here also fails the `results` call that runs alongside, which reports it.
    this.#following = this.#follow().catch(() => {});
  }

  /** Shows the last changes, and removes the footer. */
  async end(): Promise<void> {
    this.#ending.abort();
    await this.#following;
    await this.#poll(0).catch(() => {});
    this.clear();
  }

  clear(): void {
    this.#footer?.clear();
  }

  async #follow(): Promise<void> {
    const { signal } = this.#ending;
    const ended = new Promise((resolve) => signal.addEventListener('abort', resolve));
    while (!signal.aborted) {
      await this.#poll(POLL_MS, signal);
      await Promise.race([pause(REDRAW_MS), ended]);
    }
  }

  async #poll(timeoutMs: number, signal?: AbortSignal): Promise<void> {
    const list = escapeTexts(
      await this.#args.call('task_list', { run: this.#run, changedSince: this.#revision, timeoutMs }, { signal }),
    );
    const news = list.tasks.flatMap((task) => this.#record(task));
    this.#revision = list.revision;
    if (news.length > 0) {
      this.clear();
      write(2, `${news.join('\n')}\n`);
    }
    this.#footer?.(this.#footerOf(list).join('\n'));
  }

  /** Records a task's state, and returns the lines to print above the footer. */
  #record(task: Task): string[] {
    const { name, state, cause, landing } = task;
    const isLanding = landing?.state === 'checking' || (landing?.state === 'queued' && !landing.blocked);
    const isLive = state === 'running' || state === 'gated' || isLanding;
    const line = taskLine(task);
    const hasChanged = this.#shown.get(name) !== line;
    this.#shown.set(name, line);
    if (isLive) this.#live.set(name, task);
    else this.#live.delete(name);
    // Most tasks of a large plan only wait their turn.
    const isRoutine = state === 'waiting' || (!landing && (cause === 'no_place' || cause === 'launching'));
    const asks = cause === 'question';
    if (!hasChanged || isRoutine || (this.#footer && ((state === 'running' && !asks) || isLanding))) return [];
    const next = asks
      ? command('reply', name, TEXT, this.#scope)
      : (cause === 'gate' || cause === 'held') && command('task approve', name, this.#scope);
    return [
      this.#footer ? paint(landing && landing.state !== 'landed' ? 'yellow' : stateColour(task), line) : line,
      ...(next ? this.#advise(next) : []),
    ];
  }

  /** The lines that suggest a command. This pane is busy waiting, so the first suggestion also says how to join from another. */
  #advise(next: string): string[] {
    const join = this.#run && !this.#hasAdvised ? [`  in another pane, first: ${command('run join', this.#run)}`] : [];
    this.#hasAdvised = true;
    return [...join, `  ${next}`];
  }

  #footerOf(list: Result<'task_list'>): string[] {
    const { columns, rows } = process.stderr;
    const width = (columns || 80) - 1;
    const live = [...this.#live.values()].slice(0, Math.max(0, (rows || 24) - 3));
    return [
      ...live.map((task) => paint(stateColour(task), clip(`  ${taskLine(task)}`, width))),
      paint('bold', clip(describeTasks(list), width)),
    ];
  }
}
