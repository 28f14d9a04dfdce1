// Real git in a scratch HOME, with no daemon and no build.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test as base } from 'vitest';
import { findCheckout } from '../../src/git/checkout.ts';
import { addWorktree, fillWorktree } from '../../src/git/worktree.ts';
import { need } from '../support/programs.ts';
import { Repository } from '../support/repository.ts';

export const FILES = { 'shared.txt': 'one\ntwo\nthree\nfour\nfive\n', 'other.txt': 'other\n', '.gitignore': '*.log\n' };

/** Gives `repo`, a checkout of FILES at the commit `base`, which saidso knows as `checkout`. */
export const test = base.extend({
  async scene({ task, skip }, use) {
    const directory = realpathSync(mkdtempSync(join(tmpdir(), 'saidso-git-')));
    const env = {
      HOME: directory,
      PATH: [process.env.SAIDSO_GIT_BIN ?? [], '/usr/local/bin', '/usr/bin', '/bin'].flat().join(':'),
    };
    const world = { env, path: (name) => join(directory, name), need: (...what) => need({ task, skip }, ...what) };
    const checkoutAt = (path) => findCheckout({ directory: path, env, scratch: world.path('scratch') });
    const repo = Repository.create(world, FILES);
    const [checkout, base] = [await checkoutAt(repo.path), repo.git('rev-parse', 'HEAD')];

    /** A worktree as saidso makes one, at `base`. */
    async function worktree(name) {
      await addWorktree(checkout, world.path(name), `saidso/${name}`, base);
      const place = await checkoutAt(world.path(name));
      await fillWorktree(place, { head: base, files: base });
      return Object.assign(new Repository(world, place.directory), { place });
    }

    const lineage = { origin: checkout, base, branches: ['refs/heads/main'] };
    await use({ repo, checkout, base, lineage, worktree, commitOf: async (name, files) => (await worktree(name)).commit(files) });
    rmSync(directory, { recursive: true });
  },
});
