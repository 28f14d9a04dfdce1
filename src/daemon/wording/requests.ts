// Errors about a request itself, and about the daemon.
import { type Advice, saidso } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { describeFlaws, RESTART_ADVICE } from '../../../protocol/flaws.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { claimAdvice } from '../../home/host-record.ts';
import type { Home } from '../../home/paths.ts';
import { didYouMean } from '../../text/suggest.ts';
import { conflict, invalid, notFound, overLimit, type Wording } from './commands.ts';

export const requestErrors = {
  unknownMethod: (name: string, known: string[]) =>
    new SaidsoError(
      'method_not_found',
      `There is no method ${name}.${didYouMean(name, known)}`,
      'rpc.discover lists the methods.',
    ),
  badParams: (method: string, why: string) =>
    invalid(why, `Nothing was changed. See the verb's --help, or ${method} in rpc.discover.`),
  /** `choice` completes "Give …". */
  needsOneOf: (verb: string, choice: string) => invalid(`Give ${choice}.`, saidso(verb, '--help')),
  reusedId: (requestId: string) =>
    conflict(`The request id ${requestId} was used before, for other content.`, 'Make a new request id for each change.'),
  cancelled: () => new SaidsoError('cancelled', 'The request was cancelled.', 'Send it again if you still want it.'),
  noMatch: (kind: string, given: string, advice: Advice) =>
    notFound(`There is no ${kind} ${given || 'with an empty id'}.`, advice),
  ambiguous: (kind: string, given: string, ids: string[]) =>
    notFound(`${given} matches more than one ${kind}: ${ids.join(', ')}.`, 'Give the whole id.', { ids }),
  lateCursor: (cursor: number) =>
    invalid(`The cursor ${cursor} is past this run's last event.`, 'Pass the cursor that wait returned.'),
  tooManyConnections: () => overLimit(`The daemon has ${LIMITS.connections} connections open.`, 'Close some, and try again.'),
  otherUser: (uid: number) =>
    new SaidsoError('denied', `Access denied: this daemon serves another user than uid ${uid}.`, 'Use a home of your own.'),
  shortage: (code: string) =>
    overLimit(
      `The system has no more descriptors, processes or memory for the daemon (${code}).`,
      'Close some connections and try again, or raise the limit: ulimit -a',
    ),
  replyTooLong: () => overLimit('The reply would be too long to send.', 'Ask for less, or add `short`.'),
  internal: ({ log }: Home) =>
    new SaidsoError('internal', 'The daemon met an internal error.', `See ${log}, and please report it.`),
} satisfies Wording;

export const daemonErrors = {
  cannotLaunchFor: (code: 'launch_failed' | 'daemon_unavailable', flaws: string[]) =>
    new SaidsoError(code, describeFlaws(flaws) as string, RESTART_ADVICE, { flaws }),
  /** `why` completes "The home …". */
  foreignHome: (home: Home, why: string) =>
    new SaidsoError('home_unusable', `The home ${home.directory} ${why}.`, claimAdvice(home, 'Choose another with --home.')),
  alreadyServed: ({ directory }: Home) => conflict(`A daemon already serves ${directory}.`, saidso('daemon status')),
  startedByHand: (pid: number) =>
    new SaidsoError('version_mismatch', 'It runs under `saidso serve`, so it is not replaced unasked.', [
      `Restart that service (pid ${pid}), or run:`,
      saidso('daemon restart'),
    ]),
  outsideSandbox: () => new SaidsoError('version_mismatch', 'It cannot be replaced from inside a sandbox.', RESTART_ADVICE),
  failedSelfTest: (why: string) =>
    new SaidsoError(
      'unsupported_system',
      `The daemon will not start, because its self-test could not identify a caller through the kernel: ${why}.`,
      'In a sandbox or container, mount a /proc of its own or start saidso outside. Otherwise please report it.',
    ),
} satisfies Wording;
