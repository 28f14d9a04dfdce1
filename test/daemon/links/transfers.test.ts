// What goes wrong while a bundle crosses a real ssh connection, in each direction.
import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { farScene, THERE } from '../../support/far-code.ts';
import { does, LIBRARY, writes } from '../../support/landing.ts';
import { becomes, taskNamed } from '../../support/plans.ts';
import { smallDisk } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

const BYTES = 2 ** 20;
const FILES = { ...LIBRARY, big: randomBytes(BYTES) };

/** Its base goes down, and its change comes up, each in many pieces. */
const bulky = (scene) => ({ a: does(`${scene.notes('runs')}; head -c ${BYTES} /dev/urandom > new; cp big copy`, THERE) });

const debrisIn = (folder) => readdirSync(folder, { recursive: true }).filter((path) => /tmp_|bundles-.*\/./.test(path));

async function expectLandedOnce(world, scene) {
  expect((await scene.results()).a.landing.state).toBe('landed');
  expect([scene.head('night:copy'), scene.lines('runs').length]).toEqual([scene.head('main:big'), 1]);
  expect(await scene.coordinator.events('worker_done')).toHaveLength(1);
  scene.repo.git('fsck', '--strict');
  expect([scene.repo.path, world.home, scene.far.home].flatMap(debrisIn)).toEqual([]);
}

const FAULTS = {
  'a cut': (_world, { far }) => far.cut().then(() => far.allow()),
  'a crash of the home': (world) => world.killDaemon(),
  'a crash of the far host': (world, { far }) => world.killDaemon(far.home),
};

test.for(
  Object.keys(FAULTS).flatMap((fault) => [
    [fault, 'down'],
    [fault, 'up'],
  ]),
)('after %s on the way %s, the transfer is repeated', async ([fault, direction], { world }) => {
  const scene = await farScene(world, { files: FILES, overSsh: true });
  scene.line.set({ [direction]: { holdsAfter: 2 } });
  await scene.give(bulky(scene), { land: 'night' });
  await scene.line.isHolding(direction, 2);
  await FAULTS[fault](world, scene);
  scene.line.set({});
  await expectLandedOnce(world, scene);
});

test('start repeats a transfer that is cut', async ({ world }) => {
  const scene = await farScene(world, { files: FILES, overSsh: true });
  scene.line.set({ down: { holdsAfter: 2 } });
  const starting = scene.ok('start', 'a', '--task', 't', '--host', 'far', '--worktree', '--', 'saidso', 'done');
  await scene.line.isHolding('down', 2);
  await scene.far.cut();
  scene.line.set({});
  scene.far.allow();
  await starting;
  await scene.results();
});

test("a task runs until its candidate is home, though its worker has gone, and others' reports pass meanwhile", async ({
  world,
}) => {
  const scene = await farScene(world, { files: FILES, overSsh: true });
  const { coordinator, far, line } = scene;
  const other = await far.start('other');
  line.set({ up: { holdsAfter: 2, passesUnder: 5000 } });
  await scene.give({ ...bulky(scene), b: writes('b', { after: ['a'] }) });
  await line.isHolding('up', 2);
  await other.saidso('heartbeat', '--phase', 'busy');
  await expect.poll(async () => (await coordinator.dispatchOf(other)).phase).toBe('busy');
  await other.saidso('done');
  await coordinator.sees(other, 'succeeded');
  await scene.give({ small: writes('small', THERE) });
  await becomes(coordinator, 'small', 'succeeded');
  expect(await taskNamed(coordinator, 'a')).toMatchObject({ state: 'running', cause: 'arriving' });
  await scene.refused('conflict', 'merge', 'a');
  line.set({});
  await scene.results();
});

test('a dispatch that is abandoned while its candidate is on its way keeps its report as a refusal', async ({ world }) => {
  const scene = await farScene(world, { files: FILES });
  scene.line.set({ up: { holdsAfter: 2 } });
  await scene.give(bulky(scene), { land: 'night' });
  await scene.line.isHolding('up', 2);
  await scene.ok('abandon', 'a');
  scene.line.set({});
  await expect.poll(async () => (await scene.ok('status')).workers[0].presence).toBe('closed');
  const { dispatch } = await scene.ok('show', 'a');
  expect([dispatch.state, dispatch.changes, dispatch.refusals[0].outcome, scene.subjects('night')]).toEqual([
    'abandoned',
    null,
    'succeeded',
    [],
  ]);
});

test.for(['down', 'up'])('a bundle that is damaged on its way %s is sent again', async (direction, { world }) => {
  const scene = await farScene(world, { files: FILES, overSsh: true });
  scene.line.set({ [direction]: { damages: 1 } });
  await scene.give(bulky(scene), { land: 'night' });
  await expectLandedOnce(world, scene);
  expect(scene.line.bytes(direction)).toBeGreaterThan(2 * BYTES);
});

test.for(['down', 'up'])(
  'a bundle that is always damaged on its way %s fails its task, and a retry lands',
  async (direction, { world }) => {
    const scene = await farScene(world, { overSsh: true });
    const objects = scene.repo.git('count-objects', '-v');
    scene.line.set({ [direction]: { damages: 1000 } });
    const { a } = await scene.plan({ a: does('echo line >> a', THERE) }, { land: 'night' }, 1);
    expect([a.state, a.reason]).toEqual(['failed', expect.stringMatching(/3 transfers over the link far have failed/)]);
    expect(scene.repo.git('count-objects', '-v')).toBe(objects);
    scene.line.set({});
    await scene.ok('task', 'retry', 'a');
    await scene.results();
    expect(scene.repo.git('show', 'night:a')).toBe(direction === 'up' ? 'line\nline' : 'line');
  },
);

test('a sound bundle of another commit than the one that was named is refused, and leaves nothing', async ({ world }) => {
  const scene = await farScene(world, { overSsh: true });
  const { decoy } = await scene.plan({ decoy: writes('decoy', THERE) });
  const objects = scene.repo.git('count-objects', '-v');
  const other = decoy.proof.changes.commit;
  scene.line.set({ down: { replace: [['"commit":"\\w+","known":\\[[^\\]]*\\]', `"commit":"${other}","known":[]`]] } });
  const { a } = await scene.plan({ a: writes('a', THERE) }, {}, 1);
  expect([a.state, a.reason]).toEqual(['failed', expect.stringContaining('does not hold commit')]);
  expect(scene.repo.git('count-objects', '-v')).toBe(objects);
});

test('a bundle over the limit is refused before any of it is fetched', async ({ world }) => {
  const scene = await farScene(world);
  scene.line.set({ up: { replace: [['"result":\\{"size":\\d+', `"result":{"size":${2 ** 31 + 1}`]] } });
  const { a } = await scene.plan({ a: writes('a', THERE) }, {}, 1);
  expect([a.reason, scene.line.bytes('up')]).toEqual([expect.stringContaining('2048 MiB'), 0]);
});

/** Fills a disk but for less than a bundle needs. Returns how to free it. */
function fill(disk) {
  writeFileSync(join(disk, 'ballast'), Buffer.alloc(15.5 * BYTES));
  return () => rmSync(join(disk, 'ballast'));
}

test.for(['scratch', 'repositories'])(
  'while the far host has no room in %s, a task waits and uses no attempt',
  async (folder, { world, skip }) => {
    const scene = await farScene(world, { files: FILES, overSsh: true });
    const disk = smallDisk(world, '16m', skip);
    const free = fill(disk);
    symlinkSync(disk, join(scene.far.home, folder));
    await scene.give(bulky(scene), { land: 'night' });
    await expect
      .poll(() => taskNamed(scene.coordinator, 'a'))
      .toMatchObject({ state: 'queued', reason: expect.stringMatching(/On far.*Free some space/) });
    free();
    await expectLandedOnce(world, scene);
    expect(debrisIn(disk)).toEqual([]);
  },
);

test("while the home's repository has no room, a far task waits for its candidate", async ({ world, skip }) => {
  const scene = await farScene(world, { overSsh: true });
  const disk = smallDisk(world, '16m', skip);
  scene.repo.git('clone', '-q', '.', join(disk, 'repo'));
  const free = fill(disk);
  const file = scene.file({ a: does(`head -c ${BYTES} /dev/urandom > new`, THERE) });
  await scene.coordinator.saidso('plan', file, { cwd: join(disk, 'repo') });
  await expect
    .poll(() => taskNamed(scene.coordinator, 'a'))
    .toMatchObject({ state: 'running', reason: expect.stringMatching(/on its way from far\. .*space/) });
  free();
  await becomes(scene.coordinator, 'a', 'succeeded');
  expect(debrisIn(disk)).toEqual([]);
});
