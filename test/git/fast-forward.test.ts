import { existsSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import { editsInTheWay, fastForward, undoHalfMove } from '../../src/git/fast-forward.ts';
import { test } from './support.ts';

const NEW = { 'shared.txt': 'changed\nthroughout\n', 'new/deep.txt': 'new\n', 'kept.log': 'forced\n' };

/** A move that edits a file, adds two and deletes one. */
async function forwardIn({ worktree, base }) {
  const tree = await worktree('api');
  tree.write(NEW);
  tree.git('add', '-f', '.');
  tree.git('rm', '-q', 'other.txt');
  return { ref: 'refs/heads/main', from: base, to: tree.commit({}) };
}

test.for([
  ['an edit', ['shared.txt'], (repo) => repo.write({ 'shared.txt': 'mine\n' })],
  ['a staged edit', ['other.txt'], (repo) => repo.write({ 'other.txt': 'mine\n' }) ?? repo.git('add', '.')],
  ['a deletion', ['shared.txt'], (repo) => rmSync(`${repo.path}/shared.txt`)],
  ['an ignored file', ['kept.log'], (repo) => repo.write({ 'kept.log': 'mine\n' })],
  ['a file where a folder is to be', ['new/deep.txt'], (repo) => repo.write({ new: 'mine\n' })],
  ['a folder where a file is to be', ['kept.log'], (repo) => repo.write({ 'kept.log/mine': '' })],
  ['other edits', [], (repo) => repo.write({ '.gitignore': '', 'new/mine': '' })],
  ['the same deletion', [], (repo) => rmSync(`${repo.path}/other.txt`)],
  ['a file that was only touched', [], (repo) => repo.write({ 'other.txt': 'other\n' })],
])('%s: in the way are %j', async ([, paths, edit], { scene }) => {
  const forward = await forwardIn(scene);
  edit(scene.repo);
  expect(await editsInTheWay(scene.checkout, forward)).toEqual(paths);
  if (paths.length === 0)
    expect([await fastForward(scene.checkout, forward), scene.repo.git('rev-parse', 'HEAD')]).toEqual([undefined, forward.to]);
});

test.for([
  ['another branch', (repo) => repo.git('switch', '-qc', 'other')],
  ['another commit', (repo) => repo.commit({ mine: '' })],
])('a checkout that is on %s by now is not moved', async ([, leave], { scene }) => {
  const forward = await forwardIn(scene);
  leave(scene.repo);
  expect([await fastForward(scene.checkout, forward), existsSync(`${scene.repo.path}/new`)]).toEqual(['HEAD has moved\n', false]);
});

test.for([
  [
    'some files, one of them cut short',
    (repo) => repo.write({ 'new/deep.txt': 'new\n', 'shared.txt': 'chan' }) ?? rmSync(`${repo.path}/other.txt`),
  ],
  ['all files and the index', (repo, { from, to }) => repo.git('read-tree', '-m', '-u', from, to)],
])("a move that has written %s is undone, and the user's other edits stay", async ([, write], { scene }) => {
  const [{ repo, checkout }, forward] = [scene, await forwardIn(scene)];
  write(repo, forward);
  repo.write({ '.gitignore': 'mine\n' });
  await undoHalfMove(checkout, forward, { hasRun: false });
  expect([repo.git('status', '--porcelain', '--ignored'), existsSync(`${repo.path}/new`)]).toEqual([' M .gitignore', false]);
});

test('what the user has done to the files of a move is not taken for its work', async ({ scene }) => {
  const [{ repo, checkout }, forward] = [scene, await forwardIn(scene)];
  rmSync(`${repo.path}/other.txt`);
  await undoHalfMove(checkout, forward, { hasRun: false });
  expect(repo.git('status', '--porcelain')).toBe(' D other.txt');
  repo.write({ 'new/deep.txt': 'new\n', 'shared.txt': 'mine\n', 'kept.log': 'mine\n' });
  await undoHalfMove(checkout, forward, { hasRun: false });
  expect(repo.git('status', '--porcelain', '--ignored')).toBe(' M shared.txt\n!! kept.log');
});
