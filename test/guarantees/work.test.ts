import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { kill } from '../support/processes.ts';
import { pathsIn, pruneAll, Repository, worktreeScene } from '../support/repository.ts';
import { awaiting, touch } from '../support/scenes.ts';
import { hasExited, startShell, workerNamed } from '../support/workers.ts';
import { test } from '../support/world.ts';

const start = (repo, name, ...flags) => [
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

test('work-is-never-lost: eight worktrees from a remote branch at once', async ({ world }) => {
  Repository.create(world).git('clone', '-q', '.', world.path('clone'));
  const clone = new Repository(world, world.path('clone'));
  const [coordinator] = await world.team();
  await coordinator.saidso('run', 'create');
  const workers = await Promise.all([...'abcdefgh'].map((name) => clone.staff(coordinator, name, '--base', 'origin/main')));
  expect([new Set(workers.map(({ cwd }) => cwd)).size, clone.inventory().length]).toEqual([8, 17]);
});

test('work-is-never-lost: close removes a worktree only with all its commits and files under refs', async ({ world }) => {
  const { repo, coordinator, api } = await worktreeScene(world, { '.gitignore': 'build\n' });
  const { tree } = api;
  repo.git('config', 'status.showUntrackedFiles', 'no');
  tree.commit({ unpushed: 'on its branch' });
  await api.saidso('done');
  tree.git('checkout', '-q', '--detach');
  tree.commit({ left: 'left behind' });
  tree.git('checkout', '-q', '--detach', 'main');
  tree.commit({ detached: 'at its head' });
  tree.write({ file: 'only staged' });
  tree.git('add', 'file');
  tree.write({ file: 'edited since', untracked: 'after the report', build: 'ignored' });
  const [{ worktree }] = (await coordinator.saidso('close', 'api')).workers;
  repo.git('reflog', 'expire', '--expire=now', '--all');
  repo.git('gc', '-q', '--prune=now');
  expect([existsSync(tree.path), repo.inventory(), repo.git('show', `${worktree.keptAt}:untracked`)]).toEqual([
    false,
    ['main', worktree.branch],
    'after the report',
  ]);
  await pruneAll(coordinator);
  const work = [
    ['unpushed', 'on its branch'],
    ['left', 'left behind'],
    ['detached', 'at its head'],
    ['file', 'only staged'],
    ['file', 'edited since'],
    ['build', 'ignored'],
  ];
  expect(work.filter(([file, text]) => !repo.holds(file, text))).toEqual([['build', 'ignored']]);
});

test.for([
  [
    'a process works in it',
    /working directory of stand-in/,
    async (world, { tree }) => {
      const person = await world.script('person');
      await person.evaluate((path) => process.chdir(path), tree.path);
      return () => kill(person.pid);
    },
  ],
  [
    'it is locked',
    /locked/,
    (_world, { tree }) => {
      tree.git('worktree', 'lock', '.');
      return () => tree.git('worktree', 'unlock', '.');
    },
  ],
  [
    'another repository is in it',
    /another repository.*inner/,
    (world, { tree }) => {
      renameSync(Repository.create(world, undefined, 'inner').path, join(tree.path, 'inner'));
      return () => rmSync(join(tree.path, 'inner'), { recursive: true });
    },
  ],
  [
    'a submodule has files',
    /another repository.*library/,
    (_world, { tree }) => {
      tree.git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},library`);
      tree.write({ 'library/draft': 'work' });
      return () => rmSync(join(tree.path, 'library/draft'));
    },
  ],
])('work-is-never-lost: close and prune keep a worktree while %s, and say so', async ([, why, obstruct], { world }) => {
  const { repo, coordinator, api } = await worktreeScene(world);
  api.tree.write({ draft: 'precious' });
  const clear = await obstruct(world, api);
  expect((await coordinator.saidso('close', 'api', '--force')).warning).toMatch(why);
  expect(await pruneAll(coordinator)).toMatchObject({ runs: [{}], warning: expect.stringMatching(why) });
  expect(api.tree.read('draft')).toBe('precious');
  await clear();
  await coordinator.saidso('prune', '--older-than', '0');
  expect([existsSync(api.cwd), repo.holds('draft', 'precious')]).toEqual([false, true]);
});

test('work-is-never-lost: a restart finds the same folder and base, and makes them again if they are gone', async ({ world }) => {
  const repo = Repository.create(world, { 'shared.txt': 'one\n', doomed: '', '.gitignore': 'built\n' });
  const [coordinator] = await world.team();
  const { worktree } = await startShell(
    coordinator,
    'api',
    `[ -e ${world.path('finish')} ] && saidso done`,
    '--background',
    '--cwd',
    repo.path,
    '--worktree',
    '--setup',
    'echo run >> built',
  );
  const tree = new Repository(world, worktree.path);
  const again = async (...command) => {
    await hasExited(coordinator, 'api');
    await coordinator.saidso(...command);
    await hasExited(coordinator, 'api');
    expect((await workerNamed(coordinator, 'api')).worktree).toEqual(worktree);
    return [tree.git('status', '--porcelain', '--branch'), tree.git('rev-parse', 'HEAD'), tree.read('built')];
  };
  const head = tree.commit({ committed: '' });
  tree.write({ 'shared.txt': 'edited\n', new: '' });
  rmSync(join(tree.path, 'doomed'));
  repo.commit({ later: '' });
  const expected = [`## ${worktree.branch}\n D doomed\n M shared.txt\n?? new`, head, 'run\n'];
  expect(await again('restart', 'api')).toEqual(expected);
  await coordinator.saidso('close', 'api', '--force');
  expect(existsSync(tree.path)).toBe(false);
  touch(world, 'finish');
  expect(await again('retry', 'api')).toEqual(expected);
  rmSync(tree.path, { recursive: true });
  expect(await again('retry', 'api', '--note', 'Once more')).toEqual(expected);
  expect(pathsIn((await coordinator.saidso('show', 'api')).dispatch)).toEqual(['committed', 'doomed', 'new', 'shared.txt']);
});

test('work-is-never-lost: a worktree that half fails is an error, and leaves nothing', async ({ world }) => {
  const repo = Repository.create(world, { '.gitattributes': 'z filter=broken\n', a: 'a', z: 'z' });
  repo.git('config', 'filter.broken.smudge', 'false');
  repo.git('config', 'filter.broken.required', 'true');
  const [coordinator] = await world.team();
  expect((await coordinator.refused('git_failed', ...start(repo, 'api'), '--', 'true')).message).toContain('filter');
  expect([repo.inventory(), readdirSync(join(world.home, 'worktrees'))]).toEqual([['main'], []]);
});

test("work-is-never-lost: the set-up is the worktree's own script, and the start timeout runs from its end", async ({
  world,
}) => {
  const repo = Repository.create(world, { 'setup.sh': `${awaiting(world, 'go')}; touch from-base` });
  repo.commit({ 'setup.sh': 'false' });
  const [coordinator] = await world.team();
  const { worker } = await coordinator.saidso(
    ...start(repo, 'api', '--base', 'HEAD~', '--setup', 'sh setup.sh', '--start-timeout', '1s'),
    '--',
    ...world.standIn('api'),
  );
  expect([worker.settingUp, await coordinator.events()]).toEqual([true, []]);
  touch(world, 'go');
  const { at } = await coordinator.event('start_unknown');
  const setUp = (await coordinator.call('log')).entries.find(({ action }) => action === 'set_up');
  expect([existsSync(join(worker.worktree.path, 'from-base')), Date.parse(at) - Date.parse(setUp.at) >= 1000]).toEqual([
    true,
    true,
  ]);
});

test('work-is-never-lost: what .worktreeinclude names is copied, and is in no snapshot or diff', async ({ world }) => {
  const repo = Repository.create(world, {
    '.gitignore': '.env\nconfig/\nbig\n',
    '.worktreeinclude': '# secrets\r\n.env\r\nconfig/\r\nnotes\r\n',
  });
  repo.write({ '.env': 'KEY=secret', 'config/deep/:é': 'secret', big: '', notes: '' });
  chmodSync(join(repo.path, '.env'), 0o600);
  symlinkSync('../.env', join(repo.path, 'config/link'));
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api');
  expect([
    readdirSync(api.cwd).sort(),
    api.tree.read('config/deep/:é'),
    api.tree.read('config/link'),
    statSync(join(api.cwd, '.env')).mode & 0o777,
  ]).toEqual([['.env', '.git', '.gitignore', '.worktreeinclude', 'config'], 'secret', 'KEY=secret', 0o600]);
  api.tree.write({ '.gitignore': '' });
  api.tree.git('add', '.env');
  expect((await coordinator.saidso('diff', 'api')).patch).not.toContain('secret');
  expect(pathsIn((await api.saidso('done')).dispatch)).toEqual(['.gitignore']);
  await coordinator.saidso('close', 'api');
  expect(repo.holds('.env', 'secret')).toBe(false);
});

/** A git that kills the daemon at its nth command from now, and then goes on as if nothing had happened. */
function crashAtGitCommand(world) {
  const [real, left] = [
    world.env.PATH.split(':')
      .map((folder) => join(folder, 'git'))
      .find(existsSync),
    world.path('commands-left'),
  ];
  const countDown = `read n < ${left}; echo $((n - 1)) > ${left}; [ "$n" != 1 ] || kill -9 $PPID`;
  const script = `#!/bin/sh\nif [ -n "$GIT_NO_REPLACE_OBJECTS" ]; then { flock 9; ${countDown}; } 9> ${left}.lock; fi\nexec ${real} "$@"\n`;
  writeFileSync(world.path('bin/git'), script, { mode: 0o755 });
  return { arm: (nth) => writeFileSync(left, `${nth}\n`), hasFired: () => Number(readFileSync(left, 'utf8')) <= 0 };
}

test('work-is-never-lost: a crash at each git command of a start, a report and a close', { timeout: 400_000 }, async ({
  world,
}) => {
  const repo = Repository.create(world, { '.gitignore': '.env\n', '.worktreeinclude': '.env\n' });
  const { arm, hasFired } = crashAtGitCommand(world);
  const [coordinator] = await world.team();
  await coordinator.saidso('run', 'create');
  const branches = [];
  for (let [nth, crashes] = [1, 1]; crashes > 0; nth++) {
    const crashing = async (step) => {
      arm(nth);
      const result = await step();
      crashes += Number(hasFired());
      arm(0);
      return result;
    };
    crashes = 0;
    const worker = await crashing(() => repo.staff(coordinator, `w${nth}`, '--check', 'true'));
    branches.push(worker.worktree.branch);
    await expect.poll(() => repo.inventory().sort()).toEqual([worker.cwd, 'main', ...branches].sort());
    worker.tree.write({ reported: `report ${nth}.` });
    expect(pathsIn((await crashing(() => worker.saidso('done'))).dispatch)).toEqual(['reported']);
    worker.tree.write({ late: `late ${nth}.` });
    await crashing(() => coordinator.saidso('close', worker.name));
    expect([readdirSync(join(world.home, 'worktrees')), repo.holds('late', `late ${nth}.`)]).toEqual([[], true]);
  }
  expect([branches.length > 10, (await coordinator.events('worker_done')).length]).toEqual([true, branches.length]);
});

test('work-is-never-lost, one-effect-per-request: a start that is sent twice at once makes one worktree', async ({ world }) => {
  const repo = Repository.create(world);
  const [coordinator] = await world.team();
  await coordinator.saidso('run', 'create');
  const start = () =>
    coordinator.call('start', {
      name: 'api',
      cwd: repo.path,
      worktree: true,
      background: true,
      command: world.standIn('api'),
      requestId: 'once',
    });
  const [first, ...replays] = [...(await Promise.all([start(), start()])), await start()];
  expect([replays, repo.inventory()]).toEqual([
    [first, first],
    [first.worker.worktree.path, 'main', first.worker.worktree.branch],
  ]);
});

test('work-is-never-lost: close and prune name every ref that they keep, and make none for nothing', async ({ world }) => {
  const { repo, coordinator, api } = await worktreeScene(world);
  api.tree.git('switch', '-q', '--detach');
  const aside = api.tree.commit({ aside: 'x\n' });
  api.tree.git('switch', '-q', '-');
  api.tree.write({ work: 'x\n' });
  await api.saidso('done');
  await coordinator.saidso('merge', 'api', { cwd: repo.path });
  const { warning } = await coordinator.saidso('close', 'api');
  const ref = repo.git('for-each-ref', '--format=%(refname)', '--points-at', aside);
  expect(warning).toContain(`kept at ${ref}.`);
  expect((await pruneAll(coordinator)).worktrees).toMatchObject([{ keptRefs: [ref] }]);
  expect(repo.git('for-each-ref', '--format=%(refname)', 'refs/saidso')).toBe(ref);
});

test('work-is-never-lost: of a folder that has gone, what was staged is kept, and so are commits made in a submodule', async ({
  world,
}) => {
  const repo = Repository.create(world);
  repo.git('submodule', 'add', '-q', Repository.create(world, undefined, 'library').path, 'library');
  repo.commit({});
  const [coordinator] = await world.team();
  const [api, deep] = [await repo.staff(coordinator, 'api'), await repo.staff(coordinator, 'deep')];
  api.tree.write({ staged: 'precious\n' });
  api.tree.git('add', 'staged');
  deep.tree.git('submodule', 'update', '--init', '-q');
  new Repository(world, join(deep.cwd, 'library')).commit({ own: '' });
  const modules = join(deep.tree.git('rev-parse', '--absolute-git-dir'), 'modules');
  for (const { cwd } of [api, deep]) rmSync(cwd, { recursive: true });
  expect((await coordinator.saidso('close', 'api', '--force')).warning).toContain('had been deleted or moved');
  expect((await coordinator.saidso('close', 'deep', '--force')).warning).toContain(modules);
  expect([repo.holds('staged', 'precious'), existsSync(modules)]).toEqual([true, true]);
});
