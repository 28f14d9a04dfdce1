import { copyFileSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { openDatabase } from '../../src/store/open.ts';
import { becomes, states } from '../support/plans.ts';
import { ROOT, test } from '../support/world.ts';

const FOLDER = join(ROOT, 'test/fixtures');
const fixturesOf = (kind) => readdirSync(FOLDER).filter((file) => file.startsWith(kind) && file.endsWith('.db'));

function formatOf(path) {
  const sqlite = openDatabase(path);
  const format = {
    number: sqlite.pragma('user_version', { simple: true }),
    schema: sqlite.prepare('SELECT sql FROM sqlite_schema ORDER BY name').pluck().all(),
  };
  sqlite.close();
  return format;
}

/** Makes a fixture the world's database. Returns what must be read from it, and a coordinator of its run. */
async function takeOver(world, file) {
  mkdirSync(world.home, { mode: 0o700 });
  copyFileSync(join(FOLDER, file), world.path('old.db'));
  expect(formatOf(world.path('old.db')), 'A released migration never changes: add another').toEqual(
    formatOf(world.path('new.db')),
  );
  copyFileSync(join(FOLDER, file), join(world.home, 'saidso.db'));
  const coordinator = await world.script('coordinator');
  await coordinator.saidso('run', 'takeover', 'fixture');
  return { coordinator, ...JSON.parse(readFileSync(join(FOLDER, file.replace(/db$/, 'json')), 'utf8')) };
}

test.for(['format', 'plan'])('old-databases-open: the current format has its %s-N.db', (kind, { world }) => {
  expect(fixturesOf(kind), 'Run test/fixtures/generate.ts').toContain(`${kind}-${formatOf(world.path('new.db')).number}.db`);
});

test.for(fixturesOf('format'))('old-databases-open: %s keeps its history, and its run goes on', async (file, { world }) => {
  const { coordinator, dispatches, unreadEvents } = await takeOver(world, file);
  // Its one worker with a task died long ago.
  const { changedAt: _, ...active } = dispatches.pop();
  for (const dispatch of [...dispatches, { ...active, state: 'exited' }]) {
    expect(await coordinator.dispatchOf({ dispatch: dispatch.id })).toMatchObject(dispatch);
  }
  expect((await coordinator.saidso('wait')).events).toMatchObject([...unreadEvents, { type: 'worker_exited' }]);

  const successor = await world.script('successor');
  await coordinator.saidso('rebind', 'active', '--pid', successor.pid);
  expect((await successor.saidso('inbox')).messages).toMatchObject([{ text: 'unread mail' }]);
  expect((await successor.saidso('done')).dispatch).toMatchObject({ id: active.id, state: 'succeeded' });
});

test.for(fixturesOf('plan'))('old-databases-open: %s keeps its tasks, and its plan goes on', async (file, { world }) => {
  const { coordinator, tasks, counts, results } = await takeOver(world, file);
  expect(await coordinator.call('task_list')).toMatchObject({ tasks, counts });
  expect((await coordinator.call('results')).results).toMatchObject(results);
  expect(counts).toEqual({ waiting: 1, gated: 1, queued: 1, succeeded: 1, failed: 1, blocked: 1, cancelled: 1 });

  await coordinator.saidso('task', 'cancel', 'lint');
  await coordinator.saidso('task', 'retry', 'api', '--note', 'MEND-IT');
  await coordinator.saidso('run', 'jobs', '1');
  await becomes(coordinator, 'ship', 'gated');
  expect(await states(coordinator)).toMatchObject({ api: 'succeeded', docs: 'gated', index: 'waiting' });
  expect((await coordinator.call('task_list')).counts).toEqual({ succeeded: 2, gated: 2, waiting: 1, cancelled: 2 });
});

test('old-databases-open: the link that release 0.1 left from its home to its program is replaced, and not written through', ({
  world,
}) => {
  mkdirSync(join(world.home, 'bin'), { recursive: true, mode: 0o700 });
  writeFileSync(world.path('installed.cjs'), 'the program');
  symlinkSync(world.path('installed.cjs'), join(world.home, 'bin/saidso'));
  world.saidso(['status']);
  expect(readFileSync(world.path('installed.cjs'), 'utf8')).toBe('the program');
  expect(readFileSync(join(world.home, 'bin/saidso'), 'utf8')).toMatch(/^#!\/bin\/sh/);
});
