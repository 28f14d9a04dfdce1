// On Linux, Node forks to start a child, and copying the daemon's page tables takes several times as long as the rest of a
// launch. posix_spawn copies nothing. On macOS, Node already uses posix_spawn.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:fs';
import type { Exit } from '../../protocol/objects.ts';
import { callFailure, libc } from './libc.ts';
import { decodeExit } from './signals.ts';

/** A detached child: it leads a session of its own, and does not keep this process alive. */
export interface Child {
  pid: number;
  exited: Promise<Exit>;
}

/** A descriptor, or null for /dev/null, for each of standard input, output and error. */
type Streams = [number | null, number | null, number | null];

const DEFAULT_SIGNALS_NO_MASK_NEW_SESSION = 0x04 | 0x08 | 0x80;
const WNOHANG = 1;
/** Larger than posix_spawnattr_t and posix_spawn_file_actions_t, in both glibc and musl. */
const OPAQUE_BYTES = 512;
const SIGNAL_SET_BYTES = 128;

const initAttributes = libc.func('int posix_spawnattr_init(void *attributes)');
const setFlags = libc.func('int posix_spawnattr_setflags(void *attributes, short flags)');
const setDefaults = libc.func('int posix_spawnattr_setsigdefault(void *attributes, void *signals)');
const initActions = libc.func('int posix_spawn_file_actions_init(void *actions)');
const addCopy = libc.func('int posix_spawn_file_actions_adddup2(void *actions, int from, int to)');
const addOpen = libc.func('int posix_spawn_file_actions_addopen(void *actions, int to, const char *path, int flags, int mode)');
const destroyActions = libc.func('int posix_spawn_file_actions_destroy(void *actions)');
const posixSpawn = libc.func(
  'int posix_spawn(void *pid, const char *path, void *actions, void *attributes, const char **argv, const char **env)',
);
const waitpid = libc.func('int waitpid(int pid, void *status, int options)');

/** The children that this module must reap, by pid. Node reaps only the children that Node spawned. */
const unreaped = new Map<number, (exit: Exit) => void>();

function reap(): void {
  const status = new Int32Array(1);
  for (const [pid, resolveExit] of unreaped) {
    if (waitpid(pid, status, WNOHANG) !== pid) continue;
    unreaped.delete(pid);
    resolveExit(decodeExit(status[0] as number));
  }
}

async function spawnWithoutFork(command: string[], env: Record<string, string>, streams: Streams): Promise<Child> {
  if (!process.listeners('SIGCHLD').includes(reap)) process.on('SIGCHLD', reap);
  const [attributes, actions, child] = [Buffer.alloc(OPAQUE_BYTES), Buffer.alloc(OPAQUE_BYTES), new Int32Array(1)];
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  initAttributes(attributes);
  setFlags(attributes, DEFAULT_SIGNALS_NO_MASK_NEW_SESSION);
  setDefaults(attributes, Buffer.alloc(SIGNAL_SET_BYTES, 0xff));
  initActions(actions);
  const errno: number =
    streams
      .map((from, to) => (from === null ? addOpen(actions, to, '/dev/null', constants.O_RDWR, 0) : addCopy(actions, from, to)))
      .find(Boolean) ?? posixSpawn(child, command[0], actions, attributes, [...command, null], [...variables, null]);
  destroyActions(actions);
  if (errno !== 0) throw callFailure('posix_spawn', errno);
  const pid = child[0] as number;
  return { pid, exited: new Promise((resolve) => unreaped.set(pid, resolve)) };
}

async function spawnWithNode([program, ...args]: string[], env: Record<string, string>, streams: Streams): Promise<Child> {
  const child = spawn(program as string, args, { detached: true, env, stdio: streams.map((each) => each ?? 'ignore') });
  await once(child, 'spawn');
  return childOf(child);
}

export function childOf(child: ReturnType<typeof spawn>): Child {
  child.unref();
  return {
    pid: child.pid as number,
    exited: new Promise((resolve) => child.once('exit', (code, signal) => resolve({ code, signal }))),
  };
}

/** `command[0]` must be an absolute path. */
export const spawnDetached = process.platform === 'linux' ? spawnWithoutFork : spawnWithNode;
