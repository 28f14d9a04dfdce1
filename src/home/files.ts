import { lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';

// The library listens for signals while it writes. Node ignores this one only until its last listener goes, and then dies of it.
process.on('SIGXFSZ', () => {});

/** A reader sees the old file or the new, never half of it. A symlink at that path is itself replaced. */
export function replaceFile(path: string, content: string | Buffer, mode = 0o600): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // The library would follow it, and release 0.1 left one from the home to the installed program.
  if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(path, { force: true });
  // The library's own write takes a short write, as on a full disk, for a whole one.
  writeFileAtomic.sync(path, '', { mode, tmpfileCreated: (draft) => writeFileSync(draft, content) });
}
