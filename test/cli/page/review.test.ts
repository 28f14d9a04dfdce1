import { does } from '../../support/landing.ts';
import { planFile } from '../../support/plans.ts';
import { Repository } from '../../support/repository.ts';
import { asks, reviewedBy } from '../../support/reviews.ts';
import { awaiting, touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';
import { openPage } from './support.ts';

test('the page shows work in review, its reviewer and the comments, and a key releases it once it is held', async ({ world }) => {
  const repo = Repository.create(world);
  const [coordinator] = await world.team();
  const reviewer = reviewedBy(`${awaiting(world, 'go')}; ${asks}`, { rounds: 1 });
  const api = does('echo floats > price', { worktree: true, cwd: repo.path, ...reviewer });
  await coordinator.saidso('plan', planFile(world, { tasks: { api } }));
  const page = await openPage(world);
  await page.shows(/api +running .*in review.*\n.*api\.review +starting/);
  touch(world, 'go');
  await page.shows(/! api is held for approval: It had 1 review without approval/);
  page.keys('Tab', 'v');
  await page.shows(/its review asked for changes:\s+Not yet\s+price:1: Use cents/);
  page.keys('q', 'A', 'y', 'Enter');
  await page.shows(/approved api/);
});
