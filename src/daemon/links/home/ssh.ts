// A person's ssh config is written for sitting at a host. A link overrides what would break it, or harm their own sessions.

import { basename } from 'node:path';

/** Each setting, and the arguments by which the link's own command asks for something else. */
const OVERRIDES: [setting: string, chosen: RegExp][] = [
  ['RequestTTY=no', /^-t+$|RequestTTY/i],
  ['ClearAllForwardings=yes', /^-[LRD]|(Local|Remote|Dynamic)Forward/],
  ['ForwardX11=no', /^-[XY]$/],
  ['PermitLocalCommand=no', /LocalCommand/i],
  // A master that exists is still used. One of ours would take the person's sessions down with the link.
  ['ControlMaster=no', /^-M$/],
];

export function isSsh([program = '']: string[]): boolean {
  return basename(program) === 'ssh';
}

/** The argv[0] for ssh, with an option in it. For a ProxyJump, ssh runs its argv[0] through a shell and passes on no -o of ours. */
export function nameForLink(command: string[]): string | undefined {
  return isSsh(command) && !command.includes('-M') ? 'ssh -o ControlMaster=no' : undefined;
}

/** ssh keeps the first value that it gets for a setting, so ours go first. */
export function forLink(command: string[]): string[] {
  if (!isSsh(command)) return command;
  const args = command.slice(1);
  const settings = OVERRIDES.filter(([, chosen]) => !args.some((arg) => chosen.test(arg))).map(([setting]) => setting);
  // With no command of its own, the link relies on the config's.
  const hasCommand = args.some((arg) => /(^|\s)relay(\s|$)/.test(arg) && !/RemoteCommand/i.test(arg));
  return command.toSpliced(
    1,
    0,
    ...[...settings, ...(hasCommand ? ['RemoteCommand=none'] : [])].flatMap((setting) => ['-o', setting]),
  );
}
