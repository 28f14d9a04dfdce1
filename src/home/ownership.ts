import { lstatSync, type Stats, statSync } from 'node:fs';
import { quote } from '../../protocol/commands.ts';
import { messageOf, SaidsoError, systemCode } from '../../protocol/errors.ts';
import type { Home } from './paths.ts';

const CHOOSE_ANOTHER = 'Choose another folder with --home or SAIDSO_HOME.';

const STORAGE_ERRORS = ['ENOSPC', 'EDQUOT', 'EFBIG', 'EROFS'];

/** Whether a system call failed because the home is unusable. A failed write has no path, so its error code decides. */
export function isHomeFailure(home: Home, error: unknown): boolean {
  const path = (error as NodeJS.ErrnoException | null)?.path;
  return STORAGE_ERRORS.includes(systemCode(error)) || (path?.startsWith(`${home.directory}/`) ?? false);
}

export function homeFailure(home: Home, error: unknown): SaidsoError {
  const message = `The home ${home.directory} cannot be used: ${messageOf(error)}.`;
  if (['EACCES', 'EPERM'].includes(systemCode(error)))
    return new SaidsoError('denied', message, `Fix its permissions. ${CHOOSE_ANOTHER}`);
  if (STORAGE_ERRORS.includes(systemCode(error))) {
    return new SaidsoError('storage_failed', message, 'Free some space or make it writable, then run the command again.');
  }
  return new SaidsoError('home_unusable', message, CHOOSE_ANOTHER);
}

/**
 * Throws unless only this user can write to the home. Any other writer could put a socket there, and receive tasks and
 * environments. A missing home passes.
 */
export function checkOwnership(home: Home): void {
  let stats: Stats | undefined;
  try {
    stats = statSync(home.directory, { throwIfNoEntry: false });
  } catch (error) {
    throw homeFailure(home, error);
  }
  if (!stats && lstatSync(home.directory, { throwIfNoEntry: false })?.isSymbolicLink()) {
    const message = `The home ${home.directory} is a symlink to a folder that does not exist.`;
    throw new SaidsoError('home_unusable', message, `Create that folder. ${CHOOSE_ANOTHER}`);
  }
  if (!stats) return;
  if (!stats.isDirectory()) throw new SaidsoError('home_unusable', `The home ${home.directory} is not a folder.`, CHOOSE_ANOTHER);
  if (stats.uid !== process.geteuid?.()) {
    throw new SaidsoError(
      'denied',
      `Access denied: the home ${home.directory} belongs to another user (uid ${stats.uid}).`,
      CHOOSE_ANOTHER,
    );
  }
  if (stats.mode & 0o022) {
    throw new SaidsoError(
      'home_unusable',
      `Other users can write to the home ${home.directory}.`,
      `chmod 700 ${quote(home.directory)}`,
    );
  }
}
