// The layouts of xnu's bsd/sys/proc_info.h, sysctl.h and ucred.h, which are the same on x86-64 and arm64.
import type { ProcessState } from '../rules/process.ts';
import { parseEnvironment } from './environment.ts';

export interface ProcessRecord extends Omit<ProcessState, 'argv' | 'session'> {
  uid: number;
  isZombie: boolean;
  /** The start time. It is recorded at fork, so a later change of the clock does not alter it. */
  started: string;
}

export const BYTES = { bsdInfo: 136, kinfoProc: 648, credentials: 76, directories: 2352, socketInfo: 792, path: 4096 } as const;

const ZOMBIE = 5;
const NO_DEVICE = -1;
const SOCKET_DESCRIPTOR = 2;
const UNIX_SOCKET = 3;
const ACCEPTS_CONNECTIONS = 2;
/** The kernel's strings for the loader. They directly follow the arguments if the environment is empty. */
const LOADER_STRING = /^(executable_path|pfz|stack_guard|malloc_entropy|ptr_munge|main_stack)=/;

export function cString(bytes: Buffer, at = 0, maxBytes: number = bytes.length): string {
  return bytes.toString('utf8', at, at + maxBytes).split('\0', 1)[0] as string;
}

function terminalAt(bytes: Buffer, at: number): number {
  const device = bytes.readInt32LE(at);
  return device === NO_DEVICE ? 0 : device;
}

/** struct proc_bsdinfo */
export function decodeBsdInfo(bytes: Buffer): ProcessRecord {
  return {
    isZombie: bytes.readUInt32LE(4) === ZOMBIE,
    pid: bytes.readInt32LE(12),
    parent: bytes.readInt32LE(16),
    uid: bytes.readUInt32LE(20),
    name: cString(bytes, 48, 16),
    group: bytes.readInt32LE(100),
    terminal: terminalAt(bytes, 108),
    foregroundGroup: bytes.readInt32LE(112),
    started: `${bytes.readBigUInt64LE(120)}.${bytes.readBigUInt64LE(128)}`,
  };
}

/** struct kinfo_proc */
export function decodeKinfoProc(bytes: Buffer): ProcessRecord {
  return {
    started: `${bytes.readBigUInt64LE(0)}.${bytes.readUInt32LE(8)}`,
    isZombie: bytes[36] === ZOMBIE,
    pid: bytes.readInt32LE(40),
    name: cString(bytes, 243, 16),
    uid: bytes.readUInt32LE(420),
    parent: bytes.readInt32LE(560),
    group: bytes.readInt32LE(564),
    terminal: terminalAt(bytes, 572),
    foregroundGroup: bytes.readInt32LE(576),
  };
}

/** The effective uid in a struct xucred. */
export function decodeCredentials(bytes: Buffer): number {
  if (bytes.readUInt32LE(0) !== 0) throw new Error('the credentials of the peer have an unknown layout');
  return bytes.readUInt32LE(4);
}

/** KERN_PROCARGS2 gives a count, the executable's path, padding, the arguments, and then the environment. */
function startOfArguments(bytes: Buffer): number {
  let at = bytes.indexOf(0, 4);
  while (at >= 0 && bytes[at] === 0) at++;
  return at;
}

export function decodeEnvironment(bytes: Buffer): Record<string, string> {
  const at = startOfArguments(bytes);
  if (at < 0) return {};
  const rest = bytes.toString('utf8', at).split('\0').slice(bytes.readUInt32LE(0));
  // A process that sets its title pads its old arguments with NULs.
  const start = rest.findIndex((entry) => entry !== '');
  if (start < 0 || LOADER_STRING.test(rest[start] as string)) return {};
  // An empty string separates the environment from the kernel's strings for the loader.
  const end = rest.indexOf('', start);
  return parseEnvironment(rest.slice(start, end < 0 ? undefined : end));
}

export function decodeArguments(bytes: Buffer): string[] {
  const at = startOfArguments(bytes);
  const words = at < 0 ? [] : bytes.toString('utf8', at, at + BYTES.path).split('\0', bytes.readUInt32LE(0));
  // A rewritten title is padded with NULs.
  while (words.at(-1) === '') words.pop();
  return words;
}

/** The working directory in a struct proc_vnodepathinfo. */
export function decodeDirectory(bytes: Buffer): string {
  return cString(bytes, 152, 1024);
}

/** The sockets in an array of struct proc_fdinfo. */
export function decodeSocketDescriptors(bytes: Buffer): number[] {
  const entries = Array.from({ length: Math.floor(bytes.length / 8) }, (_, at) => 8 * at);
  return entries.filter((at) => bytes.readUInt32LE(at + 4) === SOCKET_DESCRIPTOR).map((at) => bytes.readInt32LE(at));
}

/** The path in a struct socket_fdinfo. Null unless the socket is a listening Unix socket. */
export function decodeListeningPath(bytes: Buffer): string | null {
  const isListening = bytes.readInt32LE(256) === UNIX_SOCKET && bytes.readUInt16LE(188) & ACCEPTS_CONNECTIONS;
  return (isListening && cString(bytes, 282, 253)) || null;
}
