// Temporary files for the git bundles that cross a link. Each transfer has a folder, which a retry empties first.

import { appendFile, constants, mkdir, open, rm, rmdir, statfs } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Context } from '../context.ts';
import { codeErrors } from '../wording/code.ts';

export function requireWithinLimit(size: number): number {
  if (size > LIMITS.bundleBytes) throw codeErrors.tooLarge(size);
  return size;
}

function folderOf({ home }: Context, remoteId: string): string {
  return join(home.scratch, `bundles-${remoteId}`);
}

/** Call when a link reconnects. An interrupted transfer starts over, so its files are useless. */
export function dropBundles(ctx: Context, remoteId: string): Promise<void> {
  return rm(folderOf(ctx, remoteId), { recursive: true, force: true, maxRetries: 3 });
}

export class BundleFile {
  readonly id: string;
  readonly path: string;

  /** `id` has the form `TRANSFER/TRY`, and is also the file's relative path. */
  constructor(ctx: Context, remoteId: string, id: string) {
    this.id = id;
    this.path = join(folderOf(ctx, remoteId), id);
  }

  /**
   * Prepares the folder, and refuses a bundle that will not fit. A bundle needs twice its size: as a file, and in the repository.
   */
  async begin(size = 0): Promise<void> {
    requireWithinLimit(size);
    await rm(dirname(this.path), { recursive: true, force: true });
    await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
    const { bavail, bsize } = await statfs(dirname(this.path));
    if (bavail * bsize < 2 * size) throw codeErrors.noRoom(size);
  }

  /** Only the first piece creates the file, so later pieces of a dropped bundle fail. */
  append(offset: number, piece: string): Promise<void> {
    return appendFile(this.path, piece, {
      encoding: 'base64',
      flag: offset === 0 ? 'w' : constants.O_WRONLY | constants.O_APPEND,
    });
  }

  /** Reads one piece, in base64. */
  async read(offset: number, length: number): Promise<{ piece: string; isLast: boolean }> {
    const file = await open(this.path);
    try {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, offset);
      return { piece: buffer.toString('base64', 0, bytesRead), isLast: offset + length >= (await file.stat()).size };
    } finally {
      await file.close();
    }
  }

  async remove(): Promise<void> {
    await rm(this.path, { force: true });
    // Fails harmlessly if a later try is already using the folder.
    await rmdir(dirname(this.path)).catch(() => {});
  }
}
