// The interface to the place where a worker's process runs and prints. The daemon uses terminals only through this interface.

import type { Exit } from '../../protocol/objects.ts';
import type { SessionName, Workspace } from '../../protocol/placement.ts';
import type { Environment } from '../home/paths.ts';
import type { Chain } from '../rules/process.ts';
import type { Settings } from '../rules/process-limits.ts';

/** Plain data, which a worker's row can hold. */
export interface Pane {
  /** The terminal's id for the pane. Null for a background worker. */
  id: string | null;
  /** The pane's first process. */
  rootPid: number;
  /** If set, guards `rootPid` against PID reuse. */
  rootIncarnation?: string;
  /** The terminal's server, which is the root's parent until a live handoff of herdr. */
  serverPid: number;
  logFile: string | null;
}

export interface OpenedPane extends Pane {
  /** The command's process, if that is a child of the root instead of the root itself. */
  pid?: number | undefined;
  place?: SessionName;
}

/** Selects a terminal server and session. The default for each is the caller's own. */
export interface Place {
  /** The caller and its ancestors. Empty when the daemon acts alone. */
  chain: Chain;
  env: Environment;
  socket?: string | undefined;
}

export interface Destination extends Place {
  session?: string | undefined;
  /** The herdr workspace to use when the caller is not in herdr. */
  workspace?: Workspace | undefined;
  /** Opens a pane beside the caller's, instead of a window. */
  split?: boolean | undefined;
  settings?: Settings | undefined;
  /** The worker's directory. herdr takes it for the pane's directory, and resumes an agent there after a restart. */
  cwd?: string | undefined;
  logFile: string;
}

/** What the daemon knows about the process that will receive typed input. */
export interface Recipient {
  /** The process's directory, to compare with the one on its screen. */
  cwd: string | null;
  /**
   * Throws an UnsafeToType if the process has left the foreground, or must not get input. Called before the paste and before Enter.
   */
  check(): void;
}

/** A reason not to type. */
export class UnsafeToType extends Error {}

export interface Terminal {
  /** The pane that a process runs in. Undefined if the process is in no pane of this terminal. */
  locate(chain: Chain): Promise<Pane | undefined>;
  /** The live pane with this id, in the server `serverPid` if that is given, else in the server that `place` selects. */
  find(id: string, place: Place, serverPid?: number): Promise<Pane>;
  /** Refuses what `open` would refuse, and creates nothing. Resolves to the session that `open` would use, if any. */
  check(destination: Destination): Promise<SessionName | undefined>;
  /** Runs a command in a new pane, which does not take the focus, and stays open after the command exits. */
  open(destination: Destination, title: string, command: string[]): Promise<OpenedPane>;
  /** The pane's last lines, as plain text. */
  read(pane: Pane, lines: number): Promise<string>;
  /** The exit status of a command that `open` started, or null if unknown. Resolves once all the command's output can be read. */
  exitOf(pane: Pane): Promise<Exit | null>;
  /** Types a line and presses Enter, or throws an UnsafeToType. With no line, only checks that typing would be safe. */
  type(pane: Pane, line: string | undefined, recipient: Recipient): Promise<void>;
  /** Focuses the pane. If `person` is in no pane of that server, resolves to a command that attaches to the server. */
  focus(pane: Pane, person: Chain): Promise<string[] | null>;
  /** Stops keeping the pane open after its command exits. The user's own terminal settings may still keep it. */
  stopKeepingOpen(pane: Pane): Promise<void>;
  /** Does nothing if the pane is gone, or another process has taken it over. */
  close(pane: Pane): Promise<void>;
}

export interface Terminals {
  /** A pane that a person can see. */
  windows: Terminal;
  /** A process with a log file. */
  background: Terminal;
}
