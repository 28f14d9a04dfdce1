// The Node latch: the program that a launched worker starts as. It waits until the daemon has pinned this process, then execs the
// command, which keeps the incarnation. It handles every case that the shell latch cannot, including a daemon crash and a revoked
// ticket.

import { existsSync, constants as fileFlags, readdirSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { constants } from 'node:os';
import { getSystemErrorName } from 'node:util';
import koffi from 'koffi';
import { findProgram } from '../home/programs.ts';
import { escapeBlock } from '../text/escape.ts';
import { applySettingsToSelf } from './settings.ts';
import {
  HELD,
  HERDR_VARIABLES,
  HOLDER_NOTE,
  openSuffix,
  PANE_VARIABLES,
  SCRIPT,
  SETTING_UP,
  TERMINAL_VARIABLES,
  type Ticket,
  WAKE_PIPE,
} from './tickets.ts';

const PIN_TIMEOUT_MS = 120_000;
const F_SETFD = 2;
const F_GETFL = 3;
const F_SETFL = 4;
const FD_CLOEXEC = 1;
const SIG_DFL = 0;
const PR_SET_CHILD_SUBREAPER = 36;

const holderNote = process.env[HOLDER_NOTE];

function fail(why: string, status: number): never {
  writeSync(2, `saidso: ${why}\n`);
  process.exit(status);
}

function awaitTicket(stem: string): Ticket {
  const pause = new Int32Array(new SharedArrayBuffer(4));
  for (const start = performance.now(); existsSync(stem + HELD); Atomics.wait(pause, 0, 0, 5)) {
    if (performance.now() - start > PIN_TIMEOUT_MS) rmSync(stem + HELD, { force: true });
  }
  if (existsSync(stem + SETTING_UP)) writeSync(2, 'saidso: running its set-up\n');
  while (existsSync(stem + SETTING_UP)) Atomics.wait(pause, 0, 0, 50);
  const own = stem + openSuffix(process.pid);
  // The shell latch leaves these files behind when it falls back to the Node latch.
  for (const path of [stem + WAKE_PIPE, own + SCRIPT]) rmSync(path, { force: true });
  if (!existsSync(own)) {
    // No worker owns this pane, so nothing else would close it.
    if (holderNote) rmSync(holderNote, { force: true });
    else if (process.env.TMUX_PANE)
      process.getBuiltinModule('node:child_process').spawnSync('tmux', ['kill-pane', '-t', process.env.TMUX_PANE]);
    fail('this worker was not pinned, so its command will not run', 1);
  }
  const ticket = JSON.parse(readFileSync(own, 'utf8'));
  rmSync(own, { force: true });
  return ticket;
}

function execCommand({ executable: known, argv, cwd, env, settings, adoptsOrphans, failure }: Ticket): never {
  if (failure) fail(escapeBlock(failure), 1);
  const executable = known ?? findProgram(argv[0] as string, env.PATH, cwd) ?? fail(`the command ${argv[0]} was not found`, 127);
  const libc = koffi.load(null);
  const execve = libc.func('int execve(const char *path, const char **argv, const char **env)');
  const fcntl = libc.func('int fcntl(int fd, int command, ...)');
  const signal = libc.func('intptr_t signal(int number, intptr_t handler)');

  for (const name of PANE_VARIABLES) delete env[name];
  for (const name of holderNote ? HERDR_VARIABLES : process.env.TMUX ? TERMINAL_VARIABLES : []) {
    const value = process.env[name];
    if (value === undefined) delete env[name];
    else env[name] = value;
  }
  process.chdir(cwd);
  // Undo Node's changes to this process: Node marks the standard streams close-on-exec, and ignores two signals. Close every
  // other descriptor, which was inherited from whoever started the daemon.
  for (const descriptor of readdirSync('/dev/fd').map(Number)) fcntl(descriptor, F_SETFD, 'int', descriptor > 2 ? FD_CLOEXEC : 0);
  for (const number of [constants.signals.SIGPIPE, constants.signals.SIGXFSZ]) signal(number, SIG_DFL);
  // Some Node versions make stderr non-blocking when they load a module. A command that prints fast would then get EAGAIN.
  for (const stream of [0, 1, 2]) fcntl(stream, F_SETFL, 'int', fcntl(stream, F_GETFL) & ~fileFlags.O_NONBLOCK);

  const variables = [...Object.entries(env).map(([name, value]) => `${name}=${value}`), null];
  if (settings) applySettingsToSelf(settings);
  if (adoptsOrphans && process.platform === 'linux') libc.func('int prctl(int option, ...)')(PR_SET_CHILD_SUBREAPER, 'long', 1);
  execve(executable, [...argv, null], variables);
  // Like execvp, run a script that has no #! line with sh.
  if (koffi.errno() === constants.errno.ENOEXEC) execve('/bin/sh', ['sh', executable, ...argv.slice(1), null], variables);
  fail(`cannot run ${executable}: ${getSystemErrorName(-koffi.errno())}`, 127);
}

execCommand(awaitTicket(process.argv[2] as string));
