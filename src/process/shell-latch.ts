// A shortcut through the latch that starts no Node. A shell waits for the daemon, and `env` gives the command its variables.
// Whenever that would not be exact, or the ticket is not open when the shell wakes, the shell becomes the Node latch.

import { execFile } from 'node:child_process';
import { closeSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { quote } from '../../protocol/commands.ts';
import { ownProgram } from '../home/programs.ts';
import { BELL, HOLDER_NOTE, openFor, PANE_VARIABLES, SCRIPT, TERMINAL_VARIABLES, type Ticket } from './tickets.ts';

// The bell is a named pipe that the daemon holds open, so the read ends when the daemon closes it or dies.
// The shell is a writer itself for a moment, or else its open would block if the daemon had let go already.
const WAITER = `if [ -p "$1${BELL}" ]; then
  exec 3<> "$1${BELL}" 4< "$1${BELL}" 3>&-
  read -r nothing <&4
  exec 4<&-
fi
[ -e "$1.$$" ] && [ -e "$1.$$${SCRIPT}" ] && . "$1.$$${SCRIPT}"
shift
exec "$@"`;

// A shell drops some variables and rewrites others, and anyone can read arguments. So each NAME=VALUE travels as the value of
// a numbered variable, which `env -S` expands in its own memory.
const ENV = '/usr/bin/env';
const ENV_OPTIONS = '--default-signal -i --';
/** Keeps each numbered variable, and the list of them, below Linux's limit on one string. */
const LONGEST_SCRIPT_BYTES = 128 * 1024 - 1;
const PROBE_MS = 5000;

export interface Latch {
  command: string[];
  /** To be called as soon as its process is proved to be the one that was started, and before it is pinned. */
  prepare(pid: number): void;
}

/** The descriptor of each bell that this daemon holds, by its ticket's stem. */
const bells = new Map<string, number>();
let isEnvUsable: Promise<boolean> | undefined;

/** Whether `env` has the options that we need. GNU's has, from coreutils 8.31; those of BusyBox and macOS have not. */
function probeEnv(): Promise<boolean> {
  const variable = `-a.b= '"\\_#$HOME\n`;
  const words = ['-S', `${ENV_OPTIONS} \${v0}`, '/bin/cat', '/proc/self/environ', '/proc/self/status'];
  return new Promise((resolve) =>
    execFile(ENV, words, { env: { v0: variable }, timeout: PROBE_MS }, (_error, printed) =>
      resolve(printed.startsWith(`${variable}\0Name:`) && /^SigIgn:\s+0+$/m.test(printed)),
    ),
  );
}

/** The word that makes `env` run the executable with the ticket's argv[0], if there is one. */
function programWord(executable: string, { argv, env }: Ticket): string | undefined {
  const start = Buffer.alloc(4);
  const file = openSync(executable, 'r');
  try {
    readSync(file, start);
  } finally {
    closeSync(file);
  }
  // The kernel gives a script its path in place of argv[0]. Not every C library runs a file that is neither of these.
  if (start.toString().startsWith('#!')) return executable;
  return start.toString() === '\x7fELF' && env.PATH ? argv[0] : undefined;
}

/** What the shell runs once its ticket is open. Undefined if only the Node latch can do what the ticket says. */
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
/bin/rm -f ${quote(stem)}${BELL} ${quote(stem)}.$$ ${quote(stem)}.$$${SCRIPT}
exec ${ENV} -S '${ENV_OPTIONS} ${references(false)} '"$terminal" ${[program, ...argv.slice(1)].map(quote).join(' ')}
`;
  return Buffer.byteLength(script) > LONGEST_SCRIPT_BYTES || script.includes('\0') ? undefined : script;
}

async function shellLatchFor(stem: string, ticket: Ticket, nodeLatch: string[]): Promise<Latch | undefined> {
  const script = scriptFor(stem, ticket);
  if (!script) return undefined;
  isEnvUsable ??= probeEnv();
  if (!(await isEnvUsable)) return undefined;
  // Loaded this late because they need the native library.
  const [{ makePipe }, { imposeSettings }] = await Promise.all([import('../identity/libc.ts'), import('./settings.ts')]);
  rmSync(stem + BELL, { force: true });
  makePipe(stem + BELL);
  bells.set(stem, openSync(stem + BELL, 'r+'));
  return {
    command: ['/bin/sh', '-c', WAITER, 'saidso-latch', stem, ...nodeLatch],
    prepare(pid) {
      if (ticket.settings && imposeSettings(pid, ticket.settings))
        writeFileSync(stem + openFor(pid) + SCRIPT, script, { mode: 0o600 });
    },
  };
}

/** The cheapest latch that can honour an issued ticket. `wakeLatch` must follow, whatever happens. */
export async function latchFor(stem: string, ticket: Ticket): Promise<Latch> {
  const command = [...ownProgram('gate'), stem];
  // An executable may be unreadable, and a file system may have no named pipes.
  return (await shellLatchFor(stem, ticket, command).catch(() => undefined)) ?? { command, prepare() {} };
}

/** Closes the bell, which wakes a waiting shell to look at its ticket. */
export function wakeLatch(stem: string): void {
  const bell = bells.get(stem);
  bells.delete(stem);
  if (bell !== undefined) closeSync(bell);
}
