// Finds the content that a commit only points to, and that no bundle carries.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Checkout } from './checkout.ts';
import { DIFF, gitGrep, textIn } from './differences.ts';
import { submodulesIn } from './nested.ts';
import { asInput, fieldsOf, listSome, shownPath } from './paths.ts';
import type { GitPlace } from './run.ts';
import { gitBytes } from './run.ts';
import { inScratch } from './scratch.ts';

const FILTERS = { lfs: 'Git LFS', 'git-crypt': 'git-crypt', crypt: 'transcrypt' };

/** Says in words what a checkout of this commit needs besides git objects. Undefined if it needs nothing. */
export async function outsideContentOf(history: GitPlace, commit: string): Promise<string | undefined> {
  const lines = await gitGrep(history, ['-h', '-e', 'filter=', commit, '--', ':(glob)**/.gitattributes']);
  const rules = lines.toString().replace(/^\s*#.*/gm, '');
  const [, filter] = Object.entries(FILTERS).find(([name]) => new RegExp(`\\sfilter=${name}\\b`).test(rules)) ?? [];
  if (filter) return `keeps files in ${filter}`;
  const submodules = await submodulesIn(history, commit);
  return submodules.length > 0 ? `has submodules (${listSome(submodules.map(({ path }) => path))})` : undefined;
}

/** The files that a change has put into Git LFS, and whose content this repository lacks. */
export async function missingLfsFiles(history: Checkout, base: string, commit: string): Promise<string[]> {
  const words = [...DIFF, '-z', '--name-only', '--find-renames=100%', '--diff-filter=AM', '-G^oid sha256:', base, commit];
  const paths = fieldsOf(await gitBytes(history, words));
  if (paths.length === 0) return [];
  const attributes = await inScratch(history, commit, async (place) =>
    fieldsOf(await gitBytes(place, ['check-attr', '-z', '--cached', '--stdin', 'filter'], { input: asInput(paths) })),
  );
  const missing: string[] = [];
  for (const path of paths.filter((_path, at) => attributes[3 * at + 2] === 'lfs').map(shownPath)) {
    const [, oid] = /^oid sha256:(\w{64})$/m.exec((await textIn(history, commit, path)) ?? '') ?? [];
    if (oid && !existsSync(join(history.commonDir, 'lfs/objects', oid.slice(0, 2), oid.slice(2, 4), oid))) missing.push(path);
  }
  return missing;
}
