// The files of the bundles that cross a link. Each is in a folder for its purpose, so a new try drops what the last one left.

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

/** For a link that has been opened anew: no transfer goes on from where it was cut. */
export function dropBundles(ctx: Context, remoteId: string): Promise<void> {
  return rm(folderOf(ctx, remoteId), { recursive: true, force: true, maxRetries: 3 });
}

export class BundleFile {
  readonly id: string;
  readonly path: string;

  /** `id` is that folder's name, a slash, and a name for this try. */
  constructor(ctx: Context, remoteId: string, id: string) {
    this.id = id;
    this.path = join(folderOf(ctx, remoteId), id);
  }

  /** A bundle that will not fit is refused before it is sent. It needs room twice: as it arrives, and in the repository. */
  async begin(size = 0): Promise<void> {
    requireWithinLimit(size);
    await rm(dirname(this.path), { recursive: true, force: true });
    await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
    const { bavail, bsize } = await statfs(dirname(this.path));
    if (bavail * bsize < 2 * size) throw codeErrors.noRoom(size);
  }

  /** Only the first piece makes the file, so the rest of a bundle that has been dropped is refused. */
  append(offset: number, piece: string): Promise<void> {
    return appendFile(this.path, piece, {
      encoding: 'base64',
      flag: offset === 0 ? 'w' : constants.O_WRONLY | constants.O_APPEND,
    });
  }

  /** The piece, in base64, and whether it is the last. */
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
    // A later try may be in the folder by now.
    await rmdir(dirname(this.path)).catch(() => {});
  }
}
