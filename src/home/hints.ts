// A hint is a report's own claim about where it came from. It proves nothing, and only chooses the dispatch that lists a refusal.
import { readFileSync, readlinkSync } from 'node:fs';
import type { Hint } from '../../protocol/undelivered.ts';
import type { Environment, Home } from './paths.ts';

const MAX_ANCESTORS = 16;

/** The value of SAIDSO_WORKER. It includes the home, because a worker may run saidso with other homes. */
export function workerMark(home: Home, workerId: string): string {
  return `${workerId}:${home.directory}`;
}

export function markedWorker(home: Home, { SAIDSO_WORKER: mark = '' }: Environment): string | undefined {
  const [id = ''] = mark.split(':', 1);
  return mark === workerMark(home, id) ? id : undefined;
}

export function hintFromEnvironment(home: Home, env: Environment): Hint {
  const serverPid = Number(env.TMUX?.split(',').at(-2));
  return { worker: markedWorker(home, env), ...(env.TMUX_PANE && serverPid > 0 && { pane: env.TMUX_PANE, serverPid }) };
}

/** This process's hint. It lists the ancestors, because this process may exit before the daemon reads the report. */
export function ownHint(home: Home): Hint {
  const hint = { ...hintFromEnvironment(home, process.env), pids: [process.pid, process.ppid], pidNamespace: 'none' };
  if (process.platform !== 'linux') return hint;
  try {
    hint.pidNamespace = readlinkSync('/proc/self/ns/pid');
    for (let pid = process.ppid; pid > 1 && hint.pids.length < MAX_ANCESTORS; hint.pids.push(pid)) {
      const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
      pid = Number(stat.slice(stat.lastIndexOf(') ')).split(' ', 3)[2]);
    }
  } catch {
    // A sandbox may hide /proc. The rest of the hint still helps.
  }
  return hint;
}

/** The id of the check or set-up that this environment was inherited from. */
export function markedScript(home: Home, { SAIDSO_JOB }: Environment): string | undefined {
  return markedWorker(home, { SAIDSO_WORKER: SAIDSO_JOB });
}
