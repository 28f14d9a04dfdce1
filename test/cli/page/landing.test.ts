import { expect } from 'vitest';
import { CHECK, does, landingScene } from '../../support/landing.ts';
import { script } from '../../support/plans.ts';
import { awaiting, touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';
import { openPage } from './support.ts';

test("a key approves held work, and m lands it in its task's repository, wherever the page was opened", async ({ world }) => {
  const s = await landingScene(world);
  const check = `[ ! -e mine ] || ${awaiting(world, 'go')}; ${CHECK}`;
  await s.plan({ api: script('git mv test/first.sh test/other.sh; saidso done --because renamed', { check }) }, {}, 1);
  s.repo.commit({ mine: '' });
  const page = await openPage(world, { width: 100 });
  await page.shows(/Press d to diff, or A to approve[\s\S]*A approve/);
  page.keys('A');
  await page.shows(/Approve the held work of api/);
  page.keys('y', 'Enter');
  await page.shows(/press m to merge/);
  page.keys('m');
  await page.shows(/Merge api into the checkout at \S+\/repo\?/);
  page.keys('y', 'Enter');
  await page.shows(/api +succeeded +checking/);
  touch(world, 'go');
  await page.shows(/api +succeeded +landed/);
  page.keys('m');
  await page.shows(/api has landed on main/);
  expect(s.subjects()).toEqual(['a commit', 'a task']);
});

test('work that cannot land needs a person, and says why', async ({ world }) => {
  const s = await landingScene(world);
  s.repo.write({ a: 'mine\n' });
  await s.give({ a: does('echo work > a') }, { land: 'main' });
  const page = await openPage(world, { width: 100 });
  await page.shows(/! a cannot land: Your uncommitted edits[\s\S]*a +succeeded +blocked/);
  s.repo.git('clean', '-fq');
  await page.shows(/a +succeeded +landed/);
});
