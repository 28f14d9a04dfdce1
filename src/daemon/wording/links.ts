// Errors about links.

import { type Advice, NAME, saidso } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { plural } from '../../text/plural.ts';
import { didYouMean } from '../../text/suggest.ts';
import { conflict, invalid, linkFailure, notFound, overLimit, type Wording } from './commands.ts';

/** Failures that a retry will not fix. These are retried rarely, because servers ban clients for failed logins. */
export const NEEDS_A_PERSON = new WeakSet<SaidsoError>();

function persistentFailure(message: string, next: Advice): SaidsoError {
  const failure = linkFailure(message, next);
  NEEDS_A_PERSON.add(failure);
  return failure;
}

/** Works out from its output why a link's command ended, and suggests the fix. */
function commandEnded(command: string[], status: number | null, stderr: string): SaidsoError {
  const lines = stderr.split(/[\r\n]+/).filter((line) => line.trim() !== '');
  const lastLineMatching = (pattern: RegExp): string | undefined => lines.findLast((line) => pattern.test(line))?.slice(0, 300);
  const byHand = { words: command };

  if (lastLineMatching(/HOST IDENTIFICATION HAS CHANGED/)) {
    return persistentFailure(
      "The host's key has changed.",
      'Find out why. If the change is genuine, remove the old key with ssh-keygen -R HOST, then connect once by hand.',
    );
  }
  if (lastLineMatching(/Host key verification failed/)) {
    return persistentFailure('The host key is unknown, and saidso will not accept it for you.', [
      'Connect once by hand to check it and add it to known_hosts:',
      byHand,
    ]);
  }
  const denied = lastLineMatching(/Permission denied \(|Too many authentication failures/);
  if (denied) {
    return persistentFailure(
      `The login failed, and saidso never answers a password prompt: ${denied}`,
      'Use a key (ssh-copy-id HOST), and load it into your agent (ssh-add).',
    );
  }
  const missing = lastLineMatching(
    /(saidso|node)\W{0,3}: (command )?not found|not found: saidso|Unknown command\W+saidso|(saidso|node)\W{0,3}: (No such file|executable file not found)/,
  );
  if (missing || status === 127) {
    return linkFailure(
      `saidso, or node, is not on the PATH of that host's non-interactive shell${missing ? `: ${missing}` : '.'}`,
      [
        'Install it there, or give whole paths:',
        saidso('link add', NAME, '--', 'ssh', '-T', { blank: 'HOST' }, '/path/to/node', '/path/to/saidso', 'relay'),
      ],
    );
  }
  const last = lines.slice(-2).join(' ').slice(0, 500);
  return linkFailure(`The link's command ended${status === null ? '' : ` with status ${status}`}${last ? `: ${last}` : '.'}`, [
    'Try it by hand:',
    byHand,
  ]);
}

const QUIET_SHELL = "Make the host's shell start-up files neither print nor read when the shell is not interactive.";
const RELINK = 'No queued changes were sent to that host. Abandon its dispatches, then remove the link and add it again.';
const LIST = saidso('link list');

export const linkErrors = {
  commandEnded,
  unknown: (name: string, names: string[]) =>
    notFound(`There is no link ${name}.${didYouMean(name, names)}`, ['Add it with `link add`. To see the others:', LIST]),
  nameTaken: (name: string) => conflict(`There is a link ${name} already.`, ['Choose another name, or see:', LIST]),
  removed: () => notFound("That worker's link has been removed.", LIST),
  inUse: (link: string | null, count: number, own: DispatchRow | undefined) =>
    conflict(
      `The link ${link} has ${plural(count, 'active task')}.`,
      own
        ? ['End each first:', saidso('abandon', own.id)]
        : ['Their coordinators must end them first:', saidso('status', '--all')],
    ),
  down: (link: string, cause: SaidsoError | undefined) =>
    linkFailure(`The link ${link} is down. ${cause?.message ?? 'It is being opened.'}`, cause?.next ?? LIST, { link }),
  closed: () => linkFailure('The link was closed.', LIST),
  queueFull: () =>
    overLimit(
      'The queue of the link is full, so this was not stored.',
      'Try again when the link is back. A report is still taken.',
    ),
  notRun: (program: string | undefined, why: string) =>
    linkFailure(`The link's command could not be run: ${why}.`, `Check that ${program} is installed.`),
  garbled: () => linkFailure('Something else wrote into the link.', QUIET_SHELL),
  throughTerminal: () =>
    persistentFailure(
      'The link runs through a terminal, which changes bytes.',
      'Use ssh -T, and docker or kubectl exec without -t.',
    ),
  silent: (seconds: number) =>
    linkFailure(`The host has said nothing for ${seconds} s.`, 'The link comes back by itself when the host does.'),
  noRelay: (seconds: number) =>
    linkFailure(
      `No relay answered within ${seconds} s. The host may be down, or a prompt may be waiting.`,
      `Try the command by hand. ${QUIET_SHELL}`,
    ),
  /** `what` completes "The saidso on that host …". */
  otherRelease: (what: string) =>
    new SaidsoError(
      'version_mismatch',
      `The saidso on that host ${what}.`,
      'Install the same release on both hosts, then run `saidso daemon restart` on each.',
    ),
  skipped: (from: number, to: number) =>
    linkFailure(`The host skipped from change ${from} to ${to}.`, 'Remove the link and add it again.'),
  notTaken: () => linkFailure('The host did not take what it was sent.', 'See the log of its daemon.'),
  homeReplaced: () => linkFailure("That host's saidso home was wiped or replaced since the link was added.", RELINK),
  historiesDiffer: () =>
    linkFailure('The two homes disagree on what has crossed the link: one was restored from a backup.', RELINK),
  loop: () => linkFailure('The link leads back to this same home.', 'Workers on this host need no link.'),
  notAttached: () => linkFailure('This connection is not the current one of any link.', 'Call relay_attach first.'),
  neverSent: (seq: number) => invalid(`Change ${seq} has not been sent.`, 'Attach again.'),
  notPlacedHere: () => notFound('That worker has not been placed on its host, or has been pruned there.', saidso('status')),
  notItsWorker: () => conflict('That worker belongs to another home, or is being pruned on its host.', 'Start another.'),
} satisfies Wording;
