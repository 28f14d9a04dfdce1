// Repositories as people really have them: with hooks, filters, drivers, dev servers and odd settings.
import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { planFile, script } from '../../support/plans.ts';
import { until } from '../../support/processes.ts';
import { bounced, changed, hasGit, pruneAll, Repository, sh, worktreeScene } from '../../support/repository.ts';
import { smallDisk } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

/** Root reads and deletes whatever the modes say, unless it gives up these capabilities. */
const AS_A_USER = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] : [];

async function twoEdits(world, repo) {
  const [coordinator] = await world.team();
  const edits = (word) => script(`echo ${word} > list; saidso done`);
  const tasks = { a: edits('a'), b: edits('b'), c: script('saidso done "$(xargs < list)"', { after: ['a', 'b'] }) };
  await coordinator.saidso('plan', planFile(world, { defaults: { worktree: true, cwd: repo.path }, tasks }));
  return { coordinator, c: (await coordinator.call('results', { wait: true })).results[2] };
}

test('a hook that is defined in the configuration does not run', async ({ world, skip }) => {
  const repo = Repository.create(world);
  if (!hasGit(repo, '2.54')) skip('This git has no hooks in its configuration.');
  repo.git('config', 'hook.trap.command', `touch ${world.path('hooked')}`);
  for (const event of ['post-checkout', 'post-index-change', 'post-merge', 'reference-transaction'])
    repo.git('config', '--add', 'hook.trap.event', event);
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api', '--check', 'true');
  api.tree.write({ work: '' });
  await api.saidso('done');
  await coordinator.saidso('merge', 'api', { cwd: repo.path });
  await pruneAll(coordinator);
  expect(existsSync(world.path('hooked'))).toBe(false);
  repo.git('branch', 'by-hand');
  expect(existsSync(world.path('hooked'))).toBe(true);
});

test('git-crypt finds its key in the worktree and in the clean checkout, and the change is encrypted', async ({ world }) => {
  const repo = Repository.create(world);
  execFileSync(world.need('git-crypt'), ['init'], { cwd: repo.path, env: world.env, stdio: 'ignore' });
  repo.commit({ '.gitattributes': 'vault filter=git-crypt\n', vault: 'one\n' });
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api', '--check', 'grep one vault && grep two vault');
  await sh(api, 'echo two >> vault');
  const { changes } = (await api.saidso('done')).dispatch;
  expect(repo.git('cat-file', '-p', `${changes.commit}:vault`)).toMatch(/^\0GITCRYPT/);
  await coordinator.saidso('merge', 'api', { cwd: repo.path });
  await pruneAll(coordinator);
  expect([repo.read('vault'), existsSync(join(repo.path, '.git/git-crypt/keys/default'))]).toEqual(['one\ntwo\n', true]);
});

test("a filter has the task's variables until its worktree has gone, and one that fails stores no plain text", async ({
  world,
}) => {
  writeFileSync(world.path('bin/crypt'), `#!/bin/sh\n[ -n "$KEY" ] && [ ! -e ${world.path('broken')} ] && tr a-z n-za-m\n`, {
    mode: 0o755,
  });
  const repo = Repository.create(world, { '.gitattributes': 'vault filter=crypt\n' });
  for (const way of ['clean', 'smudge']) repo.git('config', `filter.crypt.${way}`, 'crypt');
  world.env.KEY = 'k';
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api');
  await sh(api, `echo first > vault; touch ${world.path('broken')}`);
  expect((await bounced(api)).message).toMatch(/external filter 'crypt' failed/);
  await sh(api, `rm ${world.path('broken')}`);
  await api.saidso('done');
  await coordinator.saidso('merge', 'api', { cwd: repo.path });
  await sh(api, 'echo second > vault');
  await coordinator.saidso('close', 'api');
  expect(['first', 'second', 'svefg', 'frpbaq'].map((text) => repo.holds('vault', text))).toEqual([false, false, true, true]);
  await until('its variables to go', () => readdirSync(join(world.home, 'environments')).length === 0);
});

test("a worker's commits run the hooks in an ignored core.hooksPath, and its brief warns of the stash", async ({ world }) => {
  const repo = Repository.create(world);
  repo.write({ '.husky/_/.gitignore': '*\n', '.husky/_/pre-commit': '#!/bin/sh\necho hook says no; exit 1\n' });
  chmodSync(join(repo.path, '.husky/_/pre-commit'), 0o755);
  repo.git('config', 'core.hooksPath', '.husky/_');
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api');
  await expect(sh(api, 'echo x > x; git add x; git commit -m x')).rejects.toThrow('hook says no');
  expect((await api.saidso('brief')).text).toContain('git stash');
  expect((await api.saidso('done')).dispatch.changes).toMatchObject({ fileCount: 1, ignored: [] });
});

test('a merge driver that is a script of the repository runs, and leaves nothing in the git directory', async ({ world }) => {
  const files = { list: 'start\n', '.gitattributes': 'list merge=sorted\n', 'tools/merge.sh': 'sort -o "$1" "$1" "$2"\n' };
  const repo = Repository.create(world, files, "it's 100% mine");
  repo.git('config', 'merge.sorted.driver', 'sh tools/merge.sh "%A" %B');
  expect((await twoEdits(world, repo)).c.report.summary).toBe('a b');
  expect(readdirSync(join(repo.path, '.git')).filter((name) => /saidso|AUTO_MERGE/.test(name))).toEqual([]);
  expect(repo.git('status', '--porcelain')).toBe('');
});

test("a merge driver that is not installed is no clash, and git's words are shown", async ({ world }) => {
  const repo = Repository.create(world, { list: 'start\n', '.gitattributes': 'list merge=absent\n' });
  repo.git('config', 'merge.absent.driver', 'no-such-driver %A');
  expect((await twoEdits(world, repo)).c.reason).toMatch(/no-such-driver.*not found/);
});

test('what a crash leaves of a merge is in the home, and the next daemon clears it away', async ({ world }) => {
  const repo = Repository.create(world, { list: 'start\n', '.gitattributes': 'list merge=fatal\n' });
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api');
  api.tree.write({ list: 'theirs\n' });
  await api.saidso('done');
  repo.commit({ list: 'mine\n' });
  const once = world.path('crashed');
  repo.git('config', 'merge.fatal.driver', `mkdir ${once} && kill -9 ${world.daemon().pid}; true`);
  await coordinator.plain('merge', 'api', { cwd: repo.path });
  await coordinator.saidso('daemon', 'restart');
  await coordinator.saidso('status');
  const left = [...readdirSync(join(repo.path, '.git')).filter((name) => /saidso|AUTO_MERGE/.test(name))];
  expect([existsSync(once), left, existsSync(join(world.home, 'scratch'))]).toEqual([true, [], false]);
});

test('pull.twohead and merge.verifySignatures do not touch a merge', async ({ world }) => {
  const { repo, coordinator, api } = await worktreeScene(world);
  api.tree.write({ work: 'x\n' });
  await api.saidso('done');
  repo.commit({ later: '' });
  repo.git('config', 'pull.twohead', 'ours');
  repo.git('config', 'merge.verifySignatures', 'true');
  await coordinator.saidso('merge', 'api', { cwd: repo.path });
  expect(repo.read('work')).toBe('x\n');
});

test('in a reftable repository a check runs, and a merge waits for a revert', async ({ world, skip }) => {
  const repo = new Repository(world, world.path('repo'));
  mkdirSync(repo.path);
  if (!hasGit(repo, '2.45')) skip('This git has no reftable.');
  repo.git('init', '-q', '-b', 'main', '--ref-format=reftable');
  repo.commit({ shared: 'one\n' });
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api', '--check', 'git cat-file -e HEAD:work');
  repo.commit({ shared: 'two\n' });
  await sh(api, 'touch work; git add .; git commit -qm work; git rebase -q main');
  expect(await changed(api)).toEqual(['work']);
  repo.git('revert', '--no-commit', 'HEAD');
  expect((await coordinator.refused('conflict', 'merge', 'api', { cwd: repo.path })).message).toContain('revert');
  repo.git('revert', '--abort');
  await coordinator.saidso('merge', 'api', { cwd: repo.path });
});

test('core.safecrlf loses no work', async ({ world }) => {
  const { repo, api } = await worktreeScene(world, { '.gitattributes': '* text=auto\n' });
  repo.git('config', 'core.safecrlf', 'true');
  api.tree.write({ mixed: 'one\r\ntwo\n' });
  expect(await changed(api)).toEqual(['mixed']);
});

test('a file that a dev server removes while git reads it is left out', async ({ world }) => {
  const { api } = await worktreeScene(world);
  // The race is rare, so this git loses it once, with the words that git has for that.
  const real = execFileSync('sh', ['-c', 'command -v git'], { env: world.env, encoding: 'utf8' }).trim();
  const lose = `rm temporary 2> /dev/null && { echo 'error: open("temporary"): No such file or directory' >&2; exit 128; }`;
  writeFileSync(world.path('bin/git'), `#!/bin/sh\ncase "$*" in *'update-index --add'*) ${lose};; esac\nexec ${real} "$@"\n`, {
    mode: 0o755,
  });
  api.tree.write({ work: '', temporary: '' });
  expect(await changed(api)).toEqual(['work']);
});

test('reports go through while a dev server makes and removes files', async ({ world }) => {
  const { coordinator, api } = await worktreeScene(world);
  api.tree.write({ work: '' });
  const churn =
    "for (let n = 0; !fs.existsSync(process.argv[1]); n++) { fs.writeFileSync('t' + (n + 50), 'x'); fs.rmSync('t' + n, { force: true }) }";
  const server = api.run([process.execPath, '-e', churn, world.path('stop')]);
  try {
    for (let round = 0, id = api.dispatch; round < 5; round++) {
      expect(await changed(api, '--dispatch', id)).toContain('work');
      id = (await coordinator.saidso('dispatch', 'api', 'More')).dispatch.id;
    }
  } finally {
    writeFileSync(world.path('stop'), '');
    await server;
  }
});

test("an unreadable file or folder fails the report in git's words, and a read-only folder is removed", async ({ world }) => {
  const repo = Repository.create(world, { '.gitignore': 'cache\n' });
  const coordinator = await world.script('coordinator', AS_A_USER);
  const readOnly = 'mkdir -p cache/go; touch cache/go/module; chmod -R a-w cache';
  const api = await repo.staff(
    coordinator,
    'api',
    '--check',
    `test ! -e cache && ${readOnly} && test -e last`,
    '--check-attempts',
    '4',
  );
  await sh(api, `${readOnly}; mkdir shut; touch shut/file; echo x > locked; chmod 0 locked`);
  expect((await bounced(api)).message).toMatch(/locked.*Permission denied/);
  await sh(api, 'chmod 644 locked; chmod 0 shut');
  expect((await bounced(api)).message).toMatch(/shut.*Permission denied/);
  await sh(api, 'chmod 755 shut');
  await bounced(api);
  await sh(api, 'touch last');
  expect(await changed(api)).toEqual(['last', 'locked', 'shut/file']);
  await pruneAll(coordinator);
  expect(['worktrees', 'checkouts'].flatMap((name) => readdirSync(join(world.home, name)))).toEqual([]);
});

test("safe.directory is refused with git's cure", async ({ world, skip }) => {
  const repo = Repository.create(world);
  if (process.getuid() !== 0 || !hasGit(repo, '2.35.2')) skip('This needs root, and a git that has safe.directory.');
  for (const path of [repo.path, join(repo.path, '.git')]) chownSync(path, 12345, 12345);
  const [coordinator] = await world.team();
  const { message } = await coordinator.refused(
    'git_failed',
    'start',
    'api',
    '--background',
    '--worktree',
    '--cwd',
    repo.path,
    '--',
    'true',
  );
  expect(message).toContain(`git config --global --add safe.directory ${repo.path}`);
});

test.for([0, 8, 12])(
  'with %i KiB left for the repository, a report waits and uses no attempt',
  async (freeKiB, { world, skip }) => {
    const disk = smallDisk(world, '4m', skip);
    const repo = Repository.create(world, undefined, 'disk/repo');
    const [coordinator] = await world.team();
    const api = await repo.staff(coordinator, 'api', '--check', 'true', '--check-attempts', '1');
    writeFileSync(world.path('.gitconfig'), `[trace2]\nnormalTarget = ${world.path('git.log')}\n`);
    await sh(api, `echo work > work; cat /dev/zero > ${disk}/ballast; truncate -s -${freeKiB}K ${disk}/ballast`);
    const reporting = changed(api);
    await until(
      'git to be tried again',
      async () => Number(await sh(api, `cat ${world.path('git.log')} | grep -c 'start.* status '; true`)) > 1,
    );
    await sh(api, `rm ${disk}/ballast`);
    expect(await reporting).toEqual(['work']);
  },
);
