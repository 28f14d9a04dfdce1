import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { farScene, THERE } from '../../support/far-code.ts';
import { FarHost } from '../../support/hosts.ts';
import { appends, CALLS, CHECK, DROPS, does, LIBRARY, writes } from '../../support/landing.ts';
import { filesWith, isClosed, planFile, read, taskNamed } from '../../support/plans.ts';
import { pathsIn, pruneAll, Repository } from '../../support/repository.ts';
import { CENTS, reviewedBy, wantsCents } from '../../support/reviews.ts';
import { appears, awaiting, touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

function cloneOf(world, repo, ...flags) {
  repo.git('clone', '-q', ...flags, `file://${repo.path}`, world.path('clone'));
  return new Repository(world, world.path('clone'));
}

test('over ssh, code passes between three hosts and lands, and secrets and variables stay at home', async ({ world }) => {
  const files = { ...LIBRARY, '.gitignore': '.env\n', '.worktreeinclude': '.env\n' };
  const scene = await farScene(world, { files, overSsh: true });
  const other = await new FarHost(world, scene.coordinator, 'other').link();
  scene.repo.write({ '.env': 'SECRET123\n' });
  const check = `echo "$SAIDSO_HOME $(cat .env)$KEY" >> ${world.path('checks')}`;
  const tasks = {
    here: does('echo here > here; git add -f .env'),
    there: does('cat here > there', { ...THERE, after: ['here'], check }),
    beyond: does('cat there > beyond; git branch mine', { ...THERE, host: 'other', after: ['there'] }),
    back: does('cat beyond > back', { after: ['beyond'] }),
  };
  await scene.coordinator.saidso('plan', scene.file(tasks, { land: 'night' }), {
    cwd: scene.repo.path,
    env: { ...world.env, KEY: 'KEY456' },
  });
  await scene.results();
  expect([scene.repo.git('show', 'night:back'), scene.subjects('night').length]).toEqual(['here', 4]);
  expect(scene.lines('checks')).toEqual([`${scene.far.home} `, `${world.home} SECRET123KEY456`]);
  for (const { home } of [scene.far, other]) {
    const [link] = readdirSync(join(home, 'repositories'));
    const copy = new Repository(world, join(home, 'repositories', link, readdirSync(join(home, 'repositories', link))[0]));
    expect(copy.git('cat-file', '--batch-all-objects', '--batch')).not.toContain('SECRET123');
    expect([...filesWith(home, 'SECRET123'), ...filesWith(home, 'KEY456')]).toEqual([]);
  }

  await pruneAll(scene.coordinator);
  expect([scene.repo.inventory(), scene.repo.git('for-each-ref', 'refs/saidso')]).toEqual([['main', 'night'], '']);
  for (const { home } of [scene.far, other]) expect(readdirSync(join(home, 'repositories'), { recursive: true })).toHaveLength(1);
});

test('only what the other end lacks is sent, also for tasks that begin together', async ({ world }) => {
  const scene = await farScene(world, { files: { ...LIBRARY, big: randomBytes(2 ** 20) } });
  await scene.plan({ a: writes('a', THERE), b: writes('b', THERE), c: writes('c', THERE) });
  const first = scene.line.bytes('down');
  expect([first > 2 ** 20, first < 2 ** 20 + 5000, scene.line.bytes('up') < 5000]).toEqual([true, true, true]);
  await scene.ok('merge', '--all');
  await scene.plan({ d: does('cat a b c > d', THERE) });
  expect(scene.line.bytes('down') - first).toBeLessThan(5000);
});

test('start sends the base that it names, from a subfolder, and the work is read and merged with the link down', async ({
  world,
}) => {
  const scene = await farScene(world, { files: { 'pkg/a.txt': 'old\n' } });
  scene.repo.git('tag', 'old');
  scene.repo.commit({ 'pkg/a.txt': 'new\n' });
  const flags = ['--task', 't', '--host', 'far', '--worktree', '--base', 'old', '--check', 'test -e copy'];
  await scene.coordinator.saidso('start', 'a', ...flags, '--', 'sh', '-c', 'cp a.txt copy; saidso done', {
    cwd: `${scene.repo.path}/pkg`,
  });
  await scene.results();
  await scene.far.cut();
  expect((await scene.ok('diff', 'a')).patch).toContain('+old');
  await scene.ok('merge', 'a');
  expect([scene.repo.read('pkg/copy'), scene.trailers('Saidso-Check')]).toEqual(['old\n', ['test -e copy']]);
});

test("a stale clone begins at the caller's HEAD, or at its own commit of that name, and is left as it was", async ({ world }) => {
  const scene = await farScene(world);
  const clone = cloneOf(world, scene.repo);
  scene.repo.commit({ fresh: 'fresh\n' });
  clone.commit({ theirs: 'theirs\n' });
  const [head, inClone] = [clone.git('rev-parse', 'HEAD'), { host: 'far', cwd: clone.path }];
  await scene.plan({
    a: does('test ! -e theirs && cp fresh a', inClone),
    b: does('test ! -e fresh && cp theirs b', { ...inClone, base: 'main' }),
    c: does('cat a b > c', { after: ['a', 'b'] }),
  });
  await scene.ok('merge', 'c');
  expect([scene.repo.read('c'), existsSync(`${scene.repo.path}/theirs`)]).toEqual(['fresh\ntheirs\n', false]);
  await pruneAll(scene.coordinator);
  expect([clone.git('rev-parse', 'HEAD'), clone.git('for-each-ref', '--format=%(refname)', 'refs/saidso', 'refs/heads')]).toEqual(
    [head, 'refs/heads/main'],
  );
});

test('a clone of another repository keeps its work, with a warning, and is refused where code must cross', async ({ world }) => {
  const scene = await farScene(world);
  const other = Repository.create(world, { other: 'other\n' }, 'other');
  const elsewhere = does('cp other copy', { host: 'far', cwd: other.path });
  const refusal = await scene.refused('invalid_params', 'plan', scene.file({ a: elsewhere }, { land: 'night' }));
  expect(refusal.message).toContain('could not land');
  const { warning } = await scene.give({ a: elsewhere, b: writes('b', { after: ['a'] }), c: { ...elsewhere, after: ['b'] } });
  expect(warning).toContain('shares no commit with');
  const { a, b, c } = await scene.results(1);
  expect([a.state, b.state, c.reason]).toEqual([
    'succeeded',
    'succeeded',
    expect.stringContaining('cannot begin with the code of b'),
  ]);
  expect((await scene.refused('invalid_params', 'merge', 'a')).message).toContain(`far:${other.path}`);
  expect(scene.line.bytes('down') + scene.line.bytes('up')).toBe(0);
});

test('work that was given outside any checkout comes home when a task or a merge needs it', async ({ world }) => {
  const scene = await farScene(world);
  const inClone = { host: 'far', cwd: cloneOf(world, scene.repo).path };
  const tasks = {
    a: writes('a', inClone),
    b: does('cp a b', { after: ['a'] }),
    c: writes('c', inClone),
    d: does('cp c d', { ...inClone, after: ['c'] }),
  };
  await scene.coordinator.saidso('plan', scene.file(tasks));
  await scene.results();
  await scene.ok('merge', 'b', 'd');
  expect([scene.repo.read('b'), scene.repo.read('d'), scene.subjects().length]).toEqual(['a\n', 'c\n', 4]);
});

test('far work that clashes, or breaks a check at home, is sent back onto the branch', async ({ world }) => {
  const scene = await farScene(world);
  const late = (name, line) => does(`touch ${world.path(name)}; ${awaiting(world, 'go')}; ${line}`, THERE);
  const first = does(`${awaiting(world, 'clashes')}; ${awaiting(world, 'breaks')}; ${appends('first')}; ${DROPS}`);
  await scene.give(
    { first, clashes: late('clashes', appends('far')), breaks: late('breaks', CALLS) },
    { land: 'night', defaults: { check: CHECK } },
  );
  await scene.coordinator.event('landed');
  touch(world, 'go');
  await scene.results();
  expect(scene.repo.git('show', 'night:list.txt', 'night:test/calls.sh').split('\n').sort()).toEqual([
    'far',
    'first',
    'start',
    'true',
  ]);
  await pruneAll(scene.coordinator);
  expect(scene.repo.git('for-each-ref', 'refs/saidso')).toBe('');
});

test("a merge's clash with far work is cured by its first action", async ({ world }) => {
  const scene = await farScene(world);
  await scene.ok('start', 'a', '--task', 't', '--host', 'far', '--worktree', '--', ...does(appends('far')).command);
  await scene.results();
  scene.repo.commit({ 'list.txt': 'start\nmine\n' });
  await scene.ok('close', 'a');
  await scene.ok(...(await scene.refused('conflict', 'merge', 'a')).actions[0].argv.slice(1));
  await scene.results();
  await scene.ok('merge', 'a');
  expect(scene.repo.read('list.txt').split('\n').sort()).toEqual(['', 'far', 'mine', 'start']);
});

test('a far task is reviewed on its host, in a window there if it had one', async ({ world }) => {
  const scene = await farScene(world);
  const reviewer = reviewedBy(`echo "$SAIDSO_HOME \${TMUX:+tmux}" >> ${world.path('places')}; ${wantsCents}`);
  const name = 'n'.repeat(64);
  const task = does(CENTS, {
    ...THERE,
    ...reviewer,
    background: null,
    'tmux-session': 'work',
    'tmux-socket': world.tmuxSocket(),
  });
  const results = await scene.plan({ [name]: task }, { land: 'night', jobs: 1 });
  expect([results[name].reviews.length, scene.repo.git('show', 'night:price')]).toEqual([2, 'cents']);
  expect(scene.lines('places')).toEqual(Array(2).fill(`${scene.far.home} tmux`));

  const [reported] = (await scene.ok('report')).tasks;
  expect(reported).toMatchObject({
    host: 'far',
    outcome: 'landed',
    attempts: { length: 2 },
    reviewer: { attempts: { length: 2 } },
  });
  expect((await scene.plain('report')).stdout).toMatch(
    /approved in round 2.*```mermaid.*Review 1, changes asked: `Not yet`\n {2}- `price:1`: `Use cents`/s,
  );

  const { worktrees } = await pruneAll(scene.coordinator);
  expect(worktrees.map(({ isFar, keptRefs }) => [isFar, keptRefs.length])).toEqual([
    [true, 1],
    [undefined, 0],
  ]);
  expect(readdirSync(join(scene.far.home, 'repositories'), { recursive: true })).toHaveLength(1);
});

test('a failed or an accepted report brings its candidate too', async ({ world }) => {
  const scene = await farScene(world);
  await scene.give({
    failed: does('echo failed > failed; saidso done --outcome failed; exit', THERE),
    refused: does(`echo x > refused; saidso done; touch ${world.path('refused')}; ${awaiting(world, 'end')}`, {
      ...THERE,
      check: 'false',
    }),
  });
  await appears(world, 'refused');
  const refusals = async () => (await scene.ok('show', 'refused')).dispatch.refusals;
  await expect.poll(refusals).toHaveLength(1);
  await scene.ok('accept', (await refusals())[0].id);
  await scene.results(1);
  await scene.far.cut();
  await scene.ok('merge', 'failed', 'refused', '--force', '--no-check');
  expect(scene.subjects()).toHaveLength(2);
});

test.for(['shallow', 'SHA-256'])('a %s repository crosses too', async (kind, { world }) => {
  const scene = await farScene(world);
  scene.repo.commit({ second: '' });
  if (kind !== 'shallow') scene.repo.git('init', '-q', '--object-format=sha256', '-b', 'main', world.path('clone'));
  const repo = kind === 'shallow' ? cloneOf(world, scene.repo, '--depth=1') : new Repository(world, world.path('clone'));
  repo.commit({ third: 'third\n' });
  const plan = { land: 'night', tasks: { a: does('cp third a; git log > /dev/null || exit', { host: 'far', worktree: true }) } };
  await scene.coordinator.saidso('plan', planFile(world, plan, 'clone/plan.json'), '--wait');
  expect(repo.git('show', 'night:a')).toBe('third');
});

test('a repository with LFS files or submodules is refused a host with no clone, when the task is given', async ({ world }) => {
  const scene = await farScene(world);
  const start = ['start', 'a', '--task', 't', '--host', 'far', '--worktree', '--', 'true'];
  for (const setting of ['color.ui=always', 'grep.lineNumber=true']) scene.repo.git('config', ...setting.split('='));
  scene.repo.commit({ 'art/.gitattributes': '# *.png filter=git-crypt\n*.psd filter=lfs -text\n' });
  expect(await scene.refused('invalid_params', ...start)).toMatchObject({
    message: expect.stringContaining('Git LFS'),
    next: expect.stringContaining('cwd'),
  });
  scene.repo.git('rm', '-q', 'art/.gitattributes');
  scene.repo.git('update-index', '--add', '--cacheinfo', `160000,${scene.head()},vendor/lib`);
  scene.repo.git('commit', '-qm', 'a submodule');
  expect((await scene.refused('invalid_params', 'plan', scene.file({ a: writes('a', THERE) }))).message).toMatch(
    /line \d+.*submodules \(vendor\/lib\)/,
  );
  expect([scene.line.bytes('down'), existsSync(join(scene.far.home, 'repositories'))]).toEqual([0, false]);
});

test('a far change that puts a file into LFS fails, and its report is kept', async ({ world }) => {
  const scene = await farScene(world);
  const pointer = `printf 'version https://git-lfs.github.com/spec/v1\\noid sha256:${'a'.repeat(64)}\\nsize 9\\n'`;
  const { a, b } = await scene.plan(
    {
      a: does(`echo '*.psd filter=lfs' > .gitattributes; ${pointer} > art.psd`, THERE),
      b: does(`${pointer} > sample.txt`, THERE),
    },
    { land: 'night' },
    1,
  );
  expect([a.state, a.reason, b.landing.state]).toEqual(['failed', expect.stringContaining('art.psd in Git LFS'), 'landed']);
  expect((await scene.ok('show', 'a')).dispatch.refusals).toMatchObject([{ outcome: 'succeeded' }]);
});

test("the home goes by the commit, and not by the far host's account of it", async ({ world }) => {
  const scene = await farScene(world);
  // The far host is never told the rules, and its lists of files are changed on their way.
  const down = { replace: [['"protect":\\["list.txt"\\]', '"protect":[]']] };
  scene.line.set({
    down,
    up: {
      replace: [
        ['"path":"real"', '"path":"innocent"'],
        ['"fileCount":1', '"fileCount":0'],
      ],
    },
  });
  await scene.plan({ a: writes('real', THERE), b: does(appends('x'), { ...THERE, protect: ['list.txt'] }) }, {}, 1);
  const { dispatch } = await scene.ok('show', 'a');
  expect([pathsIn(dispatch), dispatch.changes.fileCount]).toEqual([['real'], 1]);
  expect(await taskNamed(scene.coordinator, 'b')).toMatchObject({
    state: 'failed',
    reason: expect.stringContaining('may not change list.txt'),
  });
});

test('a success that names no candidate does not count', async ({ world }) => {
  const scene = await farScene(world);
  scene.line.set({ up: { replace: [['"changes":\\{"base"', '"unknown":{"base"']] } });
  const { a } = await scene.plan({ a: writes('a', THERE) }, { land: 'night' }, 1);
  expect([a.state, a.reason]).toEqual(['failed', expect.stringContaining('far gave no commit')]);
});

test('a plan for a host whose link is down waits, and begins at the HEAD of when it was given', async ({ world }) => {
  const scene = await farScene(world);
  await scene.far.cut();
  await scene.give({ a: does(`cp list.txt ${world.path('seen')}`, THERE) });
  scene.repo.commit({ 'list.txt': 'later\n' });
  await scene.far.fix();
  await scene.results();
  expect(read(world, 'seen')).toBe('start\n');
});

test('a shallow clone gets a base that forked before its history begins', async ({ world }) => {
  const scene = await farScene(world);
  const fork = scene.head();
  for (const name of ['one', 'two']) scene.repo.commit({ [name]: '' });
  const clone = cloneOf(world, scene.repo, '--depth=1');
  scene.repo.git('checkout', '-qb', 'old', fork);
  scene.repo.commit({ mine: 'mine\n' });
  await scene.plan({ a: does('cp mine a', { host: 'far', cwd: clone.path }) }, { land: 'night' });
  expect(scene.repo.git('show', 'night:a')).toBe('mine');
});

test('a clone that is far ahead is sent only what is new', async ({ world }) => {
  const scene = await farScene(world, { files: { big: randomBytes(2 ** 20) } });
  const clone = cloneOf(world, scene.repo);
  const commits = Array.from(
    { length: 500 },
    (_, at) =>
      `commit refs/heads/main\ncommitter t <t@localhost> ${2e9 + at} +0000\ndata 0\n${at ? '' : `from ${scene.head()}\n`}\n`,
  );
  await scene.coordinator.run(['git', 'fast-import', '--quiet'], { cwd: clone.path, input: commits.join('') });
  expect(clone.git('rev-list', '--count', 'HEAD')).toBe('501');
  scene.repo.commit({ mine: '' });
  await scene.plan({ a: writes('a', { host: 'far', cwd: clone.path }) });
  expect(scene.line.bytes('down')).toBeLessThan(5000);
});

test("after its link is added anew a retry goes on with its files, and the far host's own prune drops the old copy", async ({
  world,
}) => {
  const scene = await farScene(world);
  const { far, coordinator } = scene;
  await scene.plan({ a: does('echo line >> a', THERE) });
  await isClosed(coordinator, 'a');
  await scene.ok('link', 'remove', 'far');
  await far.link();
  await scene.ok('retry', 'a', '--note', 'More');
  await scene.results();
  await scene.ok('merge', 'a');
  expect(scene.repo.read('a')).toBe('line\nline\n');

  await scene.plan({ b: does('true', THERE) });
  await scene.ok('merge', 'b');
  await scene.ok('close', '--all');
  await scene.ok('link', 'remove', 'far');
  const copies = () =>
    readdirSync(join(far.home, 'repositories')).flatMap((link) => readdirSync(join(far.home, 'repositories', link)));
  expect(copies()).toHaveLength(2);
  await coordinator.saidso('prune', '--older-than', '0', '--home', far.home);
  // The first has work that it never saw land.
  expect(copies()).toHaveLength(1);
});
