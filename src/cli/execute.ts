import { messageOf, SaidsoError } from '../../protocol/errors.ts';
import { deletedCwdError } from '../home/paths.ts';
import { escapeBlock, escapeLine, safeJson } from '../text/escape.ts';
import { encodingError, parseArguments, withoutValues } from './arguments.ts';
import { verbHelp } from './help.ts';
import { Invocation } from './invocation.ts';
import { homeForAdvice } from './render/commands.ts';
import { OutputLost, write } from './streams.ts';
import type { Verb } from './verb.ts';
import { beforeDashes } from './words.ts';

export function wantsHelp(argv: string[], verb?: Verb): boolean {
  return (verb ? withoutValues(verb, argv) : beforeDashes(argv)).some((word) => word === '--help' || word === '-h');
}

/** Prints text that is not a verb's result, such as help. With --json it becomes the member `key`. */
export function printPlain(argv: string[], key: string, text: string): number {
  write(1, beforeDashes(argv).includes('--json') ? `${safeJson({ [key]: text })}\n` : `${text}\n`);
  return 0;
}

export async function execute(verb: Verb, argv: string[]): Promise<number> {
  if (wantsHelp(argv, verb)) return printPlain(argv, 'help', verbHelp(verb));
  const invocation = new Invocation(verb, parseArguments(verb, argv));
  const badEncoding = encodingError(process.argv.slice(2));
  if (badEncoding && !verb.isReport?.(invocation)) throw badEncoding;
  invocation.damage = badEncoding;
  try {
    return (await verb.run(invocation)) ?? 0;
  } catch (error) {
    throw deletedCwdError(error) ?? error;
  }
}

/** Two kinds of error quote a command's output. Those lines are indented, so that none can pass for saidso's own. */
function messageText({ code, message }: SaidsoError): string {
  return code === 'check_failed' || code === 'launch_failed'
    ? escapeBlock(message).replaceAll('\n', '\n  ')
    : escapeLine(message);
}

/** Says what went wrong and what to do, never with a stack trace. Returns the exit status. */
export function reportFailure(thrown: unknown, argv: string[]): number {
  if (thrown instanceof OutputLost) {
    if (thrown.message) write(2, `saidso: the output could not be written: ${thrown.message}\n`);
    // A reader that closes the pipe early, such as `head`, does not fail the command.
    return thrown.message ? 1 : 0;
  }
  const error =
    thrown instanceof SaidsoError
      ? thrown.forHome(homeForAdvice())
      : new SaidsoError('internal', `${messageOf(thrown)}.`, 'If the cause is not clear from this, please report it.');
  try {
    if (beforeDashes(argv).includes('--json')) write(1, `${safeJson({ error })}\n`);
    else write(2, `${error.code}: ${messageText(error)}\nnext: ${escapeLine(error.next)}\n`);
  } catch {
    // The exit status still reports the failure.
  }
  return error.exitStatus;
}
