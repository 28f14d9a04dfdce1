// Where a worker's process runs and prints. The daemon knows terminals only through this.

import type { Exit } from '../../protocol/objects.ts';
import type { SessionName, Workspace } from '../../protocol/placement.ts';
import type { Environment } from '../home/paths.ts';
import type { Chain } from '../rules/process.ts';
import type { Settings } from '../rules/process-limits.ts';

/** Plain data, which a worker's row can hold. */
export interface Pane {
  /** The terminal's own name for it. Null where there is only a log. */
  id: string | null;
  /** Its first process. */
  rootPid: number;
  /** If this is known, a later process with the same pid is not taken for the root. */
  rootIncarnation?: string;
  /** The root's parent. */
  serverPid: number;
  logFile: string | null;
}

export interface OpenedPane extends Pane {
  /** The command's process, where that is a child of the root. */
  pid?: number | undefined;
  place?: SessionName;
}

/** Which terminal server and session are meant. What is not named is the caller's own. */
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
  /** Beside the caller's pane, in place of a window. */
  split?: boolean | undefined;
  settings?: Settings | undefined;
  /** The worker's directory. herdr takes it for the pane's directory, and resumes an agent there after a restart. */
  cwd?: string | undefined;
  logFile: string;
}

/** What the one who types knows about the process in the pane. */
export interface Typist {
  /** Where it runs, to compare with what its screen shows. */
  cwd: string | null;
  /** Throws an Objection if it has left the foreground, or must not be typed to. It is asked before each key. */
  check(): void;
}

/** A reason not to type. */
export class Objection extends Error {}

export interface Terminal {
  /** The pane that a process runs in. Undefined if it is in none of this kind. */
  locate(chain: Chain): Promise<Pane | undefined>;
  /** The live pane with this id: in that server if one is given, else in the one that `place` means. */
  find(id: string, place: Place, serverPid?: number): Promise<Pane>;
  /** Refuses what `open` would refuse, and creates nothing. Resolves to the session that it would use, if it has any. */
  check(destination: Destination): Promise<SessionName | undefined>;
  /** Runs a command in a new pane. It does not take the focus, and the pane outlasts the command. */
  open(destination: Destination, title: string, command: string[]): Promise<OpenedPane>;
  /** Its last lines, as plain text. */
  read(pane: Pane, lines: number): Promise<string>;
  /** For a pane that `open` made, whose command has exited. Resolves once all its output can be read; null if the exit is unknown. */
  exitOf(pane: Pane): Promise<Exit | null>;
  /** Submits a line, or throws an Objection. With no line it only checks that typing would be safe. */
  type(pane: Pane, line: string | undefined, typist: Typist): Promise<void>;
  /** Brings the pane before the person. If their chain is in no pane of that server, resolves to a command that shows it. */
  focus(pane: Pane, person: Chain): Promise<string[] | null>;
  /** From now on the pane ends with its command, unless the person's own settings keep it. */
  letGo(pane: Pane): Promise<void>;
  /** A pane that is gone, or that another process has taken over, is left as it is. */
  close(pane: Pane): Promise<void>;
}

export interface Terminals {
  /** A pane that a person can see. */
  windows: Terminal;
  /** A process with a log file. */
  background: Terminal;
}
