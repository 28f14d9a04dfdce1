// The ignored files, such as .env, that a checkout's .worktreeinclude names.

import { constants, existsSync } from 'node:fs';
import { copyFile, lstat, mkdir, readFile, readlink, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Checkout } from './checkout.ts';
import { asInput, fieldsOf, onDisk, type RawPath } from './paths.ts';
import { gitBytes, gitFailure, tryGit } from './run.ts';

/** Lists the files that were copied. They stay out of snapshots, whatever becomes of .gitignore. */
const LIST = 'saidso-included';

async function namedAndIgnored(origin: Checkout): Promise<RawPath[]> {
  const patterns = join(origin.directory, '.worktreeinclude');
  if (!existsSync(patterns)) return [];
  const named = fieldsOf(await gitBytes(origin, ['ls-files', '-z', '--others', '--ignored', `--exclude-from=${patterns}`]));
  // A name that ends in a slash is another repository. One that starts with a colon would be read as a pattern.
  const input = asInput(named.filter((path) => !path.endsWith('/')).map((path) => `./${path}`));
  const { status, stdout, stderr } = await tryGit(origin, ['check-ignore', '-z', '--stdin', '--no-index'], { input });
  if (status > 1) throw gitFailure('check-ignore', stderr);
  return fieldsOf(stdout).map((path) => path.slice(2));
}

/** Makes the folders above a file. Resolves to false if the new branch has the file itself, or a link on the way to it. */
async function makeRoom(top: string, path: RawPath): Promise<boolean> {
  const parts = path.split('/');
  for (let depth = 1; depth <= parts.length; depth++) {
    const place = onDisk(top, parts.slice(0, depth).join('/'));
    const found = await lstat(place).catch(() => undefined);
    if (found && (depth === parts.length || !found.isDirectory())) return false;
    if (!found && depth < parts.length) await mkdir(place);
  }
  return true;
}

export async function copyIncluded(origin: Checkout, worktree: Checkout): Promise<void> {
  const copied: RawPath[] = [];
  for (const path of await namedAndIgnored(origin)) {
    const [from, to] = [onDisk(origin.directory, path), onDisk(worktree.directory, path)];
    if (!(await makeRoom(worktree.directory, path))) continue;
    if ((await lstat(from)).isSymbolicLink()) await symlink(await readlink(from, 'buffer'), to);
    else await copyFile(from, to, constants.COPYFILE_FICLONE);
    copied.push(path);
  }
  await writeFile(join(worktree.gitDir, LIST), asInput(copied));
}

export async function includedIn({ gitDir }: Checkout): Promise<Set<RawPath>> {
  return new Set(existsSync(join(gitDir, LIST)) ? fieldsOf(await readFile(join(gitDir, LIST))) : []);
}
