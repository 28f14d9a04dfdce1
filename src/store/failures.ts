import { messageOf, SaidsoError, systemCode } from '../../protocol/errors.ts';

export function unusable(path: string, why: string): SaidsoError {
  const next = 'It was left untouched. Restore it from a backup, or move it and its -wal file aside to start afresh.';
  return new SaidsoError('home_unusable', `The database ${path} ${why}.`, next);
}

/** What a caller is told when SQLite cannot do its work. Undefined for any other error. */
export function storageFailure(path: string, error: unknown): SaidsoError | undefined {
  const code = systemCode(error);
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) return unusable(path, `is damaged (${messageOf(error)})`);
  if (!/^SQLITE_(FULL|IOERR|READONLY|CANTOPEN|PERM|BUSY)/.test(code)) return undefined;
  const message = `Nothing was stored: ${path} cannot be written (${messageOf(error)}). The disk may be full or read-only.`;
  return new SaidsoError('storage_failed', message, 'Free some space or make it writable, then run the command again.');
}
