// Mirrors are this host's copies of its homes' repositories. Each is a checkout with no files, from which worktrees are made.

import { existsSync } from 'node:fs';
import { mkdir, readdir, realpath, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Params, Result } from '../../../../protocol/methods.ts';
import type { Checkout } from '../../../git/checkout.ts';
import { historyOf } from '../../../git/checkout.ts';
import { commitTree } from '../../../git/commits.ts';
import { isWithin } from '../../../git/paths.ts';
import { commitAt, git, gitLines, withoutGitLocation } from '../../../git/run.ts';
import { deleteFolders } from '../../../git/scratch.ts';
import { realPathOf } from '../../../home/paths.ts';
import type { CallerEnvironment } from '../../../process/environments.ts';
import type { Context } from '../../context.ts';

/** Points to the last commit received, so that the next transfer sends only what is new. */
const RECEIVED = 'refs/saidso/received';

function folderOf({ home }: Context, homeId: string): string {
  return join(home.repositories, homeId);
}

/** `commonDir` is a git directory on this host. */
export function repositoryAt({ home }: Context, { env }: CallerEnvironment, commonDir: string): Checkout {
  return historyOf({ commonDir, scratch: home.scratch, env: withoutGitLocation(env) });
}

export async function makeMirror(
  ctx: Context,
  homeId: string,
  caller: CallerEnvironment,
  { name, isSha256, shallow, folder }: Params<'relay_mirror'>,
): Promise<Result<'relay_mirror'>> {
  return ctx.locks.withLock(`mirrors ${homeId}`, async () => {
    await mkdir(join(folderOf(ctx, homeId), name, folder), { recursive: true, mode: 0o700 });
    const directory = await realpath(join(folderOf(ctx, homeId), name));
    const repository = repositoryAt(ctx, caller, join(directory, '.git'));
    // HEAD is written last, so a mirror that a crash left incomplete is initialised again.
    if (!existsSync(repository.commonDir) || !(await commitAt(repository, 'HEAD'))) {
      await git({ directory, env: repository.env }, [
        'init',
        '--quiet',
        '--template=',
        `--object-format=${isSha256 ? 'sha256' : 'sha1'}`,
      ]);
      if (shallow.length > 0) await writeFile(join(repository.commonDir, 'shallow'), `${shallow.join('\n')}\n`);
      const empty = await commitTree(repository, await git(repository, ['mktree']), [], 'No files');
      await git(repository, ['update-ref', '--no-deref', 'HEAD', empty]);
    }
    return { cwd: join(directory, folder), repository: repository.commonDir };
  });
}

/** Updates the ref only in a mirror, so that a user's own clone gains no ref. */
export async function noteReceived(ctx: Context, repository: Checkout, commit: string): Promise<void> {
  const top = realPathOf(ctx.home.repositories);
  if (top !== null && isWithin(top, repository.commonDir)) await git(repository, ['update-ref', RECEIVED, commit]);
}

/** Removes the mirrors that no worker uses, unless a saidso ref there holds work that has not landed. */
export function removeUnusedMirrors(ctx: Context, homeId: string, caller: CallerEnvironment): Promise<void> {
  return ctx.locks.withLock(`mirrors ${homeId}`, async () => {
    const folder = realPathOf(folderOf(ctx, homeId));
    for (const name of folder === null ? [] : await readdir(folder)) {
      const repository = repositoryAt(ctx, caller, join(folder as string, name, '.git'));
      const refs = await gitLines(repository, ['for-each-ref', '--format=%(refname)', 'refs/saidso']).catch(() => undefined);
      if (refs?.every((ref) => ref === RECEIVED) && !ctx.store.worktrees.anyIn(repository.commonDir))
        await deleteFolders(dirname(repository.commonDir));
    }
  });
}

/** For a `prune` run on this host. Skips connected homes, which know what they still need and prune their own mirrors. */
export async function removeAbandonedMirrors(ctx: Context, caller: CallerEnvironment): Promise<void> {
  const homeIds = existsSync(ctx.home.repositories) ? await readdir(ctx.home.repositories) : [];
  for (const homeId of homeIds.filter((id) => ctx.store.remotes.find(id) && !ctx.isLinked(id)))
    await removeUnusedMirrors(ctx, homeId, caller);
}
