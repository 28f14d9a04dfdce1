// A repository that borrows the user's objects, refs and settings. A confined command may change it freely, because saidso never
// runs git in it.

import { existsSync } from 'node:fs';
import { cp, mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Checkout, historyOf } from './checkout.ts';
import { gitBytes } from './run.ts';
import { deleteFolders, shareKeys } from './scratch.ts';

/**
 * The new repository gets a copy of the checkout's index. Resolves to a `gitdir:` file that can replace the checkout's `.git`.
 */
export async function makeThrowawayRepository(checkout: Checkout, folder: string, head: string): Promise<string> {
  const { commonDir, gitDir, directory } = checkout;
  const refs = await gitBytes(historyOf(checkout), [
    'for-each-ref',
    '--format=%(objectname) %(refname)',
    'refs/heads',
    'refs/tags',
    'refs/remotes',
  ]);
  const config = [
    `[include]\npath = ${JSON.stringify(join(commonDir, 'config'))}`,
    `[core]\nrepositoryformatversion = 1\nbare = false\nsparseCheckout = false\nworktree = ${JSON.stringify(directory)}`,
    ...(head.length === 64 ? ['[extensions]\nobjectformat = sha256'] : []),
  ];
  await deleteFolders(folder);
  for (const name of ['refs', 'hooks', 'objects/info']) await mkdir(join(folder, name), { recursive: true });
  const files = {
    HEAD: `${head}\n`,
    config: `${config.join('\n')}\n`,
    'packed-refs': refs,
    'objects/info/alternates': `${commonDir}/objects\n`,
    pointer: `gitdir: ${folder}\n`,
  };
  for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content);
  for (const name of ['info', 'shallow'].filter((each) => existsSync(join(commonDir, each))))
    await symlink(join(commonDir, name), join(folder, name));
  if (existsSync(join(gitDir, 'index')))
    await cp(join(gitDir, 'index'), join(folder, 'index'), { preserveTimestamps: true, dereference: true });
  await shareKeys(checkout, folder);
  return join(folder, 'pointer');
}
