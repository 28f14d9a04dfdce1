// Errors that point at a line of a plan.
import { SaidsoError } from '../../protocol/errors.ts';

const SHOWN_CHARACTERS = 80;

export const SPLIT_THE_PLAN = 'Split it into smaller plans.';
export const QUOTE = "Put text that holds a mark such as : # , [ { * & or ! in 'single quotes', or under | on indented lines.";

export function invalid(line: number, message: string, next: string): SaidsoError {
  return new SaidsoError('invalid_params', message, next, { line });
}

export function limitExceeded(line: number, message: string, next: string): SaidsoError {
  return new SaidsoError('limit_exceeded', message, next, { line });
}

export function atLine(source: string, line: number, error: SaidsoError): SaidsoError {
  return error.reworded(`${source}, line ${line}: ${error.message}`, { line });
}

/** Quotes the start of some text from the plan. An invisible character, such as a no-break space, is shown as its code point. */
export function quoted(text: string): string {
  const start = JSON.stringify(text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS).toWellFormed()}…` : text);
  return start.replace(/[^\S ]|\p{Cf}/gu, (mark) => `<U+${mark.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`);
}
