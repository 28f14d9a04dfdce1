import { monotonicFactory } from 'ulid';

export const newId: () => string = monotonicFactory();

/** The bounds of the ids that start with what someone typed, in either case. */
export function prefixRange(typed: string): [string, string] {
  const prefix = typed.toUpperCase();
  return [prefix, prefix === '' ? '' : `${prefix}~`];
}
