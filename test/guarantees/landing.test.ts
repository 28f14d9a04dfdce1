// The promises of landing, with a real daemon on real git.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import fc from 'fast-check';
import { expect } from 'vitest';
import { appends, CALLS, CHECK, DROPS, does, LIBRARY, landingScene, writes } from '../support/landing.ts';
import { kill, until } from '../support/processes.ts';
import { appears, awaiting, touch } from '../support/scenes.ts';
import { test } from '../support/world.ts';
import { crashing, serve } from './support/daemons.ts';
import { IS_LONG, LONG_TIMEOUT } from './support/scale.ts';

const SEEDS = process.env.SAIDSO_SEED
  ? [Number(process.env.SAIDSO_SEED)]
  : Array.from({ length: IS_LONG ? 60 : 2 }, (_, at) => at + 1);
const TREE = '$(git rev-parse HEAD^{tree})';

/** The trees that saidso has moved main to since it was at this many moves. */
function movedTo(repo, since = 0) {
  const moves = repo.git('reflog', '--format=%T %gs', 'main').split('\n').reverse().slice(since);
  return moves.filter((move) => !/^\w+ (commit|reset)/.test(move)).map((move) => move.split(' ')[0]);
}

test.for(SEEDS)(
  'only-what-passed-lands, a-change-lands-once, the-users-work-is-kept, no-sound-task-suffers: a night with clashes, a pair that breaks, flakes, a user and crashes, SAIDSO_SEED=%i',
  LONG_TIMEOUT,
  async (seed, { world }) => {
    const s = await landingScene(world);
    const sound = ['s1', 's2', 's3'];
    const lines = {
      ...Object.fromEntries(sound.map((name) => [name, `echo > ${name}`])),
      drops: `${DROPS} || echo true > test/calls.sh`,
      calls: CALLS,
      a: appends('a'),
      b: appends('b'),
      c: appends('c'),
    };
    const names = Object.keys(lines);
    const happening = fc.constantFrom('commit', 'commit', 'kill', 'kill', 'edit', 'nothing');
    const [[order, happenings]] = fc.sample(
      fc.tuple(fc.shuffledSubarray(names, { minLength: names.length }), fc.array(happening, { minLength: 12 })),
      { seed, numRuns: 1 },
    );
    // It fails the first time that it meets about one tree in four.
    const flakes = `case ${TREE} in [0-3]*) mkdir ${world.path('flaked')}-${TREE} 2> /dev/null && exit 1;; esac`;
    const check = `${s.notes('runs')}; ${flakes}; ${CHECK} && ${s.notes('passed', TREE)}`;
    const tasks = order.map((name) => [name, does(`${s.notes('launches', name)}; ${awaiting(world, 'go')}; ${lines[name]}`)]);
    await s.give(Object.fromEntries(tasks), { land: 'main', 'land-check': check, jobs: names.length });
    await expect.poll(() => s.lines('launches').length).toBe(names.length);
    touch(world, 'go');

    const [commits, edits] = [[], {}];
    const isOver = async () => (await s.coordinator.call('results')).remaining === 0;
    for (const [at, what] of happenings.entries()) {
      const runs = s.lines('runs').length;
      await until('a check', async () => s.lines('runs').length > runs || (await isOver()), 120_000);
      if (what === 'kill') await world.killDaemon();
      if (what === 'edit') s.repo.write(Object.assign(edits, { 'test/first.sh': `true ${at}\n` }));
      if (what !== 'commit') continue;
      // git refuses the user's commit while saidso moves the branch, and the user tries again.
      const { stdout } = await s.coordinator.run(
        [
          'sh',
          '-c',
          `echo > mine${at}; until git add mine${at} && git -c user.name=u -c user.email=u@localhost commit -qm mine${at} mine${at}; do sleep 0.1; done`,
        ],
        { cwd: s.repo.path },
      );
      commits.push(`mine${at}${stdout}`);
    }
    const { results } = await s.coordinator.call('results', { wait: true });
    expect(
      results.filter(({ landing }) => landing?.state !== 'landed').map(({ name, reason, landing }) => [name, reason, landing]),
    ).toEqual([]);

    expect(movedTo(s.repo).filter((tree) => !s.lines('passed').includes(tree))).toEqual([]);
    expect(s.repo.git('log', '--format=%(trailers:key=Saidso-Task,valueonly)').match(/\w+/g).sort()).toEqual(names.toSorted());
    expect([s.subjects().filter((each) => each.startsWith('mine')), s.repo.git('rev-list', '--merges', 'main')]).toEqual([
      commits,
      '',
    ]);
    expect(s.repo.git('status', '--porcelain')).toBe(
      Object.keys(edits)
        .map((file) => ` M ${file}`)
        .join(),
    );
    expect(s.repo.read('test/first.sh')).toBe(edits['test/first.sh'] ?? LIBRARY['test/first.sh']);
    expect(s.repo.read('list.txt').split('\n').sort()).toEqual(['', 'a', 'b', 'c', 'start']);
    expect([s.lines('launches').filter((name) => sound.includes(name)).length, s.lines('launches').length]).toEqual([
      3,
      names.length + 3,
    ]);
  },
);

test(
  'only-what-passed-lands, a-change-lands-once: kill -9 after each commit of a landing in turn',
  LONG_TIMEOUT,
  async ({ world }) => {
    const s = await landingScene(world);
    await s.plan({ good: writes('good'), bad: writes('bad') });
    await expect
      .poll(async () => (await s.coordinator.call('status')).workers.map(({ presence }) => presence))
      .toEqual(['closed', 'closed']);
    const base = s.head();
    let kills = 0;
    for (let hasDied = true; hasDied; kills++) {
      s.repo.git('reset', '-q', '--hard', base);
      rmSync(world.path('passed'), { force: true });
      const moves = s.repo.git('reflog', 'main').split('\n').length;
      await s.ok('daemon', 'stop');
      const { child } = await serve(world, { env: crashing(world, 'synced', kills + 1) });
      const { left } = await s.exits(
        1,
        'merge',
        'good',
        'bad',
        '--check',
        `: ${kills}; test ! -e bad && ${s.notes('passed', TREE)}`,
      );
      hasDied = child.signalCode !== null;
      expect([left, s.subjects(), s.repo.git('status', '--porcelain')], `kill ${kills}`).toMatchObject([
        [{ name: 'bad', code: 'check_failed' }],
        ['Write good'],
        '',
      ]);
      expect([...new Set(s.lines('passed'))], `kill ${kills}`).toEqual(movedTo(s.repo, moves));
    }
    expect(kills).toBeGreaterThan(15);
  },
);

test.for([
  ['the daemon', false],
  ['the daemon and git', true],
])("the-users-work-is-kept: %s is killed while git writes the user's files", async ([, killsGit], { world }) => {
  const s = await landingScene(world, { ...LIBRARY, '.gitattributes': '*.dat filter=slow\n' });
  await s.plan({ a: does('echo changed > list.txt; echo > m.dat; echo > z') });
  // In the user's checkout, list.txt is written by the time that the filter runs.
  const filter = `if grep -q changed list.txt; then echo $PPID > ${world.path('git')}; ${awaiting(world, 'go')}; fi; cat`;
  s.repo.git('config', 'filter.slow.smudge', filter);
  s.repo.write({ 'spare.sh': 'mine\n' });
  await s.exits(4, 'merge', 'a', '--timeout', '0');
  await appears(world, 'git');
  await world.killDaemon();
  if (killsGit) await kill(await until('its pid', () => Number(readFileSync(world.path('git'), 'utf8'))));
  await s.ok('status');
  touch(world, 'go');
  if (killsGit) {
    expect((await s.results()).a.landing).toMatchObject({ state: 'failed', reason: expect.stringContaining('index.lock') });
    expect([s.repo.git('status', '--porcelain'), s.subjects()]).toEqual([' M spare.sh', []]);
    rmSync(`${s.repo.path}/.git/index.lock`);
  }
  await s.ok('merge', 'a');
  expect([s.repo.git('status', '--porcelain'), s.subjects().length, existsSync(`${s.repo.path}/z`)]).toEqual([
    ' M spare.sh',
    1,
    true,
  ]);
});
