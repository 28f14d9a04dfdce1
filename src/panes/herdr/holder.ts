// herdr removes a pane, with its output, as soon as the pane's first process ends. So the first process is a holder: a shell that
// runs the command and then stays alive. The holder writes the command's pid, and later its status, to a note: a file named after
// the holder's pid. If the note has been removed when the command ends, the holder exits too.

import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from '../../../protocol/errors.ts';
import { HOLDER_NOTE } from '../../process/tickets.ts';

const EXIT_NOTICE = /\s*\[saidso: exited with status \d+\]$/;

// The trap leaves Ctrl-C to the command alone. The redirections hide the shell's own message about a killed child.
// The holder leaves the pane's directory when the command ends, because a process in a worktree blocks the worktree's removal.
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

  /** Empty if the pane has no holder, or the holder's note has been removed. */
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

export function withoutExitNotice(text: string): string {
  const end = text.trimEnd();
  return end.slice(0, -100) + end.slice(-100).replace(EXIT_NOTICE, '');
}
