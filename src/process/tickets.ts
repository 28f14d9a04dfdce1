// A worker must not run before it is pinned. So a launched process starts as a latch, which waits until the daemon opens its
// ticket, and then execs the command. The ticket is a file, so that after a crash the next daemon can open the tickets of pinned
// workers, and revoke the rest. A ticket's state is the suffix of its file name.

import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from '../../protocol/errors.ts';
import type { Settings } from '../rules/process-limits.ts';

export interface Ticket {
  /** Absent if a set-up runs first, because the set-up may install the program. */
  executable: string | undefined;
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  /** The caller's settings. Absent if the kernel withholds them. */
  settings?: Settings | undefined;
  /** Makes the process a subreaper, on Linux. */
  adoptsOrphans?: boolean;
  /** If set, the latch prints this message and exits instead of running the command. */
  failure?: string;
}

/** Variables that must describe the worker's terminal, not its launcher's. */
export const TERMINAL_VARIABLES = ['TMUX', 'TMUX_PANE', 'TERM', 'TERM_PROGRAM', 'TERM_PROGRAM_VERSION'];
export const HERDR_VARIABLES = [
  ...TERMINAL_VARIABLES,
  'HERDR_ENV',
  'HERDR_SOCKET_PATH',
  'HERDR_WORKSPACE_ID',
  'HERDR_TAB_ID',
  'HERDR_PANE_ID',
];
/** In herdr, this variable gives the latch the path of the holder's note, which keeps the pane open. */
export const HOLDER_NOTE = 'SAIDSO_HOLDER_NOTE';
/** Variables that a worker must not inherit, because it would act on its launcher's pane. */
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

/** Suffix of a ticket that has been issued. Its latch must wait. */
export const HELD = '.held';
/** Suffix of a ticket whose worker is pinned, while the worker's set-up runs. */
export const SETTING_UP = '.setup';
/** Suffix of the named pipe on which the shell latch waits. */
export const WAKE_PIPE = '.bell';
/** Appended to an open ticket's name, for the script that the shell latch runs. */
export const SCRIPT = '-sh';

/** Suffix of an open ticket. It names one pid, so the latch of an interrupted launch cannot take the next launch's ticket. */
export function openSuffix(pid: number): string {
  return `.${pid}`;
}

export class Tickets {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** The path of a worker's ticket files, without a suffix. */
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
    for (const stage of [HELD, SETTING_UP]) this.#move(workerId, stage, openSuffix(pid));
  }

  /** Returns the ticket, or undefined if its latch has timed out. */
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
      // The ticket has already been renamed, or the latch has timed out, and the daemon will notice its exit.
      if (systemCode(error) !== 'ENOENT') throw error;
    }
  }

  /** Removes a worker's ticket, which makes its latch exit. */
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
