import type { Exit } from '../../protocol/objects.ts';
import type { ProcessState } from '../rules/process.ts';
import type { ProcessLimits } from '../rules/process-limits.ts';

/** A handle to one incarnation of a process. PID reuse never makes the handle refer to another process. */
export interface ProcessHandle {
  readonly pid: number;
  readonly incarnation: string;
  hasExited(): boolean;
  /** Calls `listener` as soon as the process exits. Returns a function that unsubscribes, or null if the kernel cannot notify. */
  onExit(listener: () => void): (() => void) | null;
  /** The exit status. Null while the process runs, or if the kernel has discarded the status. */
  exit(): Exit | null;
  /** Does nothing if the process has exited. */
  signal(signal: NodeJS.Signals): void;
  close(): void;
}

/** An incarnation is `BOOT_ID:PID:START_TIME`, followed from Linux 6.9 by `:PIDFS_INODE`. */
export function pidIn(incarnation: string): number {
  return Number(incarnation.split(':')[1]);
}

export interface ProcessEntry extends Pick<ProcessState, 'pid' | 'parent' | 'session'> {
  /** In the units of `Kernel.clock`. */
  startedAt: number;
}

export interface Peer {
  pid: number;
  uid: number;
  /** Null when the process that connected is gone, or outside our PID namespace. */
  life: ProcessHandle | null;
}

/** Facts that few operations need. A field is null if the kernel withholds it. */
export interface ProcessDetails {
  uid: number | null;
  executable: string | null;
  cwd: string | null;
}

/** Identifies the machine, boot and PID namespace. A stored pid or incarnation is valid only while all three match. */
export interface HostFacts {
  machine: string;
  boot: string;
  pidNamespace: string;
  /** Describes, for a person, what an incarnation consists of on this host. */
  identity: string;
}

/** Reads facts from one operating system, and makes no decisions. */
export interface Kernel {
  readonly host: HostFacts;
  peer(socketDescriptor: number): Peer;
  /** Null if the process does not exist, or is a zombie. */
  open(pid: number): ProcessHandle | null;
  state(pid: number): ProcessState | null;
  parentOf(pid: number): number | null;
  /** Every visible process. Kernel threads may be left out. */
  processes(): ProcessEntry[];
  /** The current time on the clock of process start times. Values are comparable only within one boot. */
  clock(): number;
  /** Returns a function that says whether any of the processes has exited. It is cheap enough to call for every request. */
  exitProbe(lives: readonly ProcessHandle[]): () => boolean;
  details(pid: number): ProcessDetails;
  /** The environment that the process started with. Empty if the kernel withholds it. */
  environment(pid: number): Record<string, string>;
  /** Null if the kernel withholds the limits, as macOS does. */
  limits(pid: number): ProcessLimits | null;
  listeningSockets(pid: number): string[];
  terminalName(device: number): string;
}
