import { readFileSync, statSync } from 'node:fs';
import { messageOf, SaidsoError } from '../../protocol/errors.ts';
import type { SharedHost } from '../rules/process.ts';
import { parseSharedHosts, SHARED_HOSTS } from '../rules/shared-hosts.ts';
import { decodeText } from '../text/decode.ts';

function load(path: string): readonly SharedHost[] {
  const { hosts, badLine } = parseSharedHosts(decodeText(readFileSync(path), path));
  if (badLine === null) return [...SHARED_HOSTS, ...hosts];
  throw new SaidsoError(
    'home_unusable',
    `Line ${badLine} of ${path} has more than two words.`,
    'Write one PROGRAM, or PROGRAM SUBCOMMAND, a line.',
  );
}

/**
 * Returns a function that gives the built-in shared hosts plus the user's file, which is reloaded when it changes. An unreadable
 * file is an error, because without its entries a caller behind a shared host could be mistaken for a worker.
 */
export function sharedHostList(path: string): () => readonly SharedHost[] {
  let version = '';
  let list = SHARED_HOSTS;
  return () => {
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      const current = stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : '';
      if (current !== version) list = stats ? load(path) : SHARED_HOSTS;
      version = current;
      return list;
    } catch (error) {
      if (error instanceof SaidsoError) throw error;
      throw new SaidsoError('home_unusable', `${path} cannot be read: ${messageOf(error)}.`, 'Fix or remove that file.');
    }
  };
}
