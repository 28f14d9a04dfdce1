import { expect } from 'vitest';
import { combine } from '../../src/git/combine.ts';
import { markedFiles, markersLeft } from '../../src/git/markers.ts';
import { applyChange } from '../../src/git/merge.ts';
import { trailersFor } from '../../src/git/shared-work.ts';
import { FILES, test } from './support.ts';

const edited = (from, to) => ({ 'shared.txt': FILES['shared.txt'].replace(from, to) });

test('a change is applied on top of another edit of its file, and only once', async ({ scene }) => {
  const { repo, checkout } = scene;
  const commit = await scene.commitOf('api', edited('five', 'FIVE'));
  const histories = [[{ base: scene.base, commit }]];
  const head = repo.commit(edited('one', 'ONE'));
  const { tree, candidates } = await applyChange(checkout, head, commit, histories);
  expect([repo.git('show', `${tree}:shared.txt`), candidates]).toEqual(['ONE\ntwo\nthree\nfour\nFIVE', [commit]]);
  const undone = repo.commit({ more: '' }, `Applied, and undone\n\n${trailersFor(candidates)}`);
  expect((await applyChange(checkout, undone, commit, histories)).tree).toBe(repo.git('rev-parse', 'HEAD^{tree}'));
});

test('a clash names the file', async ({ scene }) => {
  const commit = await scene.commitOf('api', { ...edited('one', 'theirs'), 'new.txt': 'new\n' });
  const head = scene.repo.commit(edited('one', 'mine'));
  expect(await applyChange(scene.checkout, head, commit, [[{ base: scene.base, commit }]])).toEqual({ clashes: ['shared.txt'] });
});

async function combined({ checkout, base, commitOf }, one, other) {
  const works = [];
  for (const [name, files] of Object.entries({ one, other }))
    works.push({ name, commit: await commitOf(name, files), versions: [] });
  return combine(checkout, { name: 'main', commit: base }, works);
}

test('work that clashes is combined with markers, which are found until all of them are gone', async ({ scene }) => {
  const { repo, checkout } = scene;
  const { commit, hasMarkers } = await combined(scene, edited('two', 'left'), edited('two', 'right'));
  expect([hasMarkers, await markedFiles(checkout, commit)]).toEqual([true, ['shared.txt']]);
  repo.git('checkout', '-q', commit);
  const halfFixed = repo.commit({ 'shared.txt': repo.read('shared.txt').replace(/^[<>].*\n/gm, '') });
  const fixed = repo.commit({ ...edited('two', 'both'), 'notes.md': 'Heading\n=======\n' });
  expect([await markersLeft(checkout, commit, halfFixed), await markersLeft(checkout, commit, fixed)]).toEqual([
    ['shared.txt'],
    [],
  ]);
});

test('a clash that cannot be marked gives its paths and its tasks as facts', async ({ scene }) => {
  await expect(combined(scene, { 'logo.png': '\0one' }, { 'logo.png': '\0other' })).rejects.toMatchObject({
    code: 'conflict',
    details: { paths: ['logo.png'], tasks: ['one', 'other'] },
  });
});

test.for([
  ['a file that each side renames', { 'left.txt': FILES['shared.txt'] }, { 'right.txt': FILES['shared.txt'] }, true],
  ['a file against a folder', { both: 'file\n' }, { 'both/inner': 'file\n' }, false],
])('%s is a clash, though no path has two contents', async ([, ours, theirs, isRenamed], { scene }) => {
  const tree = await scene.worktree('api');
  if (isRenamed) for (const side of [scene.repo, tree]) side.git('rm', '-q', 'shared.txt');
  const [head, commit] = [scene.repo.commit(ours), tree.commit(theirs)];
  expect(await applyChange(scene.checkout, head, commit, [[{ base: scene.base, commit }]])).toHaveProperty('clashes');
});
