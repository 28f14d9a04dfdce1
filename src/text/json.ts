import { messageOf, SaidsoError } from '../../protocol/errors.ts';

/** Parses JSON from a user. A number that overflows is refused, because it would be serialised as null. */
export function parseJson(text: string, source: string): unknown {
  try {
    return JSON.parse(text, (key, value) => {
      if (typeof value === 'number' && !Number.isFinite(value)) throw new Error(`the number at "${key}" is too large`);
      return value;
    });
  } catch (error) {
    const message = `${source} is not valid JSON: ${messageOf(error).toWellFormed()}.`;
    throw new SaidsoError('invalid_params', message, 'JSON takes double quotes, and no comments or trailing commas.');
  }
}
