// A user's ssh config is written for interactive logins. A link overrides the settings that would break it or the user's
// sessions.

import { basename } from 'node:path';

/** Each override, and the arguments in the link's own command that turn the override off. */
const OVERRIDES: [setting: string, chosen: RegExp][] = [
  ['RequestTTY=no', /^-t+$|RequestTTY/i],
  ['ClearAllForwardings=yes', /^-[LRD]|(Local|Remote|Dynamic)Forward/],
  ['ForwardX11=no', /^-[XY]$/],
  ['PermitLocalCommand=no', /LocalCommand/i],
  // An existing master is still used. If the link became the master, closing it would end the user's sessions too.
  ['ControlMaster=no', /^-M$/],
];

export function isSsh([program = '']: string[]): boolean {
  return basename(program) === 'ssh';
}

/**
 * An argv[0] for ssh that includes an option. For a ProxyJump, ssh runs its argv[0] through a shell and drops the -o options.
 * This reaches only the first jump host: a later hop, or a ProxyCommand, can still become a master.
 */
export function sshArgv0(command: string[]): string | undefined {
  return isSsh(command) && !command.includes('-M') ? 'ssh -o ControlMaster=no' : undefined;
}

/** Adds the overrides to an ssh command. They go first, because ssh keeps the first value of each setting. */
export function withSshOverrides(command: string[]): string[] {
  if (!isSsh(command)) return command;
  const args = command.slice(1);
  const settings = OVERRIDES.filter(([, chosen]) => !args.some((arg) => chosen.test(arg))).map(([setting]) => setting);
  // A link whose arguments name no remote command relies on the config's RemoteCommand.
  const hasCommand = args.some((arg) => /(^|\s)relay(\s|$)/.test(arg) && !/RemoteCommand/i.test(arg));
  return command.toSpliced(
    1,
    0,
    ...[...settings, ...(hasCommand ? ['RemoteCommand=none'] : [])].flatMap((setting) => ['-o', setting]),
  );
}
