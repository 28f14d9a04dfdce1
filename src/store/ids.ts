import { randomInt } from 'node:crypto';
import { monotonicFactory } from 'ulid';

/** `randomInt` buffers its entropy, whereas ulid's default source makes a system call for each character. */
export const newId: () => string = monotonicFactory(() => randomInt(32) / 32);

/** A shorter prefix matches nothing. All ids start with the same few characters, so a mistyped name such as 0 would match one. */
const SHORTEST_PREFIX = 4;

/** The bounds of the ids that start with what someone typed, in either case. */
export function prefixRange(given: string): [string, string] {
  const prefix = given.toUpperCase();
  return [prefix, prefix.length < SHORTEST_PREFIX ? '' : `${prefix}~`];
}
