import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { Repository, worktreeScene } from '../../support/repository.ts';
import { startShell } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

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
  expect(await coordinator.saidso(...merge)).toMatchObject({ commit, alreadyMerged: true });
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

/** Reports, and merges if asked. Returns how to give the worker more to do, and to report that. */
async function afterFirst(world, work, { isMerged = true } = {}) {
  const scene = await worktreeScene(world);
  const { repo, coordinator, api } = scene;
  work(api.tree, repo);
  await api.saidso('done');
  const merge = ['merge', 'api', '--cwd', repo.path];
  if (isMerged) await coordinator.saidso(...merge);
  const again = async (words, more) => {
    const { dispatch } = await coordinator.saidso(...words);
    more(api.tree);
    await api.saidso('done', '--dispatch', dispatch.id);
  };
  return {
    ...scene,
    merge,
    again,
    files: () =>
      repo
        .git('ls-files')
        .split('\n')
        .filter((name) => name !== 'shared.txt'),
  };
}

const [ANOTHER, SENT_BACK] = [
  ['dispatch', 'api', 'Another'],
  ['retry', 'api', '--note', 'Again'],
];

test('a second task on another branch leaves the first one merged', async ({ world }) => {
  const { coordinator, merge, again, files } = await afterFirst(world, (tree) => tree.commit({ one: '1\n' }));
  await again(ANOTHER, (tree) => tree.git('switch', '-qc', 'second', 'HEAD~1') + tree.commit({ two: '2\n' }));
  expect((await coordinator.saidso(...merge)).warning).toBeUndefined();
  expect(files()).toEqual(['one', 'two']);
});

test('a second task can edit, rename and undo uncommitted work that was merged, and holds only what is new', async ({
  world,
}) => {
  const { repo, coordinator, merge, again, files } = await afterFirst(world, (tree) => tree.write({ x: 'x\n', y: '1\n' }));
  await again(ANOTHER, (tree) => tree.write({ y: '2\n', z: 'x\n' }) ?? rmSync(join(tree.path, 'x')));
  expect((await coordinator.saidso('diff', 'api')).patch).toMatch(/^-1\n\+2\n.*rename from x/ms);
  await coordinator.saidso(...merge);
  expect([files(), repo.read('y')]).toEqual([['y', 'z'], '2\n']);
  await again(ANOTHER, (tree) => tree.git('clean', '-qf'));
  expect([(await coordinator.saidso(...merge)).alreadyMerged, files()]).toEqual([false, []]);
  expect((await coordinator.saidso(...merge)).alreadyMerged).toBe(true);
});

test("an attempt that was never merged leaves no trace, in the history or in the person's files", async ({ world }) => {
  const first = (tree, repo) =>
    repo.commit({ mine: '' }) + tree.git('merge', '-q', 'main') + tree.commit({ secret: 'hunter2\n' });
  const { repo, coordinator, api, merge, again, files } = await afterFirst(world, first, { isMerged: false });
  await again(SENT_BACK, (tree) => tree.git('reset', '-q', '--hard', api.worktree.base) + tree.commit({ clean: '' }));
  await coordinator.saidso(...merge);
  expect([files(), repo.git('log', '--format=%H', '--full-history', '--', 'secret')]).toEqual([['clean', 'mine'], '']);
});

test('merged commits that were amended merge again, also if that undoes a file', async ({ world }) => {
  const { repo, coordinator, merge, again, files } = await afterFirst(world, (tree) => tree.commit({ x: '1\n', junk: '' }));
  await again(SENT_BACK, (tree) => tree.write({ x: '2\n' }) ?? tree.git('commit', '-qa', '--amend', '--no-edit'));
  await coordinator.saidso(...merge);
  expect(repo.read('x')).toBe('2\n');
  await again(SENT_BACK, (tree) => tree.git('rm', '-q', 'junk') + tree.git('commit', '-q', '--amend', '--no-edit'));
  await coordinator.saidso(...merge);
  expect(files()).toEqual(['x']);
});

test('a filter that is a script in the repository runs in a merge', async ({ world }) => {
  const { repo, coordinator, merge } = await reported(world, { 'new.nb': 'cell\n' });
  repo.commit({ 'tools/filter.sh': 'tr a-z A-Z\n' });
  repo.write({ '.git/info/attributes': '*.nb filter=nb\n' });
  for (const [name, value] of Object.entries({ smudge: 'sh tools/filter.sh', clean: 'tr A-Z a-z', required: 'true' }))
    repo.git('config', `filter.nb.${name}`, value);
  await coordinator.saidso(...merge);
  expect(repo.read('new.nb')).toBe('CELL\n');
});

test('a file that was added by force outlasts a worktree that is made again', async ({ world }) => {
  const repo = Repository.create(world, { '.gitignore': '*.gen\n' });
  const [coordinator] = await world.team();
  const script = 'test -e k.gen || { echo k > k.gen; git add -f k.gen; }; echo line >> work; saidso done';
  await startShell(coordinator, 'api', script, '--background', '--cwd', repo.path, '--worktree');
  await coordinator.event('worker_done');
  await coordinator.saidso('close', 'api');
  await coordinator.saidso('retry', 'api', '--note', 'Again');
  await coordinator.event('worker_done', 2);
  await coordinator.saidso('merge', 'api', '--cwd', repo.path);
  expect([repo.read('k.gen'), repo.read('work')]).toEqual(['k\n', 'line\nline\n']);
});

test('a worker that resets to before its base undoes nothing', async ({ world }) => {
  const repo = Repository.create(world);
  repo.commit({ bad: 'x\n' });
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api');
  api.tree.git('reset', '-q', '--hard', 'HEAD~1');
  await api.saidso('done');
  await coordinator.saidso('merge', 'api', '--cwd', repo.path);
  expect(existsSync(join(repo.path, 'bad'))).toBe(true);
});

test('a file that a filter cannot write stops a merge before anything is changed', async ({ world }) => {
  const { repo, coordinator, merge } = await reported(world, { 'other.txt': 'y\n', 'z.big': 'large\n' });
  repo.write({ '.git/info/attributes': '*.big filter=far\n' });
  for (const setting of [
    ['smudge', 'false'],
    ['clean', 'cat'],
    ['required', 'true'],
  ])
    repo.git('config', `filter.far.${setting[0]}`, setting[1]);
  expect((await coordinator.refused('git_failed', ...merge)).message).toContain('z.big');
  expect(repo.git('status', '--porcelain')).toBe('');
});

test.for([
  ['rebase', (repo) => repo.git('-c', 'sequence.editor=sed -i s/^pick/edit/', 'rebase', '-qi', '--root')],
  ['bisection', (repo) => repo.git('bisect', 'start')],
  ['no commit', (repo) => repo.git('switch', '-q', '--orphan', 'new')],
])('a checkout that is not ready takes no merge: %s', async ([why, begin], { world }) => {
  const { repo, coordinator, merge } = await reported(world, { added: '' });
  begin(repo);
  expect((await coordinator.refused('conflict', ...merge)).message).toContain(why);
  expect(existsSync(join(repo.path, 'added'))).toBe(false);
});

test('work whose check was wrong is merged by force, on the record, and stays failed', async ({ world }) => {
  const { repo, coordinator, api } = await worktreeScene(world, undefined, '--check', 'false', '--check-attempts', '1');
  api.tree.write({ right: 'yes\n' });
  await api.refused('check_failed', 'done');
  const cure = `saidso merge ${api.dispatch} --force --no-check`;
  const [refusal] = (await coordinator.dispatchOf(api)).refusals;
  expect((await coordinator.refused('dispatch_inactive', 'accept', refusal.id)).next).toContain(cure);
  expect((await coordinator.refused('conflict', 'merge', 'api', { cwd: repo.path })).next).toContain(cure);
  await coordinator.saidso(...cure.split(' ').slice(1), { cwd: repo.path });
  expect([repo.read('right'), (await coordinator.dispatchOf(api)).state]).toEqual(['yes\n', 'failed']);
  expect((await coordinator.call('log')).entries.at(-1)).toMatchObject({ action: 'merged', detail: { state: 'failed' } });
  await coordinator.saidso('retry', 'api', '--note', 'Take that out again');
  rmSync(join(api.cwd, 'right'));
  await api.refused('check_failed', 'done', '--dispatch', (await coordinator.saidso('show', 'api')).dispatch.id);
  await coordinator.refused('check_failed', 'merge', 'api', '--force', { cwd: repo.path });
  await coordinator.saidso('merge', 'api', '--force', '--no-check', { cwd: repo.path });
  expect(existsSync(join(repo.path, 'right'))).toBe(false);
});

test("work that is sent to another worker says where the first one's is", async ({ world }) => {
  const { repo, coordinator, api } = await reported(world, { first: 'draft\n' });
  await coordinator.saidso('close', 'api');
  await coordinator.saidso('start', 'api', '--background', '--cwd', repo.path, '--worktree', '--', ...world.standIn('heir'));
  const heir = await world.player('heir');
  const retry = ['retry', api.dispatch, '--note', 'Finish it'];
  expect((await coordinator.refused('conflict', ...retry)).next).toContain('--worker api');
  expect((await coordinator.saidso(...retry, '--worker', 'api')).warning).toContain(`saidso diff ${api.dispatch}`);
  const [look] = /git --git-dir .*/.exec((await heir.saidso('brief')).text);
  expect((await heir.run(['sh', '-c', look])).stdout).toContain('+draft');
});

test("a merge is one commit on the user's branch, with none of the worker's, nor of the branch that it began on", async ({
  world,
}) => {
  const repo = Repository.create(world);
  repo.git('switch', '-qc', 'experiment');
  repo.commit({ 'wip.txt': '' }, 'an experiment');
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api');
  repo.git('switch', '-q', 'main');
  api.tree.commit({ secret: 'hunter2\n' }, 'wip');
  api.tree.git('rm', '-q', 'secret');
  api.tree.commit({ work: '' }, 'more');
  await api.saidso('done', 'Added the work');
  await coordinator.saidso('merge', 'api', { cwd: repo.path });
  expect([repo.git('log', '--format=%s'), repo.git('ls-files')]).toEqual(['task of api\na commit', 'shared.txt\nwork']);
});

test('an attempt that is merged only after the next has reported is replaced by that', async ({ world }) => {
  const { repo, coordinator, api, merge, again, files } = await afterFirst(world, (tree) => tree.write({ x: '1\n', junk: '' }), {
    isMerged: false,
  });
  await again(SENT_BACK, (tree) => tree.write({ x: '2\n' }) ?? rmSync(join(tree.path, 'junk')));
  await coordinator.saidso('merge', api.dispatch, '--cwd', repo.path);
  await coordinator.saidso(...merge);
  expect([files(), repo.read('x')]).toEqual([['x'], '2\n']);
});

test.for([
  ['rebased', (repo) => repo.git('commit', '-q', '--amend', '--no-edit', '--date=2001-01-01T00:00:00')],
  ['thrown away', (repo) => repo.git('reset', '-q', '--hard', 'HEAD~')],
])('a later attempt merges whole after the commit of the first was %s', async ([, rewrite], { world }) => {
  const { repo, coordinator, merge, again, files } = await afterFirst(world, (tree) => tree.write({ x: '1\n', kept: '' }));
  rewrite(repo);
  await again(SENT_BACK, (tree) => tree.write({ x: '2\n' }));
  await coordinator.saidso(...merge);
  expect([files(), repo.read('x')]).toEqual([['kept', 'x'], '2\n']);
});

test('work that is sent back for a clash merges once its worker has merged the branch itself', async ({ world }) => {
  const { repo, coordinator, api, merge } = await reported(world, { 'other.txt': 'theirs\n' });
  repo.commit({ 'other.txt': 'mine\n', upstream: '' });
  await coordinator.refused('conflict', ...merge);
  const { dispatch } = await coordinator.saidso('retry', 'api', '--note', 'Merge main');
  api.tree.commit({});
  expect(() => api.tree.git('merge', 'main')).toThrow();
  api.tree.write({ 'other.txt': 'both\n' });
  api.tree.git('add', '.');
  const { changes } = (await api.saidso('done', '--dispatch', dispatch.id)).dispatch;
  expect([changes.base, changes.fileCount]).toEqual([repo.git('rev-parse', 'HEAD'), 1]);
  await coordinator.saidso(...merge);
  expect(repo.read('other.txt')).toBe('both\n');
});
