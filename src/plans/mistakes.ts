// Errors that point at a line of a plan.
import { SaidsoError } from '../../protocol/errors.ts';
import { TASK_KEYS } from './keys.ts';

const SHOWN_CHARACTERS = 80;

export const SPLIT_THE_PLAN = 'Split it into smaller plans.';

/** Thrown where the line is known, and the name of the plan is not. */
export class Mistake extends Error {
  readonly line: number;
  readonly error: SaidsoError;

  constructor(line: number, error: SaidsoError) {
    super(error.message);
    this.line = line;
    this.error = error;
  }
}

export function invalid(line: number, message: string, next: string): Mistake {
  return new Mistake(line, new SaidsoError('invalid_params', message, next));
}

export function tooMuch(line: number, message: string, next: string): Mistake {
  return new Mistake(line, new SaidsoError('limit_exceeded', message, next));
}

export function atLine(source: string, line: number | undefined, error: SaidsoError): SaidsoError {
  return new SaidsoError(error.code, `${source}${line === undefined ? '' : `, line ${line}`}: ${error.message}`, error.next);
}

/** Rewords an error that is shared with `start`, so that it names a plan's keys in place of flags. */
export function inKeys({ code, message, next }: SaidsoError): SaidsoError {
  const reword = (text: string): string =>
    text.includes('saidso ')
      ? text
      : text.replace(/(?<=^| )--([a-z-]+)/g, (flag, key) => (Object.hasOwn(TASK_KEYS, key) ? `the key ${key}` : flag));
  return new SaidsoError(code, reword(message), reword(next));
}

/** The start of something that the plan says, in quotes. */
export function shown(text: string): string {
  return JSON.stringify(text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS).toWellFormed()}…` : text);
}

export function mebibytes(bytes: number): string {
  return `${bytes / 2 ** 20} MiB`;
}
