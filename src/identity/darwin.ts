import { constants } from 'node:os';
import { resolve } from 'node:path';
import koffi from 'koffi';
import {
  BYTES,
  cString,
  decodeArguments,
  decodeBsdInfo,
  decodeCredentials,
  decodeDirectory,
  decodeEnvironment,
  decodeKinfoProc,
  decodeListeningPath,
  decodeSocketDescriptors,
  type ProcessRecord,
} from './darwin-structs.ts';
import type { HostFacts, Kernel, Peer, ProcessDetails, ProcessHandle } from './kernel.ts';
import { callFailure, getsockopt, libc } from './libc.ts';
import { sendSignal } from './signals.ts';

const SOL_LOCAL = 0;
const LOCAL_PEERCRED = 1;
const LOCAL_PEERPID = 2;
const PROC_PIDLISTFDS = 1;
const PROC_PIDTBSDINFO = 3;
const PROC_PIDVNODEPATHINFO = 9;
const PROC_PIDFDSOCKETINFO = 3;
const KERN_PROC_PID = [1, 14, 1];
const KERN_PROCARGS2 = [1, 49];
const PTY_MAJOR = 16;
const MAX_PROCESSES = 100_000;
// kern.argmax. If the buffer is too small for the arguments, the kernel returns the end of the environment instead.
const ARGUMENTS_BYTES = 1024 * 1024;
const { EPERM, ESRCH } = constants.errno;

const PROTOTYPES = {
  getsid: 'int getsid(int pid)',
  gethostuuid: 'int gethostuuid(void *id, void *wait)',
  sysctl: 'int sysctl(void *name, unsigned int count, void *value, void *length, void *update, size_t updateLength)',
  sysctlbyname: 'int sysctlbyname(const char *name, void *value, void *length, void *update, size_t updateLength)',
  proc_pidinfo: 'int proc_pidinfo(int pid, int flavor, uint64_t argument, void *buffer, int size)',
  proc_pidfdinfo: 'int proc_pidfdinfo(int pid, int fd, int flavor, void *buffer, int size)',
  proc_listallpids: 'int proc_listallpids(void *buffer, int size)',
  proc_pidpath: 'int proc_pidpath(int pid, void *buffer, uint32_t size)',
};

export type LibSystem = Record<keyof typeof PROTOTYPES | 'getsockopt' | 'errno', (...args: unknown[]) => number>;

export function loadLibSystem(): LibSystem {
  const functions = Object.entries(PROTOTYPES).map(([name, prototype]) => [name, libc.func(prototype)]);
  return { ...Object.fromEntries(functions), getsockopt, errno: () => koffi.errno() };
}

function readHost(system: LibSystem): HostFacts {
  const [machine, boot] = [Buffer.alloc(16), Buffer.alloc(64)];
  const fiveSeconds = BigInt64Array.of(5n, 0n);
  if (system.gethostuuid(machine, fiveSeconds) !== 0) throw callFailure('gethostuuid', system.errno());
  if (system.sysctlbyname('kern.bootsessionuuid', boot, BigUint64Array.of(64n), null, 0) !== 0)
    throw callFailure('sysctlbyname', system.errno());
  return { machine: machine.toString('hex'), boot: cString(boot), pidNamespace: 'none', identity: 'pid and start time' };
}

export function darwinKernel(system: LibSystem): Kernel {
  const host = readHost(system);
  const scratch = Buffer.alloc(ARGUMENTS_BYTES);

  /** Runs a libproc call, and returns its output, which the next call overwrites. libproc returns 0 for any failure. */
  function callLibproc(call: (buffer: Buffer, size: number) => number, size: number): Buffer | null {
    const length = call(scratch, size);
    return length > 0 ? scratch.subarray(0, length) : null;
  }

  function pidInfo(pid: number, flavor: number, size: number): Buffer | null {
    return callLibproc((...into) => system.proc_pidinfo(pid, flavor, 0, ...into), size);
  }

  function sysctl(name: number[], size: number): Buffer | null {
    const length = BigUint64Array.of(BigInt(size));
    return system.sysctl(Int32Array.from(name), name.length, scratch, length, null, 0) === 0
      ? scratch.subarray(0, Number(length[0]))
      : null;
  }

  function commandLine(pid: number): Buffer {
    return sysctl([...KERN_PROCARGS2, pid], ARGUMENTS_BYTES) ?? Buffer.alloc(0);
  }

  /** Null if the process is gone. Any other failure throws, so that it is not mistaken for an exit. */
  function read(pid: number): ProcessRecord | null {
    const info = pidInfo(pid, PROC_PIDTBSDINFO, BYTES.bsdInfo);
    if (info) return decodeBsdInfo(info);
    const errno = system.errno();
    if (errno === ESRCH) return null;
    if (errno !== EPERM) throw callFailure('proc_pidinfo', errno);
    // Another user's process, such as the `login` at the root of each Terminal window, can be read only through sysctl.
    const kinfo = sysctl([...KERN_PROC_PID, pid], BYTES.kinfoProc);
    if (!kinfo) throw callFailure('sysctl', system.errno());
    return kinfo.length === 0 ? null : decodeKinfoProc(kinfo);
  }

  function startOf(pid: number): string | null {
    const record = read(pid);
    return record && !record.isZombie ? record.started : null;
  }

  function open(pid: number): ProcessHandle | null {
    const started = startOf(pid);
    if (started === null) return null;
    return {
      pid,
      incarnation: `${host.boot}:${pid}:${started}`,
      hasExited: () => startOf(pid) !== started,
      onExit: () => null,
      exit: () => null,
      signal: (signal) => startOf(pid) === started && sendSignal(pid, signal),
      close() {},
    };
  }

  function peer(socket: number): Peer {
    const readOption = (name: number, value: Buffer): boolean =>
      system.getsockopt(socket, SOL_LOCAL, name, value, Uint32Array.of(value.length)) === 0;
    const [credentials, pidBytes] = [Buffer.alloc(BYTES.credentials), Buffer.alloc(4)];
    if (!readOption(LOCAL_PEERCRED, credentials)) throw callFailure('LOCAL_PEERCRED', system.errno());
    // The kernel gives no pid once the peer has disconnected.
    const pid = readOption(LOCAL_PEERPID, pidBytes) ? pidBytes.readInt32LE(0) : 0;
    return { pid, uid: decodeCredentials(credentials), life: pid > 0 ? open(pid) : null };
  }

  function details(pid: number): ProcessDetails {
    const path = callLibproc((...into) => system.proc_pidpath(pid, ...into), BYTES.path)?.toString() ?? null;
    const directories = pidInfo(pid, PROC_PIDVNODEPATHINFO, BYTES.directories);
    return { executable: path, cwd: directories && decodeDirectory(directories), uid: read(pid)?.uid ?? null };
  }

  return {
    host,
    peer,
    open,
    state(pid) {
      const record = read(pid);
      if (!record) return null;
      const argv = decodeArguments(commandLine(pid));
      return { ...record, session: system.getsid(pid), argv };
    },
    parentOf: (pid) => read(pid)?.parent ?? null,
    processes() {
      const pids = new Int32Array(MAX_PROCESSES);
      const count = system.proc_listallpids(pids, pids.byteLength);
      return [...pids.subarray(0, Math.max(count, 0))].flatMap((pid) => {
        const record = pid > 0 && read(pid);
        return record
          ? { pid, parent: record.parent, session: system.getsid(pid), startedAt: Number.parseInt(record.started, 10) }
          : [];
      });
    },
    clock: () => Math.floor(Date.now() / 1000),
    exitProbe: (lives) => () => lives.some((life) => life.hasExited()),
    details,
    environment: (pid) => decodeEnvironment(commandLine(pid)),
    limits: () => null,
    listeningSockets(pid) {
      return decodeSocketDescriptors(pidInfo(pid, PROC_PIDLISTFDS, scratch.length) ?? Buffer.alloc(0)).flatMap((descriptor) => {
        const info = callLibproc(
          (...into) => system.proc_pidfdinfo(pid, descriptor, PROC_PIDFDSOCKETINFO, ...into),
          BYTES.socketInfo,
        );
        const path = info && decodeListeningPath(info);
        return path ? [resolve(details(pid).cwd ?? '/', path)] : [];
      });
    },
    terminalName(device) {
      const [major, minor] = [device >>> 24, device & 0xffffff];
      return major === PTY_MAJOR ? `ttys${String(minor).padStart(3, '0')}` : `tty${major},${minor}`;
    },
  };
}
