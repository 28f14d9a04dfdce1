import { closeSync, fstatSync, readlinkSync, statfsSync } from 'node:fs';
import { constants, hostname, uptime } from 'node:os';
import koffi from 'koffi';
import type { Exit } from '../../protocol/objects.ts';
import type { Kernel, Peer, ProcessHandle } from './kernel.ts';
import { callFailure, getsockopt, libc } from './libc.ts';
import * as procfs from './procfs.ts';
import { decodeExit, sendSignal } from './signals.ts';

const SOL_SOCKET = 1;
const SO_PEERCRED = 17;
const SO_PEERPIDFD = 77;
const SYS_PIDFD_OPEN = 434;
const SYS_PIDFD_SEND_SIGNAL = 424;
const PIDFD_GET_INFO = 0xc040ff0b;
const PIDFD_INFO_EXIT = 8;
const PIDFS_MAGIC = 0x50494446;
const TICKS_PER_SECOND = 100;
const POLLIN = 1;
const { EINTR, EINVAL, ENOENT, ENOPROTOOPT, ENODATA, ESRCH } = koffi.os.errno;

const syscall = libc.func('long syscall(long number, long first, long second, long third, long fourth)');
const ioctl = libc.func('int ioctl(int fd, unsigned long request, void *argument)');
const poll = libc.func('int poll(void *descriptors, unsigned long count, int timeoutMs)');

/** How much of the pidfd interface to use: all (Linux 6.5), only pidfd_open (5.3), or none. */
export type PidfdUse = 'all' | 'open' | 'none';

interface LinuxProcessHandle extends ProcessHandle {
  readonly pidfd: number | null;
}

/** A pidfd becomes readable when its process exits, whether or not the process has been reaped. */
function pollProbe(pidfds: readonly number[]): () => boolean {
  const request = new Int32Array(pidfds.flatMap((pidfd) => [pidfd, POLLIN]));
  return () => {
    for (;;) {
      const ready: number = poll(request, pidfds.length, 0);
      if (ready >= 0) return ready > 0;
      if (koffi.errno() !== EINTR) throw callFailure('poll');
    }
  };
}

/**
 * Shares one watch among listeners. The event loop allows one watch per descriptor, and a process may be watched as both a worker
 * and a coordinator.
 */
function exitNotifier(pidfd: number): ProcessHandle['onExit'] {
  let listeners: (() => void)[] = [];
  let watch: { close(): void } | undefined;
  const notify = (): void => {
    for (const listener of listeners) listener();
  };
  return (listener) => {
    if (listeners.length === 0) watch = koffi.node.poll(pidfd, { readable: true }, notify);
    listeners = [...listeners, listener];
    return () => {
      listeners = listeners.filter((each) => each !== listener);
      if (listeners.length === 0) watch?.close();
    };
  };
}

/** Returns null if the last C call failed because the process is gone, and otherwise throws. */
function goneOrThrow(call: string): null {
  const errno = koffi.errno();
  if ([ESRCH, EINVAL, ENOENT, ENODATA].includes(errno)) return null;
  throw callFailure(call, errno);
}

/** From Linux 6.15, a pidfd keeps the status of a process that has been reaped. */
function reapedStatus(pidfd: number): number | null {
  const info = new Int32Array(16);
  info[0] = PIDFD_INFO_EXIT;
  return ioctl(pidfd, PIDFD_GET_INFO, info) === 0 && info[0] & PIDFD_INFO_EXIT ? (info[15] as number) : null;
}

function exitOf({ pid, startTicks }: procfs.Stat, pidfd: number | null): Exit | null {
  const status = procfs.readZombieStatus(pid, startTicks) ?? (pidfd === null ? null : reapedStatus(pidfd));
  return status === null ? null : decodeExit(status);
}

function supportOf(use: PidfdUse): { pidfds: boolean; inodes: boolean } {
  const own = use === 'none' ? -1 : Number(syscall(SYS_PIDFD_OPEN, process.pid, 0, 0, 0));
  if (own < 0) return { pidfds: false, inodes: false };
  const inodes = use === 'all' && statfsSync(`/proc/self/fd/${own}`).type === PIDFS_MAGIC;
  closeSync(own);
  return { pidfds: true, inodes };
}

export function linuxKernel(use: PidfdUse): Kernel {
  const support = supportOf(use);
  const boot = procfs.readLine('/proc/sys/kernel/random/boot_id') ?? 'unknown';

  function lifeByTicks(pid: number): LinuxProcessHandle | null {
    const stat = procfs.readStat(pid);
    if (!stat || stat.isZombie) return null;
    const hasExited = (): boolean => {
      const now = procfs.readStat(pid);
      return !now || now.isZombie || now.startTicks !== stat.startTicks;
    };
    return {
      pid,
      pidfd: null,
      incarnation: `${boot}:${pid}:${stat.startTicks}`,
      hasExited,
      onExit: () => null,
      exit: () => exitOf(stat, null),
      signal: (signal) => hasExited() || sendSignal(pid, signal),
      close() {},
    };
  }

  function lifeByPidfd(pid: number, pidfd: number): LinuxProcessHandle | null {
    const hasExited = pollProbe([pidfd]);
    let stat: procfs.Stat | null = null;
    try {
      const read = procfs.readStat(pid);
      // If the process is still alive after the read, its pid was not reused during the read.
      if (!hasExited()) stat = read;
    } finally {
      if (!stat) closeSync(pidfd);
    }
    if (!stat) return null;
    const inode = support.inodes ? `:${fstatSync(pidfd, { bigint: true }).ino}` : '';
    const exit = (): Exit | null => exitOf(stat, pidfd);
    return {
      pid,
      pidfd,
      incarnation: `${boot}:${pid}:${stat.startTicks}${inode}`,
      hasExited,
      exit,
      signal: (signal) => syscall(SYS_PIDFD_SEND_SIGNAL, pidfd, constants.signals[signal], 0, 0),
      onExit: exitNotifier(pidfd),
      close: () => closeSync(pidfd),
    };
  }

  function open(pid: number): LinuxProcessHandle | null {
    if (!support.pidfds) return lifeByTicks(pid);
    const pidfd = Number(syscall(SYS_PIDFD_OPEN, pid, 0, 0, 0));
    return pidfd < 0 ? goneOrThrow('pidfd_open') : lifeByPidfd(pid, pidfd);
  }

  /** Prefers SO_PEERPIDFD, which refers to the process that connected even if its pid was reused before accept. */
  function peerLife(socket: number, pid: number): ProcessHandle | null {
    if (use !== 'all' || !support.pidfds) return open(pid);
    const pidfd = new Int32Array(1);
    if (getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, pidfd, Uint32Array.of(4)) === 0) return lifeByPidfd(pid, pidfd[0] as number);
    return koffi.errno() === ENOPROTOOPT ? open(pid) : goneOrThrow('SO_PEERPIDFD');
  }

  function peer(socket: number): Peer {
    const credentials = new Uint32Array(3);
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, credentials, Uint32Array.of(12)) !== 0) throw callFailure('SO_PEERCRED');
    const [pid = 0, uid = 0] = credentials;
    return { pid, uid, life: pid === 0 ? null : peerLife(socket, pid) };
  }

  return {
    host: {
      machine: procfs.readLine('/etc/machine-id') ?? hostname(),
      boot,
      pidNamespace: readlinkSync('/proc/self/ns/pid'),
      identity: support.inodes ? 'pid, start ticks and pidfs inode' : 'pid and start ticks',
    },
    peer,
    open,
    state(pid) {
      const stat = procfs.readStat(pid);
      return stat && { ...stat, argv: procfs.readArgv(pid) };
    },
    parentOf: (pid) => procfs.readStat(pid)?.parent ?? null,
    exitProbe(lives) {
      if (!support.pidfds) return () => lives.some((life) => life.hasExited());
      return pollProbe(lives.map((life) => (life as LinuxProcessHandle).pidfd as number));
    },
    processes: procfs.readProcessTable,
    clock: () => Math.round(uptime() * TICKS_PER_SECOND),
    details: procfs.readDetails,
    environment: procfs.readEnvironment,
    limits: procfs.readLimits,
    listeningSockets: procfs.readListeningSockets,
    terminalName(device) {
      const [major, minor] = [(device >> 8) & 0xfff, (device & 0xff) | ((device >> 12) & 0xfff00)];
      return major >= 136 && major <= 143 ? `pts/${(major - 136) * 256 + minor}` : `tty${minor}`;
    },
  };
}
