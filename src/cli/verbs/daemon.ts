import { VERSION } from '../../../protocol/version.ts';
import { describeDaemon, stopDaemon } from '../../client/control.ts';
import type { Verb } from '../verb.ts';

export const daemonVerbs: Verb[] = [
  {
    name: 'daemon status',
    summary: 'Say whether a daemon runs, without starting one',
    operands: [],
    options: {},
    example: 'saidso daemon status',
    async run(typed) {
      const daemon = await describeDaemon(typed.home);
      if (!daemon) return typed.print({ running: false, pid: null }, () => 'Not running.');
      const warning =
        daemon.version === VERSION ? undefined : `This command is ${VERSION}. To restart the daemon: saidso daemon stop`;
      return typed.print(
        { running: true, ...daemon, warning },
        ({ pid, version, home }) => `Running: pid ${pid}, version ${version}, home ${home}`,
      );
    },
  },
  {
    name: 'daemon stop',
    summary: 'Stop the daemon. Workers carry on, and the next command starts it again',
    operands: [],
    options: {},
    example: 'saidso daemon stop',
    async run(typed) {
      const pid = await stopDaemon(typed.home);
      typed.print({ running: false, pid }, () => (pid === null ? 'Not running.' : `Stopped pid ${pid}.`));
    },
  },
];
