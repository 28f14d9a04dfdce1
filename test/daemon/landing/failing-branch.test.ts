import { expect } from 'vitest';
import { appends, CHECK, does, LIBRARY, landingScene } from '../../support/landing.ts';
import { taskNamed } from '../../support/plans.ts';
import { awaiting, touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

test('a task that fixes the branch lands, however often it clashes while work on its files waits for that fix', async ({
  world,
}) => {
  const scene = await landingScene(world, { ...LIBRARY, shared: '1\n2\n3\n4\n5\n' });
  const options = { land: 'main', defaults: { check: CHECK } };
  const begins = (name) => `${scene.notes(name)}; ${awaiting(world, `go-${name}-$(grep -c '' ${world.path(name)})`)}`;
  const isLaunched = (name, times) => expect.poll(() => scene.lines(name).length).toBe(times);
  const blocked = does(`${begins('blocked')}; sed -i s/1/a/ shared`);
  await scene.give({ blocked }, options);
  await isLaunched('blocked', 1);
  scene.repo.commit({ 'test/broken.sh': 'test -e fixed\n' });
  touch(world, 'go-blocked-1');
  await scene.coordinator.event('landing_blocked');

  await scene.give({ blocked, fix: does(`${begins('fix')}; echo > fixed; sed -i s/5/b/ shared; ${appends('b')}`) }, options);
  for (const attempt of [1, 2, 3, 4]) {
    await isLaunched('fix', attempt);
    scene.repo.commit({ 'list.txt': `start\nmine ${attempt}\n` });
    touch(world, `go-fix-${attempt}`);
  }
  await isLaunched('fix', 5);
  touch(world, 'go-fix-5');
  await expect.poll(async () => (await taskNamed(scene.coordinator, 'blocked')).landing?.state).toBe('landed');
  await scene.results();
  expect(scene.repo.read('shared')).toBe('a\n2\n3\n4\nb\n');
});
