// The shell latch: a faster latch that starts no Node. A shell waits for the daemon, and `env` sets the command's environment.
// The shell execs the Node latch if it cannot follow the ticket exactly, or if the ticket is not open when the shell wakes.

import { execFile } from 'node:child_process';
import { closeSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { quote } from '../../protocol/commands.ts';
import { ownProgram } from '../home/programs.ts';
import { HOLDER_NOTE, openSuffix, PANE_VARIABLES, SCRIPT, TERMINAL_VARIABLES, type Ticket, WAKE_PIPE } from './tickets.ts';

// The daemon holds the wake pipe open, so the read ends when the daemon closes the pipe or dies. The shell briefly opens the pipe
// for writing too, or its open for reading would block if the daemon had already closed the pipe.
const WAIT_SCRIPT = `if [ -p "$1${WAKE_PIPE}" ]; then
  exec 3<> "$1${WAKE_PIPE}" 4< "$1${WAKE_PIPE}" 3>&-
  read -r nothing <&4
  exec 4<&-
fi
[ -e "$1.$$" ] && [ -e "$1.$$${SCRIPT}" ] && . "$1.$$${SCRIPT}"
shift
exec "$@"`;

// A shell drops some variables and rewrites others, and any user can read a process's arguments. So each NAME=VALUE is passed as
// the value of a numbered variable, which `env -S` expands in its own memory.
const ENV = '/usr/bin/env';
const ENV_OPTIONS = '--default-signal -i --';
/** Keeps each numbered variable, and the list of them, below Linux's limit on one argument or variable. */
const MAX_SCRIPT_BYTES = 128 * 1024 - 1;
const PROBE_MS = 5000;

export interface Latch {
  command: string[];
  /** Call this once `pid` is known to be the latch's process, and before that process is pinned. */
  prepare(pid: number): void;
}

/** The descriptor of each wake pipe that this daemon holds open, by its ticket's stem. */
const wakePipes = new Map<string, number>();
let isEnvUsable: Promise<boolean> | undefined;

/** Whether `env` supports -S and --default-signal. GNU coreutils does from 8.31; BusyBox and macOS do not. */
function probeEnv(): Promise<boolean> {
  const variable = `-a.b= '"\\_#$HOME\n`;
  const words = ['-S', `${ENV_OPTIONS} \${v0}`, '/bin/cat', '/proc/self/environ', '/proc/self/status'];
  return new Promise((resolve) =>
    execFile(ENV, words, { env: { v0: variable }, timeout: PROBE_MS }, (_error, printed) =>
      resolve(printed.startsWith(`${variable}\0Name:`) && /^SigIgn:\s+0+$/m.test(printed)),
    ),
  );
}

/** The argument that makes `env` run the executable with the ticket's argv[0]. Undefined if no argument can. */
function programWord(executable: string, { argv, env }: Ticket): string | undefined {
  const start = Buffer.alloc(4);
  const file = openSync(executable, 'r');
  try {
    readSync(file, start);
  } finally {
    closeSync(file);
  }
  // The kernel replaces a script's argv[0] with its path. Not every C library runs a file that is neither a script nor ELF.
  if (start.toString().startsWith('#!')) return executable;
  return start.toString() === '\x7fELF' && env.PATH ? argv[0] : undefined;
}

/** The script that the shell runs once its ticket is open. Undefined if the ticket needs the Node latch. */
function scriptFor(stem: string, ticket: Ticket): string | undefined {
  const { executable, argv, cwd, env, settings, adoptsOrphans } = ticket;
  if (!executable || !settings || adoptsOrphans) return undefined;
  const program = programWord(executable, ticket);
  const names = Object.keys(env).filter((name) => !PANE_VARIABLES.includes(name));
  if (!program || [program, ...names].some((word) => word === '' || word.includes('='))) return undefined;

  const references = (isOfTerminal: boolean): string =>
    names.flatMap((name, at) => (TERMINAL_VARIABLES.includes(name) === isOfTerminal ? `\${v${at}}` : [])).join(' ');
  const script = `[ -z "$${HOLDER_NOTE}" ] || return
${names.map((name, at) => `export v${at}=${quote(`${name}=${env[name]}`)}`).join('\n')}
terminal='${references(true)}'
[ -z "$TMUX" ] || terminal=${TERMINAL_VARIABLES.map((name) => `\${${name}+'${name}=\${${name}} '}`).join('')}
cd -P ${quote(cwd)} || return
umask ${settings.umask.toString(8)}
/bin/rm -f ${quote(stem)}${WAKE_PIPE} ${quote(stem)}.$$ ${quote(stem)}.$$${SCRIPT}
exec ${ENV} -S '${ENV_OPTIONS} ${references(false)} '"$terminal" ${[program, ...argv.slice(1)].map(quote).join(' ')}
`;
  return Buffer.byteLength(script) > MAX_SCRIPT_BYTES || script.includes('\0') ? undefined : script;
}

async function shellLatchFor(stem: string, ticket: Ticket, nodeLatch: string[]): Promise<Latch | undefined> {
  const script = scriptFor(stem, ticket);
  if (!script) return undefined;
  isEnvUsable ??= probeEnv();
  if (!(await isEnvUsable)) return undefined;
  // Imported lazily, because these modules load the native library.
  const [{ makeNamedPipe }, { applySettingsToShell }] = await Promise.all([
    import('../identity/libc.ts'),
    import('./settings.ts'),
  ]);
  rmSync(stem + WAKE_PIPE, { force: true });
  makeNamedPipe(stem + WAKE_PIPE);
  wakePipes.set(stem, openSync(stem + WAKE_PIPE, 'r+'));
  return {
    command: ['/bin/sh', '-c', WAIT_SCRIPT, 'saidso-latch', stem, ...nodeLatch],
    prepare(pid) {
      if (ticket.settings && applySettingsToShell(pid, ticket.settings))
        writeFileSync(stem + openSuffix(pid) + SCRIPT, script, { mode: 0o600 });
    },
  };
}

/** The cheapest latch that can run an issued ticket. The caller must always call `wakeLatch` afterwards. */
export async function latchFor(stem: string, ticket: Ticket): Promise<Latch> {
  const command = [...ownProgram('gate'), stem];
  // Fall back to the Node latch on any error: the executable may be unreadable, or the file system may lack named pipes.
  return (await shellLatchFor(stem, ticket, command).catch(() => undefined)) ?? { command, prepare() {} };
}

/** Closes the wake pipe, which makes a waiting shell check its ticket. */
export function wakeLatch(stem: string): void {
  const wakePipe = wakePipes.get(stem);
  wakePipes.delete(stem);
  if (wakePipe !== undefined) closeSync(wakePipe);
}
