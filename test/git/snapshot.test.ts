import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { changedFiles, patchOf } from '../../src/git/differences.ts';
import { keepWorktree } from '../../src/git/preserve.ts';
import { takeSnapshot } from '../../src/git/snapshot.ts';
import { deleteWorktree } from '../../src/git/worktree.ts';
import { test } from './support.ts';

test('a snapshot has what is committed, edited, new and deleted, leaves out what is ignored, and disturbs nothing', async ({
  scene,
}) => {
  const tree = await scene.worktree('api');
  tree.commit({ 'committed.txt': 'a\n' });
  tree.write({ 'shared.txt': 'one\n', 'new é\n.bin': '\0', 'debug.log': 'x' });
  rmSync(join(tree.path, 'other.txt'));
  const before = [tree.git('status', '--porcelain'), tree.git('rev-parse', 'HEAD')];
  const snapshot = await takeSnapshot(tree.place, scene.lineage, []);
  expect(await changedFiles(scene.checkout, snapshot.base, snapshot.tree)).toEqual([
    { path: 'committed.txt', added: 1, removed: 0 },
    { path: 'new é\n.bin', added: null, removed: null },
    { path: 'other.txt', added: 0, removed: 1 },
    { path: 'shared.txt', added: 0, removed: 4 },
  ]);
  expect([tree.git('status', '--porcelain'), tree.git('rev-parse', 'HEAD')]).toEqual(before);
});

test("a patch's paths are names, and not patterns", async ({ scene }) => {
  const commit = await scene.commitOf('api', { '*.txt': 'star\n', 'a.txt': 'plain\n' });
  const patch = String(await patchOf(scene.checkout, scene.base, commit, { paths: ['*.txt'] }));
  expect(patch.match(/^\+\w+/gm)).toEqual(['+star']);
});

test('what a worktree holds only in its files, its index or its reflog outlasts it', async ({ scene }) => {
  const { repo, base } = scene;
  const tree = await scene.worktree('api');
  tree.commit({ 'a.txt': 'undone\n' });
  tree.git('reset', '-q', '--hard', base);
  tree.write({ 'b.txt': 'staged\n' });
  tree.git('add', 'b.txt');
  tree.write({ 'b.txt': 'edited\n' });
  await keepWorktree(tree.place, 'saidso/api', scene.lineage, [], { message: 'kept' });
  await deleteWorktree(tree.place);
  expect([repo.holds('a.txt', 'undone'), repo.holds('b.txt', 'staged'), repo.holds('b.txt', 'edited')]).toEqual([
    true,
    true,
    true,
  ]);
  expect(repo.inventory()).toEqual(['main', 'saidso/api']);
});

test('a worktree with a repository inside it cannot be kept in refs', async ({ scene }) => {
  const tree = await scene.worktree('api');
  tree.git('init', '-q', 'inner');
  tree.write({ 'inner/a.txt': 'a' });
  expect((await keepWorktree(tree.place, 'saidso/api', scene.lineage, [], { message: 'kept' })).repositories).toEqual([
    expect.stringContaining('inner'),
  ]);
});
