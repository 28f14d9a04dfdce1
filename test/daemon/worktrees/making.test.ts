import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { pathsIn, pruneAll, Repository, worktreeScene } from '../../support/repository.ts';
import { workerNamed } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

const startIn = (repo, name, ...flags) => [
  'start',
  name,
  '--background',
  '--task',
  't',
  '--cwd',
  repo.path,
  '--worktree',
  ...flags,
];

test("a worktree is outside the checkout, on a new branch, and leaves the user's index, branch, stash and hooks alone", async ({
  world,
}) => {
  const repo = Repository.create(world);
  repo.write({ 'shared.txt': 'stashed\n' });
  repo.git('stash');
  repo.write({ 'staged.txt': 'staged\n' });
  repo.git('add', 'staged.txt');
  for (const hook of ['post-checkout', 'reference-transaction', 'post-index-change', 'pre-commit']) {
    writeFileSync(join(repo.path, '.git/hooks', hook), `#!/bin/sh\ntouch ${world.path('hooked')}\n`, { mode: 0o755 });
  }
  const own = () =>
    ['index', 'HEAD', 'config', 'refs/heads/main', 'refs/stash'].map((file) =>
      readFileSync(join(repo.path, '.git', file), 'hex'),
    );
  const before = own();
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api');
  expect((await workerNamed(coordinator, 'api')).worktree).toMatchObject({
    path: api.cwd,
    branch: api.tree.git('branch', '--show-current'),
    base: repo.git('rev-parse', 'HEAD'),
  });
  expect([api.cwd.startsWith(`${world.home}/`), readdirSync(api.cwd).sort()]).toEqual([true, ['.git', 'shared.txt']]);
  api.tree.write({ 'new.txt': 'new\n' });
  await api.saidso('done');
  await coordinator.saidso('diff', 'api');
  await pruneAll(coordinator);
  expect([own(), existsSync(world.path('hooked'))]).toEqual([before, false]);
});

test('any name gives a valid branch, also beside a branch named saidso', async ({ world }) => {
  const repo = Repository.create(world);
  const [coordinator] = await world.team();
  const names = ['a..b', '.lock', 'x.lock', '@{1}', '~^:?*[\\', 'HEAD', '完成', '𝒳'.repeat(32), '..'];
  for (const name of names) {
    const { worker } = await coordinator.saidso(...startIn(repo, name), '--', 'true');
    expect(new Repository(world, worker.worktree.path).git('branch', '--show-current')).toBe(worker.worktree.branch);
  }
  const other = Repository.create(world, undefined, 'other');
  other.git('branch', 'saidso');
  expect((await other.staff(coordinator, 'api')).worktree.branch).toMatch(/^saidso-api-/);
});

test('from a subfolder of a linked worktree, with spaces and accents in every path', async ({ world }) => {
  const main = Repository.create(world, { 'süb dir/a b.txt': 'one\n' }, 'my repö');
  main.git('worktree', 'add', '-q', '-b', 'side', world.path('linked ✓'));
  const linked = new Repository(world, world.path('linked ✓'));
  const base = linked.commit({ 'side.txt': 'side\n' });
  const [coordinator] = await world.team();
  const api = await linked.staff(coordinator, 'api', '--cwd', join(linked.path, 'süb dir'), '--check', 'test -e "a b.txt"');
  expect([api.cwd, api.worktree.base]).toEqual([join(api.tree.path, 'süb dir'), base]);
  api.tree.write({ 'süb dir/a b.txt': 'two\n' });
  const named = [
    'a b.txt',
    './a b.txt',
    'süb dir/a b.txt',
    'süb dir/',
    join(api.cwd, 'a b.txt'),
    join(linked.path, 'süb dir/a b.txt'),
    'side.txt',
    'a b',
  ];
  const { dispatch } = await api.saidso('done', ...named.flatMap((file) => ['--file', file]));
  expect([pathsIn(dispatch), dispatch.changes.unchanged]).toEqual([['süb dir/a b.txt'], ['side.txt', 'a b']]);
  await coordinator.saidso('merge', 'api', { cwd: join(linked.path, 'süb dir') });
  expect([linked.read('süb dir/a b.txt'), main.read('süb dir/a b.txt')]).toEqual(['two\n', 'one\n']);
});

test('--base takes a branch, a tag or any revision', async ({ world }) => {
  const repo = Repository.create(world);
  const first = repo.git('rev-parse', 'HEAD');
  repo.git('tag', '-a', '-m', 'v1', 'v1');
  repo.commit({ 'shared.txt': 'two\n' }, 'second');
  const [coordinator] = await world.team();
  for (const [at, base] of ['v1', 'main~1', first.slice(0, 8), ':/a commit'].entries()) {
    expect((await repo.staff(coordinator, `w${at}`, '--base', base)).worktree.base).toBe(first);
  }
});

test('what cannot work is refused, and creates nothing', async ({ world }) => {
  const [repo, empty] = [Repository.create(world), Repository.create(world, null, 'empty')];
  const [coordinator] = await world.team();
  const refused = async (code, ...args) => (await coordinator.refused(code, ...args)).message;
  expect(await refused('invalid_params', ...startIn({ path: world.directory }, 'w'), '--', 'true')).toMatch(
    /not in a git checkout/,
  );
  expect(await refused('invalid_params', ...startIn(empty, 'w'), '--', 'true')).toMatch(/no commit yet/);
  for (const base of ['nowhere', '--all', 'HEAD:shared.txt', '^main'])
    await refused('invalid_params', ...startIn(repo, 'w', `--base=${base}`), '--', 'true');
  await refused('not_found', ...startIn(repo, 'w'), '--', 'no-such-program');
  for (const flags of [
    ['--base', 'main'],
    ['--check', 'true'],
    ['--task', 't', '--check', ' '],
    ['--task', 't', '--check-attempts', '2'],
    ['--setup-timeout', '1s'],
  ]) {
    await refused('invalid_params', 'start', 'w', '--background', ...flags, '--', 'true');
  }
  expect([repo.inventory(), readdirSync(join(world.home, 'worktrees')), (await coordinator.call('run_list')).runs]).toEqual([
    ['main'],
    [],
    [],
  ]);
});

test('a home inside the checkout keeps its worktrees outside it', async ({ world }) => {
  const repo = Repository.create(world);
  world.env.SAIDSO_HOME = join(repo.path, '.saidso');
  world.homes.push(world.env.SAIDSO_HOME);
  const [coordinator] = await world.team();
  expect(dirname((await repo.staff(coordinator, 'api')).cwd)).toBe(world.path('.local/state/saidso/worktrees'));
});

test("a caller's git variables, as a hook has them, lead nowhere, and its umask is the files'", async ({ world }) => {
  const [repo, other] = [Repository.create(world), Repository.create(world, { 'other.txt': '' }, 'other')];
  const [coordinator] = await world.team();
  const env = { ...world.env, GIT_DIR: join(other.path, '.git'), GIT_INDEX_FILE: join(other.path, '.git/index') };
  await coordinator.saidso('run', 'create');
  await coordinator.run(
    ['sh', '-c', 'umask 027; exec saidso "$@"', 'sh', ...startIn(repo, 'api'), '--', ...world.standIn('api')],
    { env },
  );
  const api = await world.player('api');
  expect([api.env.GIT_DIR, statSync(join(api.cwd, 'shared.txt')).mode & 0o777, other.git('status', '--porcelain')]).toEqual([
    undefined,
    0o640,
    '',
  ]);
});

test('a second worker in one checkout is warned of, unless either has a worktree or the first has finished', async ({
  world,
}) => {
  const repo = Repository.create(world, { 'sub/file': '' });
  const [coordinator] = await world.team();
  const start = async (name, cwd, ...flags) =>
    (await coordinator.saidso('start', name, '--background', '--task', 't', '--cwd', cwd, ...flags, '--', ...world.standIn(name)))
      .warning;
  expect([await start('apart', repo.path, '--worktree'), await start('first', repo.path)]).toEqual([undefined, undefined]);
  expect(await start('second', join(repo.path, 'sub'))).toMatch(/first.*--worktree/);
  expect(await start('apart2', repo.path, '--worktree')).toBeUndefined();
  for (const name of ['first', 'second']) await coordinator.saidso('abandon', name);
  expect(await start('third', repo.path)).toBeUndefined();
});

test('prune deletes only the refs that are merged, and names them', async ({ world }) => {
  const { repo, coordinator, api } = await worktreeScene(world);
  const docs = await repo.staff(coordinator, 'docs');
  api.tree.commit({ 'api.txt': 'api\n' });
  docs.tree.commit({ 'docs.txt': 'unmerged\n' });
  await docs.saidso('done');
  const { changes } = (await api.saidso('done')).dispatch;
  await coordinator.saidso('merge', 'api', { cwd: repo.path });
  repo.commit({ 'later.txt': '' });
  const { worktrees } = await pruneAll(coordinator);
  expect(worktrees.map(({ deletedRefs }) => deletedRefs.sort())).toEqual([
    [`refs/heads/${api.worktree.branch}`, worktrees[0].keptAt, changes.ref].sort(),
    [],
  ]);
  expect([repo.inventory(), repo.git('show', `${worktrees[1].keptAt}:docs.txt`)]).toEqual([
    ['main', docs.worktree.branch],
    'unmerged',
  ]);
});

test("Gemini trusts a worktree as far as it trusts the user's checkout, and no further", async ({ world }) => {
  const repo = Repository.create(world, { 'sub/file': '' });
  const [coordinator] = await world.team();
  writeFileSync(world.path('bin/gemini'), `#!/bin/sh\nexec ${world.standIn('').join(' ')} "$NAME"\n`, { mode: 0o755 });
  mkdirSync(world.path('.gemini'));
  const cases = [
    [{ [world.path('sibling')]: 'TRUST_PARENT' }, 'TRUST_FOLDER'],
    [{ [world.directory]: 'TRUST_FOLDER', [repo.path]: 'DO_NOT_TRUST' }, 'DO_NOT_TRUST'],
    [{ [join(repo.path, 'sub')]: 'TRUST_FOLDER' }, undefined],
  ];
  for (const [at, [rules, level]] of cases.entries()) {
    writeFileSync(world.path('.gemini/trustedFolders.json'), JSON.stringify(rules));
    await coordinator.saidso(...startIn(repo, `w${at}`, '--agent', 'gemini'), { env: { ...world.env, NAME: `w${at}` } });
    const { env, cwd } = await world.player(`w${at}`);
    const path = env.GEMINI_CLI_TRUSTED_FOLDERS_PATH;
    expect(path && JSON.parse(readFileSync(path, 'utf8'))).toEqual(level && { ...rules, [cwd]: level });
  }
});

test('the commit that saves a worktree is synced, because its files are deleted next', async ({ world }) => {
  const { coordinator, api } = await worktreeScene(world);
  api.tree.write({ 'unsaved.txt': 'work\n' });
  writeFileSync(world.path('.gitconfig'), `[trace2]\nnormalTarget = ${world.path('git.log')}\n`);
  await coordinator.saidso('close', 'api', '--force');
  const commits = readFileSync(world.path('git.log'), 'utf8').match(/ start .* commit-tree /g);
  expect(commits.at(-1)).toContain('core.fsync=all');
});
