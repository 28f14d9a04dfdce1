import { expect } from 'vitest';
import { CHECK, does, landingScene, writes } from '../support/landing.ts';
import { becomes, script } from '../support/plans.ts';
import { awaiting } from '../support/scenes.ts';
import { test } from '../support/world.ts';
import { openPage } from './page/support.ts';

/** By name, the word after each of these names in a table. */
const wordsIn = (text, names) =>
  Object.fromEntries(names.map((name) => [name, new RegExp(`^(?:[> ] )?${name} +(\\w+)`, 'm').exec(text)?.[1]]));

test('status, results, task list, show and the page have the same word for each state', async ({ world }) => {
  const scene = await landingScene(world);
  const byHand = await world.start(scene.coordinator, 'byhand');
  await byHand.call('heartbeat');
  await scene.give({
    busy: script(`saidso heartbeat; ${awaiting(world, 'never')}`),
    dead: script('exit 1'),
    dropped: script(awaiting(world, 'never')),
    cheat: script('rm test/first.sh; echo true > test/b.sh; saidso done --because obsolete', { check: CHECK }),
  });
  await becomes(scene.coordinator, 'dropped', 'running');
  await scene.ok('task', 'cancel', 'dropped');
  await Promise.all([becomes(scene.coordinator, 'dead', 'failed'), becomes(scene.coordinator, 'cheat', 'succeeded')]);
  const planned = { busy: 'running', dead: 'failed', dropped: 'cancelled', cheat: 'held' };
  const all = { ...planned, byhand: 'running' };
  const text = async (...verb) => (await scene.plain(...verb)).stdout;
  expect(wordsIn(await text('status'), Object.keys(all))).toEqual(all);
  expect(wordsIn(await text('results'), Object.keys(all))).toEqual(all);
  expect(wordsIn(await text('task', 'list'), Object.keys(planned))).toEqual(planned);
  for (const [name, word] of Object.entries(all)) expect(await text('show', name)).toMatch(new RegExp(`^${name} ${word} `));
  const page = await openPage(world, { height: 40 });
  await expect.poll(() => wordsIn(page.screen(), Object.keys(all))).toEqual(all);
  for (const shown of [await text('status'), await text('task', 'list'), page.screen()])
    expect(shown).toContain('1 running, 1 failed, 1 cancelled, 1 held');
  expect(await text('status')).toMatch(/^run-1: 5 workers, 2 active\n.*saidso diff cheat\n +saidso task approve cheat\n/s);
  expect((await scene.ok('show', 'byhand')).dispatch.state).toBe('ready');
  expect(await text('log')).not.toContain('[object');
});

test.for([0, 300])(
  'results shows a failed check in its column, with the first failure, %i lines before the end',
  async (filler, { world }) => {
    const scene = await landingScene(world);
    const check = `echo 'ok 1 - loads'; echo 'not ok 2 - adds'; seq ${filler}; echo 'not ok 3 - doubles'; echo '# duration_ms 80'; exit 1`;
    await scene.plan({ api: writes('api', { check, 'check-attempts': 1 }) }, {}, 1);
    const { stdout } = await scene.plain('results');
    expect(stdout).toMatch(/^NAME +STATE +CHECK .*\napi +failed +failed .*Its check failed: not ok 2 - adds$/m);
  },
);

test('a send-back that fails leaves the attempt that had succeeded in sight, and that can still land', async ({ world }) => {
  const scene = await landingScene(world);
  const body = `if [ -e good ]; then echo bad > good; saidso done Stuck --outcome failed; else echo good > good; saidso done 'Wrote it'; fi`;
  const { api } = await scene.plan({ api: script(body) });
  await scene.ok('retry', 'api', '--note', 'Polish it');
  expect((await scene.results(1)).api.earlierSuccess).toMatchObject({ dispatch: api.dispatch, attempt: 1, canMerge: true });
  for (const verb of [['results'], ['status'], ['show', 'api'], ['report']])
    expect((await scene.plain(...verb)).stdout).toMatch(/ttempt 1 .*had succeeded: `?Wrote it/);
  expect((await scene.plain('results')).stdout).toContain(`saidso merge ${api.dispatch}`);
  await scene.ok('merge', api.dispatch);
  expect(scene.repo.read('good')).toBe('good\n');
  expect((await scene.plain('results')).stdout).toContain('had succeeded and landed on main');
});

test('log prints nested facts as words', async ({ world }) => {
  const scene = await landingScene(world);
  await scene.plan({ api: does('echo a > a', { check: 'false', 'check-attempts': 1 }), docs: writes('docs') }, {}, 1);
  const { stdout } = await scene.plain('log');
  expect(stdout).toMatch(/check_failed +api .*state=failed code=1/);
  expect(stdout).toMatch(/tasks_added .*names=api,docs/);
  expect(stdout).not.toContain('[object');
});

test('on a narrow terminal, results repeats below its table why a task needs a person', async ({ world }) => {
  const scene = await landingScene(world);
  const check = 'echo FAIL the basket total is one cent short; exit 1';
  await scene.plan({ api: writes('api', { check, 'check-attempts': 1 }), docs: writes('docs') }, {}, 1);
  const pane = world.shell('-x', 80);
  world.type(pane, 'saidso results --run run-1');
  await expect
    .poll(() => world.screen(pane))
    .toContain('\napi failed: Its check failed: FAIL the basket total is one cent short\n');
});

test('the end of a run does not count held work as succeeded', async ({ world }) => {
  const scene = await landingScene(world);
  await scene.plan({ idle: script('saidso done --because fine', { check: CHECK }), docs: writes('docs') }, {}, 1);
  expect((await scene.plain('wait')).stdout).toContain(': 1 succeeded, 1 held');
});

test("a failed attempt's last words are its own, and not those of the attempt before", async ({ world }) => {
  const scene = await landingScene(world);
  await scene.plan({ api: script('[ -e tried ] && { echo second; exit 1; }; touch tried; echo first; saidso done') });
  await scene.ok('retry', 'api', '--note', 'Again');
  expect((await scene.results(1)).api.reason).toMatch(/Its last words: second$/);
});
