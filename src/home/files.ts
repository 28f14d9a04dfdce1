import { lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';

// Keeps SIGXFSZ from killing the process. write-file-atomic adds a listener and removes it, and Node stops ignoring the signal
// when the last listener is removed.
process.on('SIGXFSZ', () => {});

/** Replaces a file atomically. A symlink at `path` is replaced, not followed. */
export function replaceFile(path: string, content: string | Buffer, mode = 0o600): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // Remove a symlink first, or the library would overwrite its target. In a home from release 0.1, the launcher is a symlink to
  // the installed program.
  if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(path, { force: true });
  // Write the content here, because the library does not notice a short write, as on a full disk.
  writeFileAtomic.sync(path, '', { mode, tmpfileCreated: (draft) => writeFileSync(draft, content) });
}
