import type { SaidsoError } from '../../../../protocol/errors.ts';
import { quote } from '../../../text/quote.ts';
import { linkFailure } from '../failure.ts';

/** A failure that trying again will not mend, so tries should be few: servers ban clients for failed logins. */
export const NEEDS_A_PERSON = new WeakSet<SaidsoError>();

export function lastingFailure(message: string, next: string): SaidsoError {
  const failure = linkFailure(message, next);
  NEEDS_A_PERSON.add(failure);
  return failure;
}

/** Names the cause of a link command's end, and the cure, from what it printed. */
export function diagnose(command: string[], status: number | null, stderr: string): SaidsoError {
  const lines = stderr.split(/[\r\n]+/).filter((line) => line.trim() !== '');
  const said = (pattern: RegExp): string | undefined => lines.findLast((line) => pattern.test(line))?.slice(0, 300);
  const byHand = command.map(quote).join(' ');

  if (said(/HOST IDENTIFICATION HAS CHANGED/)) {
    return lastingFailure(
      "The host's key has changed.",
      'Find out why. If the change is genuine, remove the old key with ssh-keygen -R HOST, then connect once by hand.',
    );
  }
  if (said(/Host key verification failed/)) {
    return lastingFailure(
      'The host key is unknown, and saidso will not accept it for you.',
      `Connect once by hand to check it and add it to known_hosts: ${byHand}`,
    );
  }
  const denied = said(/Permission denied \(|Too many authentication failures/);
  if (denied) {
    return lastingFailure(
      `The login failed, and saidso never answers a password prompt: ${denied}`,
      'Use a key (ssh-copy-id HOST), and load it into your agent (ssh-add).',
    );
  }
  const missing = said(
    /(saidso|node)\W{0,3}: (command )?not found|not found: saidso|Unknown command\W+saidso|(saidso|node)\W{0,3}: (No such file|executable file not found)/,
  );
  if (missing || status === 127) {
    return linkFailure(
      `saidso, or node, is not on the PATH of that host's non-interactive shell${missing ? `: ${missing}` : '.'}`,
      'Install it there, or give whole paths: saidso link add NAME -- ssh -T HOST /path/to/node /path/to/saidso relay',
    );
  }
  const last = lines.slice(-2).join(' ').slice(0, 500);
  return linkFailure(
    `The link's command ended${status === null ? '' : ` with status ${status}`}${last ? `: ${last}` : '.'}`,
    `Try it by hand: ${byHand}`,
  );
}
