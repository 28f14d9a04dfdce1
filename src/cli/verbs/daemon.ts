import { describeFlaws, RESTART_ADVICE } from '../../../protocol/flaws.ts';
import { VERSION } from '../../../protocol/version.ts';
import { describeDaemon, restartDaemon, stopDaemon } from '../../client/control.ts';
import type { Invocation } from '../invocation.ts';
import { spell } from '../render/commands.ts';
import type { Verb } from '../verb.ts';

async function status(args: Invocation): Promise<undefined> {
  const daemon = await describeDaemon(args.home);
  if (!daemon) return args.print({ running: false, pid: null }, () => 'Not running.');
  const problem = daemon.version === VERSION ? describeFlaws(daemon.flaws) : `This command is ${VERSION}.`;
  return args.print(
    { running: true, ...daemon, warning: problem && `${problem} ${spell(RESTART_ADVICE)}` },
    ({ pid, version, home }) => `Running: pid ${pid}, version ${version}, home ${home}`,
  );
}

export const daemonVerbs: Verb[] = [
  {
    name: 'daemon status',
    summary: 'Say whether a daemon runs, without starting one',
    operands: [],
    options: {},
    example: 'saidso daemon status',
    run: status,
  },
  {
    name: 'daemon restart',
    summary: 'Replace the daemon with one that is started from here. Workers and waits carry on',
    operands: [],
    options: {},
    example: 'saidso daemon restart',
    async run(args) {
      await restartDaemon(args.home);
      return status(args);
    },
  },
  {
    name: 'daemon stop',
    summary: 'Stop the daemon. Workers carry on, and the next command starts it again',
    operands: [],
    options: {},
    example: 'saidso daemon stop',
    async run(args) {
      const pid = await stopDaemon(args.home);
      args.print({ running: false, pid }, () => (pid === null ? 'Not running.' : `Stopped pid ${pid}.`));
    },
  },
];
