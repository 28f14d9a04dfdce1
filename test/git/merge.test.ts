import { expect } from 'vitest';
import { combine } from '../../src/git/combine.ts';
import { markedFiles, markersLeft } from '../../src/git/markers.ts';
import { mergeInto } from '../../src/git/merge.ts';
import { FILES, test } from './support.ts';

const edited = (from, to) => ({ 'shared.txt': FILES['shared.txt'].replace(from, to) });

test("a merge joins two edits of a file, keeps the user's own edits, and happens once", async ({ scene }) => {
  const { repo, checkout } = scene;
  const commit = await scene.commitOf('api', edited('five', 'FIVE'));
  const histories = [[{ base: scene.base, commit }]];
  repo.commit(edited('one', 'ONE'));
  repo.write({ 'other.txt': 'unsaved\n' });
  const merged = await mergeInto(checkout, commit, histories, 'Merge');
  expect([repo.read('shared.txt'), repo.read('other.txt')]).toEqual(['ONE\ntwo\nthree\nfour\nFIVE\n', 'unsaved\n']);
  expect(await mergeInto(checkout, commit, histories, 'Merge')).toMatchObject({ commit: merged.commit, alreadyMerged: true });
});

test.for([
  ['commits', (repo) => repo.commit(edited('one', 'mine'))],
  ['edits', (repo) => repo.write(edited('one', 'mine'))],
])("a clash with the user's %s names the file, and changes nothing", async ([kind, change], { scene }) => {
  const { repo, checkout } = scene;
  const commit = await scene.commitOf('api', { ...edited('one', 'theirs'), 'new.txt': 'new\n' });
  change(repo);
  const look = () => [repo.git('rev-parse', 'HEAD'), repo.git('status', '--porcelain'), repo.read('shared.txt')];
  const before = look();
  expect(await mergeInto(checkout, commit, [[{ base: scene.base, commit }]], 'Merge')).toEqual({
    clashes: ['shared.txt'],
    with: kind,
  });
  expect(look()).toEqual(before);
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
