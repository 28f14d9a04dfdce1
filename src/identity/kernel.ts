import type { Exit } from '../../protocol/objects.ts';
import type { ProcessState } from '../rules/process.ts';
import type { ProcessLimits } from '../rules/process-limits.ts';

/** A hold on one incarnation. It goes on meaning that process after the pid is reused. */
export interface Life {
  readonly pid: number;
  readonly incarnation: string;
  hasExited(): boolean;
  /** Asks to be told of the exit at once. Returns how to stop listening, or null where the kernel cannot tell. */
  onExit(listener: () => void): (() => void) | null;
  /** How it ended. Null while it runs, and where the kernel no longer knows. */
  exit(): Exit | null;
  /** Signals this incarnation. Does nothing if it has exited. */
  signal(signal: NodeJS.Signals): void;
  close(): void;
}

/** Every incarnation is a boot id, a pid and more, between colons. */
export function pidIn(incarnation: string): number {
  return Number(incarnation.split(':')[1]);
}

export interface Relations extends Pick<ProcessState, 'pid' | 'parent' | 'session'> {
  /** By the kernel's `clock`. */
  startedAt: number;
}

export interface Peer {
  pid: number;
  uid: number;
  /** Null when the process that connected is gone, or outside our PID namespace. */
  life: Life | null;
}

/** Facts that only a few verbs need. A field is null where the kernel will not say. */
export interface ProcessDetails {
  uid: number | null;
  executable: string | null;
  cwd: string | null;
}

/** Identifies the machine, boot and PID namespace. A stored pid or incarnation is valid only within the same ones. */
export interface HostFacts {
  machine: string;
  boot: string;
  pidNamespace: string;
  /** What an incarnation is made of. */
  identity: string;
}

/** Facts from one operating system. It decides nothing. */
export interface Kernel {
  readonly host: HostFacts;
  peer(socketDescriptor: number): Peer;
  /** Null when there is no such process, or it has exited. */
  open(pid: number): Life | null;
  state(pid: number): ProcessState | null;
  parentOf(pid: number): number | null;
  /** Every process that can be seen. The kernel's own threads may be left out. */
  processes(): Relations[];
  /** Now, by the clock that gives processes their start times. It means something within one boot. */
  clock(): number;
  /** A check, cheap enough for every request, of whether any of these has exited. */
  exitProbe(lives: readonly Life[]): () => boolean;
  details(pid: number): ProcessDetails;
  /** The variables that it was started with. Empty where the kernel will not say. */
  environment(pid: number): Record<string, string>;
  /** Null where the kernel will not say, as on macOS. */
  limits(pid: number): ProcessLimits | null;
  listeningSockets(pid: number): string[];
  terminalName(device: number): string;
}
