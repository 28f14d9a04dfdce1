import { lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';

// Keeps SIGXFSZ from killing the process. write-file-atomic adds a listener and removes it, and once the last listener has
// gone, Node no longer ignores the signal.
process.on('SIGXFSZ', () => {});

/** A reader sees the old file or the new, never half of it. A symlink at that path is itself replaced. */
export function replaceFile(path: string, content: string | Buffer, mode = 0o600): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // A symlink is removed first, or the library would overwrite its target. Release 0.1 left one to the installed program.
  if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(path, { force: true });
  // We write the content ourselves, because the library does not notice a short write, as on a full disk.
  writeFileAtomic.sync(path, '', { mode, tmpfileCreated: (draft) => writeFileSync(draft, content) });
}
