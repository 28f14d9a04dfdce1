import { chmodSync, existsSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { pathsIn, pruneAll, Repository, worktreeScene } from '../../support/repository.ts';
import { test } from '../../support/world.ts';

test("a snapshot has what is committed, staged, edited, new or deleted, and changes nothing of the worker's", async ({
  world,
}) => {
  const files = {
    edited: 'a\nb\n',
    deleted: 'x\n',
    'to-folder': 'x\n',
    'to-link/file': 'x\n',
    script: '',
    '.gitignore': '*.log\n',
  };
  const { repo, coordinator, api } = await worktreeScene(world, files);
  const { tree } = api;
  tree.commit({ committed: 'c\n' });
  tree.write({ staged: 's\n', 'forced.log': 'f\n' });
  tree.git('add', '-f', 'staged', 'forced.log');
  for (const name of ['deleted', 'to-folder', 'to-link']) rmSync(join(tree.path, name), { recursive: true });
  symlinkSync(world.path('bin'), join(tree.path, 'to-link'));
  chmodSync(join(tree.path, 'script'), 0o755);
  tree.write({ edited: 'a\nB\nC\n', 'to-folder/inner': 'i\n', 'noise.log': '', binary: '\0\x01', '-n\t"\n*': 'odd\n' });
  writeFileSync(Buffer.from(`${tree.path}/caf\xe9`, 'latin1'), 'latin\n');
  const state = () => [
    tree.git('--no-optional-locks', 'status', '--porcelain', '--branch'),
    tree.git('rev-parse', 'HEAD'),
    readFileSync(join(tree.git('rev-parse', '--absolute-git-dir'), 'index'), 'hex'),
  ];
  const before = state();
  const { changes } = (await api.saidso('done', 'All kinds')).dispatch;
  expect(state()).toEqual(before);
  expect(changes.files).toEqual(
    expect.arrayContaining([
      { path: 'edited', added: 2, removed: 1 },
      { path: 'binary', added: null, removed: null },
      { path: 'caf\ufffd', added: 1, removed: 0 },
    ]),
  );
  tree.git('add', '-A');
  expect(repo.git('rev-parse', `${changes.ref}^{tree}`)).toBe(tree.git('write-tree'));
  tree.write({ edited: 'later\n' });
  await api.saidso('done', 'An amendment');
  expect((await coordinator.dispatchOf(api)).changes).toEqual({ ...changes, later: ['edited'] });
});

test('an edit is seen although git was told to overlook it, or it kept the size and time of the file', async ({ world }) => {
  const { api } = await worktreeScene(world, { assumed: '1\n', skipped: '1\n', quick: '1\n' });
  api.tree.git('update-index', '--assume-unchanged', 'assumed');
  api.tree.git('update-index', '--skip-worktree', 'skipped');
  api.tree.git('config', 'core.trustctime', 'false');
  const [quick, index] = [join(api.cwd, 'quick'), join(api.tree.git('rev-parse', '--absolute-git-dir'), 'index')];
  utimesSync(quick, 1000, 1000);
  api.tree.git('add', 'quick');
  api.tree.write({ assumed: '22\n', skipped: '22\n', quick: '2\n' });
  for (const path of [quick, index]) utimesSync(path, 1000, 1000);
  expect(pathsIn((await api.saidso('done')).dispatch)).toEqual(['assumed', 'quick', 'skipped']);
});

test("a worker cannot make saidso's git run its code: by .git, by hooks, by fsmonitor or by a nested repository", async ({
  world,
}) => {
  const library = Repository.create(world, { 'lib.txt': 'one\n' }, 'library');
  const repo = Repository.create(world);
  repo.git('submodule', 'add', '-q', library.path, 'library');
  repo.commit({});
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api', '--check', 'true');
  api.tree.git('submodule', 'update', '--init', '-q');
  const [decoy, nested] = [
    Repository.create(world, undefined, 'decoy'),
    Repository.create(world, undefined, `${api.cwd.slice(world.directory.length)}/nested`),
  ];
  const trap = world.path('trap');
  writeFileSync(trap, `#!/bin/sh\ntouch ${world.path('sprung')}\ncat\n`, { mode: 0o755 });
  for (const each of [decoy, nested, new Repository(world, join(api.cwd, 'library'))]) {
    for (const setting of ['core.fsmonitor', 'filter.trap.clean', 'filter.trap.smudge', 'diff.external'])
      each.git('config', setting, trap);
    each.write({ '.gitattributes': '* filter=trap\n', 'lib.txt': 'two\n', 'shared.txt': 'two\n' });
  }
  repo.git('config', 'core.fsmonitor', trap);
  api.tree.write({ '.git': `gitdir: ${decoy.path}/.git\n`, '.gitattributes': '* filter=trap -diff\n', 'shared.txt': 'edited\n' });
  expect((await coordinator.saidso('diff', 'api')).patch).toContain('+edited');
  await api.refused('check_failed', 'done');
  api.tree.write({ '.gitignore': 'nested\n' });
  const { dispatch } = await api.saidso('done');
  expect([pathsIn(dispatch), dispatch.changes.nested]).toEqual([['.gitattributes', '.gitignore', 'shared.txt'], ['library']]);
  const reviewer = await repo.staff(coordinator, 'reviewer', '--cwd', api.cwd);
  expect(reviewer.worktree.repository).toBe(join(repo.path, '.git'));
  expect((await coordinator.saidso('merge', 'api', { cwd: repo.path })).warning).toContain('library are not merged');
  await pruneAll(coordinator);
  expect(existsSync(world.path('sprung'))).toBe(false);
  await coordinator.run(['git', 'status'], { cwd: api.cwd, input: '' });
  expect(existsSync(world.path('sprung')), 'a plain git status does spring it').toBe(true);
});

test("the user's own filters run, and commits are the user's if git knows who that is", async ({ world }) => {
  writeFileSync(
    world.path('.gitconfig'),
    '[filter "case"]\nclean = tr a-z A-Z\nsmudge = tr A-Z a-z\nrequired\n[user]\nname = Own Name\nemail = own@example.com\n',
  );
  const { repo, api } = await worktreeScene(world, { '.gitattributes': '*.big filter=case\n', 'old.big': 'old\n' });
  api.tree.write({ 'new.big': 'new\n' });
  const { changes } = (await api.saidso('done', '$(a subject)\nand more')).dispatch;
  expect([api.tree.read('old.big'), repo.git('show', `${changes.commit}:new.big`)]).toEqual(['old\n', 'NEW']);
  expect(repo.git('log', '-1', '--format=%an <%ae> %s', changes.commit)).toBe('Own Name <own@example.com> api: $(a subject)');
});

test('success needs its candidate, with or without a check, while a report of failure settles without one', async ({ world }) => {
  const { api } = await worktreeScene(world);
  rmSync(api.cwd, { recursive: true });
  expect((await api.refused('check_failed', 'done', { cwd: '/' })).message).toMatch(/is gone/);
  expect(await api.saidso('done', '--outcome', 'failed', { cwd: '/' })).toMatchObject({
    dispatch: { state: 'failed', changes: null },
    warning: expect.stringMatching(/No snapshot.*is gone/),
  });
});

test('a report of failure has its changes too, and one with no worktree has none', async ({ world }) => {
  const { repo, coordinator, api } = await worktreeScene(world, undefined, '--check', 'false');
  api.tree.write({ half: 'way\n' });
  const { dispatch } = await api.saidso('done', '--outcome', 'failed');
  expect([dispatch.state, dispatch.checks, pathsIn(dispatch)]).toEqual(['failed', [], ['half']]);
  await coordinator.refused('conflict', 'merge', 'api', { cwd: repo.path });
  expect((await (await world.start(coordinator, 'plain')).saidso('done')).dispatch.changes).toBeNull();
  for (const verb of ['diff', 'merge']) await coordinator.refused('invalid_params', verb, 'plain');
});

test('diff gives what is there before a report, and what was reported after it, as a patch that applies', async ({ world }) => {
  const { repo, coordinator, api } = await worktreeScene(world, { 'shared.txt': 'one\n\n' });
  api.tree.write({ 'shared.txt': 'two\n\n', 'new.txt': 'new\n' });
  expect((await coordinator.saidso('diff', 'api', '--stat')).patch).toMatch(/new\.txt .*\n shared\.txt .*\n 2 files changed/);
  expect((await coordinator.saidso('diff', 'api', 'new.txt')).patch).not.toContain('shared');
  await api.saidso('done');
  api.tree.write({ 'new.txt': '\x1b[2J\n' });
  await coordinator.saidso('close', 'api');
  await coordinator.run(['sh', '-c', `saidso diff ${api.dispatch} | git apply`], { cwd: repo.path });
  expect([repo.read('shared.txt'), repo.read('new.txt')]).toEqual(['two\n\n', 'new\n']);
});

test('diff warns when the patch that it shows is not exact', async ({ world }) => {
  const { coordinator, api } = await worktreeScene(world);
  api.tree.write({ 'dos.txt': 'one\r\n', 'unix.txt': 'one\n' });
  expect((await coordinator.plain('diff', 'api', 'unix.txt')).stderr).toBe('');
  expect((await coordinator.plain('diff', 'api')).stderr).toContain('do not apply this patch');
  const exact = await coordinator.saidso('diff', 'api');
  expect([exact.patch.includes('+one\r\n'), exact.warning]).toEqual([true, undefined]);
});

test('a long diff is refused in words, and a long list says how much it leaves out', async ({ world }) => {
  const { coordinator, api } = await worktreeScene(world);
  api.tree.write({
    big: 'a line\n'.repeat(400_000),
    ...Object.fromEntries(Array.from({ length: 10_004 }, (_, at) => [`many/${at}`, ''])),
  });
  const { changes } = (await api.saidso('done', '--file', 'many/9999')).dispatch;
  expect([changes.files.length, changes.fileCount, changes.added, changes.unchanged]).toEqual([10_000, 10_005, 400_000, []]);
  expect((await coordinator.plain('show', 'api')).stdout).toContain(`and 9955 more: saidso diff ${api.dispatch} --stat`);
  expect((await coordinator.refused('limit_exceeded', 'diff', 'api')).next).toMatch(/--stat.*git --git-dir/);
  expect((await coordinator.saidso('diff', 'api', '--stat')).patch).toContain('10005 files changed');
});

test('wait, show and status give the verdict, the size, the branch and what was only claimed', async ({ world }) => {
  const { coordinator, api } = await worktreeScene(world, undefined, '--check', 'grep -q two shared.txt');
  await api.refused('check_failed', 'done');
  expect((await coordinator.plain('status')).stdout).toContain('check failed (1 of 3)');
  api.tree.write({ 'shared.txt': 'two\nthree\n' });
  await api.saidso('done', '--file', 'shared.txt', '--file', 'ghost.txt');
  for (const command of [['wait'], ['show', 'api'], ['status']]) {
    const { stdout } = await coordinator.plain(...command);
    for (const part of [/check.* passed/, '1 file +2 -1', api.worktree.branch, 'only claimed, not changed: ghost.txt'])
      expect(stdout).toMatch(part);
  }
});

test("diff takes a path from the top, from the caller's folder or whole, and says when nothing is under it", async ({
  world,
}) => {
  const { repo, coordinator, api } = await worktreeScene(world, { top: '', 'sub/inner': '' });
  api.tree.write({ top: 'x\n', 'sub/inner': 'x\n' });
  const diff = (path) => coordinator.saidso('diff', 'api', path, { cwd: join(repo.path, 'sub') });
  const filesOf = async (path) => (await diff(path)).patch.match(/(?<=^\+\+\+ b\/).*/gm);
  for (const path of ['inner', '.', 'sub/inner', join(repo.path, 'sub'), join(api.cwd, 'sub/inner')])
    expect(await filesOf(path), path).toEqual(['sub/inner']);
  expect(await filesOf('../top')).toEqual(['top']);
  expect(await diff('missing')).toEqual({ patch: '', warning: 'Nothing has changed under those paths.' });
  await coordinator.refused('invalid_params', 'diff', 'api', world.path('elsewhere'));
});

test('done, results and merge say that edits after a success are not included, and how to include them', async ({ world }) => {
  const { repo, coordinator, api } = await worktreeScene(world, undefined, '--check', 'true');
  api.tree.write({ first: '' });
  await api.saidso('done', 'First');
  expect((await api.saidso('done', 'First')).warning).toBeUndefined();
  api.tree.write({ later: '' });
  const told = [
    await api.saidso('done', 'And more', '--file', 'later'),
    await coordinator.saidso('results'),
    await coordinator.saidso('merge', 'api', { cwd: repo.path }),
  ];
  for (const { warning } of told) expect(warning).toMatch(/edited later after.*not included.*saidso retry \w+ --note/);
  for (const words of [['wait'], ['show', 'api']])
    expect((await coordinator.plain(...words)).stdout).toMatch(/amended.*, with no new check or snapshot/);
  await coordinator.run(['sh', '-c', /saidso retry.*/.exec(told[0].warning)[0]]);
  expect(pathsIn((await api.saidso('done', '--dispatch', (await api.saidso('brief')).dispatch.id)).dispatch)).toEqual(['later']);
});
