// herdr removes a pane, with its output, as soon as its first process ends. So that process is a shell, which runs the command
// and then stays. It writes the command's pid, and then its status, to a note: a file named after the shell's pid.
// If the note has been removed by the time the command ends, the shell exits too.

import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from '../../../protocol/errors.ts';
import { HOLDER_NOTE } from '../../process/tickets.ts';

const FAREWELL = /\s*\[saidso: exited with status \d+\]$/;

// The traps keep Ctrl-C for the command alone. The redirections hide the shell's own message about a killed child.
// Only the holder stays in the pane's directory, and only while the command runs: a process there blocks a worktree's removal.
const SCRIPT = `export ${HOLDER_NOTE}="$1/$$"
shift
trap : INT QUIT TERM
{ /bin/sh -c 'cd /; echo $$ > "$${HOLDER_NOTE}"; exec "$@" 2>&3 3>&-' sh "$@"; status=$?; } 3>&2 2>/dev/null
cd /
[ -e "$${HOLDER_NOTE}" ] || exit
echo $status >> "$${HOLDER_NOTE}"
printf '\\n[saidso: exited with status %s]' $status
exec /bin/sleep 2147483647`;

export class Holders {
  readonly #directory: string;

  constructor(directory: string) {
    this.#directory = directory;
  }

  around(command: string[]): string[] {
    mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
    return ['/bin/sh', '-c', SCRIPT, 'saidso-holder', this.#directory, ...command];
  }

  /** Empty for a pane that has no holder, or one that has been dismissed. */
  noteOf(rootPid: number): { pid?: number | undefined; status?: number | undefined } {
    try {
      const [pid, status] = readFileSync(join(this.#directory, String(rootPid)), 'utf8').match(/\d+(?=\n)/g) ?? [];
      return { pid: pid ? Number(pid) : undefined, status: status ? Number(status) : undefined };
    } catch (error) {
      if (systemCode(error) === 'ENOENT') return {};
      throw error;
    }
  }

  dismiss(rootPid: number): void {
    rmSync(join(this.#directory, String(rootPid)), { force: true });
  }
}

export function withoutFarewell(text: string): string {
  const end = text.trimEnd();
  return end.slice(0, -100) + end.slice(-100).replace(FAREWELL, '');
}
