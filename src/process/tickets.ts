// A launched process starts as the latch, which waits for its ticket to be opened and then becomes the command.
// The ticket is a file, so that a daemon that crashes between the pin and the launch can still finish it.

import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from '../../protocol/errors.ts';
import type { Settings } from '../rules/process-limits.ts';

export interface Ticket {
  /** Absent if a set-up comes first, which may install the program. */
  executable: string | undefined;
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  /** Those of whoever asked for the launch. Absent where the kernel will not say. */
  settings?: Settings | undefined;
  /** The process is to inherit the orphans below it. */
  adoptsOrphans?: boolean;
  /** In place of running anything, the latch says this and exits. */
  failure?: string;
}

/** These describe the terminal that the worker has, not the one that its launcher had. */
export const TERMINAL_VARIABLES = ['TMUX', 'TMUX_PANE', 'TERM', 'TERM_PROGRAM', 'TERM_PROGRAM_VERSION'];
export const HERDR_VARIABLES = [
  ...TERMINAL_VARIABLES,
  'HERDR_ENV',
  'HERDR_SOCKET_PATH',
  'HERDR_WORKSPACE_ID',
  'HERDR_TAB_ID',
  'HERDR_PANE_ID',
];
/** Set for a latch in herdr, to the file that keeps its pane open. */
export const HOLDER_NOTE = 'SAIDSO_HOLDER_NOTE';
/** With these, a worker would act on its launcher's pane. */
export const PANE_VARIABLES = [
  'TMUX',
  'TMUX_PANE',
  'STY',
  'ZELLIJ',
  'ZELLIJ_PANE_ID',
  'HERDR_PANE_ID',
  'HERDR_TAB_ID',
  'HERDR_WORKSPACE_ID',
  'WEZTERM_PANE',
  'KITTY_WINDOW_ID',
];

/** The ticket is issued, and its latch must wait. Like the next two, this is a suffix of a file's name. */
export const HELD = '.held';
/** The worker is pinned, and its set-up runs. */
export const SETTING_UP = '.setup';
/** The named pipe on which a shell waits. */
export const BELL = '.bell';
/** Added to the name of an open ticket, for the script that the shell latch runs in its place. */
export const SCRIPT = '-sh';

/** A ticket opens for one pid, so the latch of an interrupted launch cannot take the ticket of the next try. */
export function openFor(pid: number): string {
  return `.${pid}`;
}

export class Tickets {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** What the names of a worker's files begin with. */
  stemOf(workerId: string): string {
    return join(this.#folder, workerId);
  }

  /** Returns the stem, which is the latch's argument. */
  issue(workerId: string, ticket: Ticket): string {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const stem = this.stemOf(workerId);
    writeFileSync(stem + HELD, JSON.stringify(ticket), { mode: 0o600 });
    return stem;
  }

  open(workerId: string, pid: number): void {
    for (const stage of [HELD, SETTING_UP]) this.#move(workerId, stage, openFor(pid));
  }

  /** Returns the ticket, unless its latch has given up. */
  holdForSetup(workerId: string): Ticket | undefined {
    const path = join(this.#folder, workerId + SETTING_UP);
    this.#move(workerId, HELD, SETTING_UP);
    return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : undefined;
  }

  /** Rewrites a ticket that is not open yet. */
  replace(workerId: string, ticket: Partial<Ticket>): void {
    if (this.holdForSetup(workerId)) writeFileSync(join(this.#folder, workerId + SETTING_UP), JSON.stringify(ticket));
  }

  fail(workerId: string, pid: number, failure: string): void {
    this.replace(workerId, { failure });
    this.open(workerId, pid);
  }

  #move(workerId: string, from: string, to: string): void {
    const stem = this.stemOf(workerId);
    try {
      renameSync(stem + from, stem + to);
    } catch (error) {
      // It has moved on already, or the latch gave up and its exit will be noticed.
      if (systemCode(error) !== 'ENOENT') throw error;
    }
  }

  /** A latch whose ticket is gone exits. */
  revoke(workerId: string): void {
    for (const file of this.#files()) if (file.startsWith(workerId)) rmSync(join(this.#folder, file), { force: true });
  }

  outstanding(): string[] {
    return this.#files().map((file) => file.slice(0, file.lastIndexOf('.')));
  }

  #files(): string[] {
    return existsSync(this.#folder) ? readdirSync(this.#folder) : [];
  }
}
