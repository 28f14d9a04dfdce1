// A change of `land` moves several tasks, and the run must not end between two of them.
import { expect } from 'vitest';
import { does, landingScene, writes } from '../../support/landing.ts';
import { states } from '../../support/plans.ts';
import { appears, awaiting, touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

const endlessCheck = (world, scene) => `${scene.notes('checking')}; ${awaiting(world, 'never')}`;

test('a plan that withdraws the last landing and adds a task does not end the run', async ({ world }) => {
  const scene = await landingScene(world);
  await scene.give({ a: writes('a') }, { land: 'night', 'land-check': endlessCheck(world, scene) });
  await appears(world, 'checking');
  await scene.ok('plan', scene.file({ a: writes('a'), b: writes('b', { gate: 'Now?' }) }), '--no-land');
  expect(await states(scene.coordinator)).toEqual({ a: 'succeeded', b: 'gated' });
  expect(await scene.coordinator.events('run_settled')).toEqual([]);
});

test('run set that withdraws the last landing and frees a blocked task does not end the run', async ({ world }) => {
  const scene = await landingScene(world);
  scene.repo.write({ b: 'mine\n' });
  const a = does(`${scene.notes('launched')}; ${awaiting(world, 'go')}; echo > a`);
  await scene.give({ a }, { land: 'main', 'land-check': endlessCheck(world, scene) });
  await appears(world, 'launched');
  await scene.give({ b: writes('b'), c: writes('c', { after: 'b', gate: 'Now?' }) });
  await scene.coordinator.event('landing_blocked');
  touch(world, 'go');
  await appears(world, 'checking');
  await scene.ok('run', 'set', '--no-land');
  expect(await states(scene.coordinator)).toEqual({ a: 'succeeded', b: 'succeeded', c: 'gated' });
  expect(await scene.coordinator.events('run_settled')).toEqual([]);
});
