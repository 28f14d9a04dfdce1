import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { Repository, worktreeScene } from '../support/repository.ts';
import { test } from '../support/world.ts';

const LINES = 'a\nb\nc\nd\ne\nf\ng\n';

async function reported(world, files, ...flags) {
  const scene = await worktreeScene(world, { 'shared.txt': LINES, 'other.txt': 'x\n', '.gitignore': '*.env\n' }, ...flags);
  scene.api.tree.write(files);
  scene.api.tree.git('add', '-f', '.');
  await scene.api.saidso('done');
  return { ...scene, merge: ['merge', 'api', '--cwd', scene.repo.path] };
}

test("a merge joins both sides, keeps the person's other edits, and is harmless twice", async ({ world }) => {
  const { repo, coordinator, merge } = await reported(world, { 'shared.txt': LINES.replace('a', 'A') });
  repo.git('mv', 'shared.txt', 'moved.txt');
  repo.commit({ 'moved.txt': LINES.replace('g', 'G') });
  repo.write({ 'other.txt': 'edited\n', 'staged.txt': '' });
  repo.git('add', 'staged.txt');
  repo.git('config', 'merge.ff', 'false');
  const { commit } = await coordinator.saidso(...merge);
  expect([repo.read('moved.txt'), repo.git('status', '--porcelain'), repo.git('rev-parse', 'HEAD')]).toEqual([
    'A\nb\nc\nd\ne\nf\nG\n',
    ' M other.txt\nA  staged.txt',
    commit,
  ]);
  expect(await coordinator.saidso(...merge)).toEqual({ commit, alreadyMerged: true });
  expect((await coordinator.call('log')).entries.filter(({ action }) => action === 'merged')).toHaveLength(1);
});

test.for([
  ['a commit', 'shared.txt', (repo) => repo.commit({ 'shared.txt': 'mine\n' })],
  ['a deletion', 'shared.txt', (repo) => repo.git('rm', '-q', 'shared.txt') + repo.commit({})],
  ['an edit', 'shared.txt', (repo) => repo.write({ 'shared.txt': 'mine\n' })],
  ['an uncommitted deletion', 'shared.txt', (repo) => rmSync(join(repo.path, 'shared.txt'))],
  ['a staged file', 'né w.txt', (repo) => repo.write({ 'né w.txt': 'mine\n' }) ?? repo.git('add', '.')],
  ['an untracked file', 'né w.txt', (repo) => repo.write({ 'né w.txt': 'mine\n' })],
  ['an ignored file', 'my.env', (repo) => repo.write({ 'my.env': 'mine\n' })],
])('a clash with %s names the file and changes nothing', async ([, file, clash], { world }) => {
  const { repo, coordinator, merge } = await reported(world, {
    'shared.txt': 'theirs\n',
    'né w.txt': 'theirs\n',
    'my.env': 'theirs\n',
    'other.txt': 'y\n',
  });
  repo.git('config', 'merge.autoStash', 'true');
  clash(repo);
  const state = () => [
    repo.git('rev-parse', 'HEAD'),
    repo.git('status', '--porcelain', '--ignored'),
    repo.git('diff', 'HEAD'),
    repo.git('stash', 'list'),
    existsSync(join(repo.path, '.git/MERGE_HEAD')),
  ];
  const before = state();
  expect((await coordinator.refused('conflict', ...merge)).message).toContain(file);
  expect(state()).toEqual(before);
});

test("the repository's merge drivers apply", async ({ world }) => {
  const { repo, coordinator, merge } = await reported(world, { 'other.txt': 'x\ntheirs\n' });
  repo.commit({ 'other.txt': 'x\nmine\n', '.gitattributes': 'other.txt merge=union\n' });
  await coordinator.saidso(...merge);
  expect(repo.read('other.txt')).toBe('x\nmine\ntheirs\n');
});

test('work that was merged and sent back merges again', async ({ world }) => {
  const { repo, coordinator, api, merge } = await reported(world, { 'other.txt': 'floats\n' });
  await coordinator.saidso(...merge);
  const { dispatch } = await coordinator.saidso('retry', 'api', '--note', 'Use cents');
  await coordinator.refused('conflict', ...merge);
  api.tree.write({ 'other.txt': 'cents\n' });
  await api.saidso('done', '--dispatch', dispatch.id);
  await coordinator.saidso(...merge);
  expect(repo.read('other.txt')).toBe('cents\n');
});

test("only the run's own may merge, and only into a checkout of that repository", async ({ world }) => {
  const { repo, coordinator, api, merge } = await reported(world, { 'other.txt': 'y\n' });
  await api.refused('consumer_fenced', ...merge);
  for (const cwd of [world.directory, Repository.create(world, undefined, 'unrelated').path])
    await coordinator.refused('invalid_params', 'merge', 'api', { cwd });
  expect(repo.read('other.txt')).toBe('x\n');
});
