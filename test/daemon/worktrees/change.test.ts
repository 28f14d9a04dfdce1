// What counts as a worker's change, and the reports that fail because it cannot be told.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { becomes, planFile, script } from '../../support/plans.ts';
import { bounced, changed, pruneAll, Repository, sh, worktreeScene } from '../../support/repository.ts';
import { test } from '../../support/world.ts';

const LINES = 'a\nb\nc\nd\ne\nf\ng\nh\n';

test.for([
  ['rebases', 'git commit -qam mine; git rebase -q main'],
  ['merges', 'git commit -qam mine; git merge -q --no-edit main'],
  ['squashes onto the newer tip', 'git commit -qam mine; git reset -q --soft main; git commit -qm squashed'],
  ['stashes and switches', 'git stash -q; git switch -qc other main; git stash pop -q'],
  ['pushes after a rebase', 'git commit -qam mine; git rebase -q main; git update-ref refs/remotes/origin/mine HEAD'],
])("a worker that %s has only its own edits, on top of the user's newer commit", async ([, line], { world }) => {
  const { repo, coordinator, api } = await worktreeScene(world, { shared: LINES });
  const newer = repo.commit({ shared: LINES.replace('a', 'A'), upstream: '' });
  await sh(api, `sed -i s/h/H/ shared; ${line}`);
  const { changes } = (await api.saidso('done')).dispatch;
  expect([changes.base, changes.files]).toEqual([newer, [{ path: 'shared', added: 1, removed: 1 }]]);
  await coordinator.saidso('close', 'api');
  await coordinator.saidso('merge', 'api', { cwd: repo.path });
  expect(repo.read('shared')).toBe(LINES.replace('a', 'A').replace('h', 'H'));
});

test('edits from an older commit that clash with the base fail, and the advice gets the worker out', async ({ world }) => {
  const repo = Repository.create(world, { shared: 'one\n' });
  repo.commit({ shared: 'two\n' });
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api');
  await sh(api, 'git switch -qc old HEAD~; echo mine > shared');
  const { next, details } = await bounced(api);
  expect(details.paths).toEqual(['shared']);
  await sh(api, `git commit -qam mine; ${/git switch --detach \w+/.exec(next)[0]}; git cherry-pick old; echo both > shared`);
  expect((await bounced(api)).message).toContain('unmerged: shared');
  await sh(api, 'git add shared');
  expect(await changed(api)).toEqual(['shared']);
});

test("a subagent's commits, made in another worktree, are the worker's", async ({ world }) => {
  const { api } = await worktreeScene(world);
  const other = world.path('subagent');
  await sh(
    api,
    `git worktree add -qb helper ${other}; (cd ${other}; echo x > helped; git add .; git commit -qm help); git merge -q helper`,
  );
  expect(await changed(api)).toEqual(['helped']);
});

test('new conflict markers fail a report with no check, three times at most; those that are meant do not', async ({ world }) => {
  const sample = '<<<<<<< ours\nx\n=======\ny\n>>>>>>> theirs\n';
  const { repo, coordinator, api } = await worktreeScene(world, { 'old.md': sample, code: '' });
  await sh(api, 'git mv old.md moved.md; echo more >> moved.md; printf "Title\\n=======\\n" > new.md');
  api.tree.write({ code: sample });
  expect((await bounced(api)).details).toMatchObject({ paths: ['code'], attempt: 1, attempts: 3 });
  api.tree.write({ '.gitattributes': 'code conflict-marker-size=32\n' });
  expect((await api.saidso('done')).dispatch.checks.map(({ state }) => state)).toEqual(['failed', 'passed']);

  const stubborn = await repo.staff(coordinator, 'stubborn');
  stubborn.tree.write({ code: sample });
  for (let attempt = 0; attempt < 3; attempt++) await bounced(stubborn);
  expect(await coordinator.dispatchOf(stubborn)).toMatchObject({ state: 'failed', settledBy: 'check' });
});

test('what the set-up made is no change, committed or not, until the worker edits it; nor after the worktree is made again', async ({
  world,
}) => {
  const setup = 'echo drift >> lock; echo x > generated; echo x > edited; rm doomed; mkdir -p deps; git init -q tool';
  const { coordinator, api } = await worktreeScene(
    world,
    { lock: 'pinned\n', doomed: '', '.gitignore': 'deps\nnotes\n' },
    '--setup',
    setup,
  );
  await sh(
    api,
    'echo y >> edited; touch deps/more notes .bashrc; chmod 444 .bashrc; git add lock generated doomed .bashrc; git commit -qm all',
  );
  const { dispatch, warning } = await api.saidso('done');
  expect([dispatch.changes.files.map(({ path }) => path), dispatch.changes.ignored]).toEqual([['edited'], ['notes']]);
  expect(warning).toContain('notes');
  await coordinator.saidso('close', 'api');
  await coordinator.saidso('retry', 'api', '--note', 'Again');
  expect((await coordinator.saidso('diff', 'api', '--stat')).patch).toMatch(/^ edited .*\n 1 file changed/);
});

test("case and modes count, whatever the repository's settings say", async ({ world }) => {
  const { repo, api } = await worktreeScene(world, { name: 'n\n', onDisk: '1\n', inIndex: '2\n', '.gitignore': '.env\n' });
  repo.git('config', 'core.ignorecase', 'true');
  repo.git('config', 'core.fileMode', 'false');
  await sh(api, 'mv name Name; chmod +x onDisk; git add --chmod=+x inIndex; echo secret > .ENV');
  const { changes } = (await api.saidso('done')).dispatch;
  expect(repo.git('diff', '--summary', '--no-renames', changes.base, changes.commit).split('\n')).toEqual([
    ' create mode 100644 Name',
    ' mode change 100644 => 100755 inIndex',
    ' delete mode 100644 name',
    ' mode change 100644 => 100755 onDisk',
  ]);
});

test.for([
  ['made', 'git init -q vendor; touch vendor/file'],
  ['staged', 'git clone -q "$SAIDSO_CHECKOUT" vendor; git add -A'],
])('a repository that a worker %s fails the report, until it is a folder', async ([, line], { world }) => {
  const { api } = await worktreeScene(world);
  await sh(api, line);
  expect(await bounced(api)).toMatchObject({ details: { paths: ['vendor'] }, next: expect.stringContaining('delete the .git') });
  await sh(api, 'rm -rf vendor/.git; git rm -qf --cached --ignore-unmatch vendor');
  expect(await changed(api)).toEqual([expect.stringMatching(/^vendor\/./)]);
});

test('a submodule may move only to a commit that others can fetch', async ({ world }) => {
  const [library, repo] = [Repository.create(world, undefined, 'library'), Repository.create(world)];
  repo.git('submodule', 'add', '-q', library.path, 'library');
  repo.commit({});
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api');
  api.tree.git('submodule', 'update', '--init', '-q');
  await sh(api, 'cd library; git commit -q --allow-empty -m mine');
  expect((await bounced(api)).details.paths).toEqual(['library']);
  await sh(api, 'cd library; git push -q origin HEAD:refs/heads/mine');
  expect(await changed(api)).toEqual(['library']);
});

test("a report that names an edit in the user's checkout fails, and the user's own earlier edit does not count", async ({
  world,
}) => {
  const repo = Repository.create(world, { theirs: '', strayed: '' });
  repo.write({ theirs: 'unsaved\n' });
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api');
  await sh(api, 'echo x > "$SAIDSO_CHECKOUT/strayed"');
  const names = ['--file', join(repo.path, 'strayed'), '--file', 'theirs'];
  expect((await bounced(api, ...names)).details.paths).toEqual([join(repo.path, 'strayed')]);
  await sh(api, 'echo x > strayed; : > "$SAIDSO_CHECKOUT/strayed"');
  expect(await changed(api, ...names)).toEqual(['strayed']);
});

test('a ref holds the base of a task from when it is added, until prune', async ({ world }) => {
  const repo = Repository.create(world);
  repo.commit({ draft: '' });
  const [coordinator] = await world.team();
  const tasks = { a: script('test -e draft && saidso done', { worktree: true, cwd: repo.path, gate: 'Now?' }) };
  await coordinator.saidso('plan', planFile(world, { tasks }));
  repo.git('reset', '-q', '--hard', 'HEAD~');
  repo.git('reflog', 'expire', '--expire=now', '--all');
  repo.git('gc', '-q', '--prune=now');
  await coordinator.saidso('task', 'approve', 'a');
  await becomes(coordinator, 'a', 'succeeded');
  await pruneAll(coordinator);
  expect(repo.git('for-each-ref', 'refs/saidso/bases')).toBe('');
});

test('a follower gets only the change of a task whose worker went back in history, and its merge brings each once', async ({
  world,
}) => {
  const repo = Repository.create(world);
  repo.commit({ newer: '' });
  const [coordinator] = await world.team();
  const tasks = {
    a: script('git switch -qc old HEAD~; echo a > file; saidso done'),
    b: script('test -e newer && echo b > file && saidso done', { after: ['a'] }),
  };
  await coordinator.saidso('plan', planFile(world, { defaults: { worktree: true, cwd: repo.path }, tasks }), '--wait');
  for (const name of ['a', 'b', 'a']) await coordinator.saidso('merge', name, { cwd: repo.path });
  expect([repo.read('file'), existsSync(join(repo.path, 'newer')), repo.git('rev-list', '--count', 'HEAD')]).toEqual([
    'b\n',
    true,
    '4',
  ]);
});

test('the ignored files that a set-up made are no change when git stops ignoring them, unless the worker wrote them', async ({
  world,
}) => {
  const setup = 'echo secret > .env; mkdir -p deps/a; touch deps/a/installed deps/patched';
  const { coordinator, api } = await worktreeScene(world, { '.gitignore': '.env\ndeps\n', old: 'old\n' }, '--setup', setup);
  await sh(api, 'echo coverage > .gitignore; echo patch > deps/patched; mv old deps/moved; git add -A');
  const expected = ['.gitignore', 'deps/moved', 'deps/patched', 'old'];
  expect(await changed(api)).toEqual(expected);
  await coordinator.saidso('close', 'api');
  await coordinator.saidso('retry', 'api', '--note', 'Again');
  expect((await coordinator.saidso('diff', 'api')).patch.match(/(?<=^diff .* b\/).*/gm)).not.toContain('.env');
});

test('a folder that ignores itself is named once', async ({ world }) => {
  const { api } = await worktreeScene(world);
  await sh(api, 'mkdir -p .pytest_cache/v; echo "*" > .pytest_cache/.gitignore; touch .pytest_cache/v/x .pytest_cache/README');
  expect((await api.saidso('done')).dispatch.changes.ignored).toEqual(['.pytest_cache']);
});

test.for([
  ['branches from', 'git switch -qc mine feature'],
  ['merges', 'git merge -q --no-ff --no-edit feature'],
  ['pulls', 'git merge -q origin/feature'],
])(
  'a worker that %s a branch that was ahead of the base is checked without its files, and told so',
  async ([, line], { world }) => {
    const repo = Repository.create(world);
    repo.git('switch', '-qc', 'feature');
    repo.git('update-ref', 'refs/remotes/origin/feature', repo.commit({ theirs: '' }));
    repo.git('switch', '-q', 'main');
    const [coordinator] = await world.team();
    const api = await repo.staff(coordinator, 'api', '--check', 'test -e theirs');
    await sh(api, `${line}; touch mine`);
    const [advice] = /git switch.*HEAD@\{1\}/.exec((await bounced(api)).message);
    await sh(api, `git add -A; git commit -qm mine; ${advice}`);
    const { changes } = (await api.saidso('done')).dispatch;
    expect([changes.base, changes.files.map(({ path }) => path)]).toEqual([api.worktree.base, ['mine', 'theirs']]);
  },
);

test("a commit that has come on the base's branch is newer, also after the user has left that branch", async ({ world }) => {
  const { repo, api } = await worktreeScene(world);
  const newer = repo.commit({ upstream: '' });
  repo.git('switch', '-qc', 'other', 'HEAD~');
  await sh(api, 'git merge -q main; touch mine');
  expect((await api.saidso('done')).dispatch.changes).toMatchObject({ base: newer, fileCount: 1 });
});
