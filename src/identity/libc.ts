import { closeSync, openSync, readdirSync } from 'node:fs';
import { getSystemErrorName } from 'node:util';
import koffi from 'koffi';

/** The C library that Node itself is linked to: glibc, musl or libSystem. */
export const libc = koffi.load(null);

export const getsockopt = libc.func('int getsockopt(int fd, int level, int name, void *value, void *length)');

/** The error for a C call that has just failed. `code` lets callers tell EMFILE from other failures. */
export function callFailure(call: string, errno: number = koffi.errno()): Error {
  const code = getSystemErrorName(-errno);
  return Object.assign(new Error(`${call} failed with ${code}`), { code, syscall: call });
}

const flock = libc.func('int flock(int fd, int operation)');
const LOCK_EXCLUSIVE_NONBLOCKING = 2 | 4;

/** Returns the descriptor that holds the lock, or null if another process has the lock. Even SIGKILL releases a flock. */
export function lockFile(path: string): number | null {
  const descriptor = openSync(path, 'a', 0o600);
  if (flock(descriptor, LOCK_EXCLUSIVE_NONBLOCKING) === 0) return descriptor;
  const errno = koffi.errno();
  closeSync(descriptor);
  if (errno === koffi.os.errno.EAGAIN) return null;
  throw new Error(`its file system cannot lock files (errno ${errno})`);
}

const F_SETFD = 2;
const FD_CLOEXEC = 1;
const fcntl = libc.func('int fcntl(int fd, int command, ...)');
const pipe = libc.func('int pipe(void *descriptors)');

/** Marks inherited descriptors close-on-exec, so that children do not inherit them. Node marks only low-numbered ones. */
export function markDescriptorsCloseOnExec(): void {
  for (const descriptor of readdirSync('/dev/fd').map(Number)) if (descriptor > 2) fcntl(descriptor, F_SETFD, 'int', FD_CLOEXEC);
}

/** Opens a real pipe. Node's own pipes are sockets, which a script cannot open as /dev/stderr. */
export function openPipe(): [reading: number, writing: number] {
  const ends = new Int32Array(2);
  if (pipe(ends) !== 0) throw callFailure('pipe');
  for (const end of ends) fcntl(end, F_SETFD, 'int', FD_CLOEXEC);
  return [...ends] as [number, number];
}

const mkfifo = libc.func('int mkfifo(const char *path, unsigned int mode)');

/** Creates a named pipe, which Node has no API for. */
export function makeNamedPipe(path: string): void {
  if (mkfifo(path, 0o600) !== 0) throw callFailure('mkfifo');
}
