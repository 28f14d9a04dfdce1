import { copyFileSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { openDatabase } from '../../src/store/open.ts';
import { ROOT, test } from '../support/world.ts';

const FOLDER = join(ROOT, 'test/fixtures');
const FIXTURES = readdirSync(FOLDER).filter((file) => file.endsWith('.db'));

function formatOf(path) {
  const sqlite = openDatabase(path);
  const format = {
    number: sqlite.pragma('user_version', { simple: true }),
    schema: sqlite.prepare('SELECT sql FROM sqlite_schema ORDER BY name').pluck().all(),
  };
  sqlite.close();
  return format;
}

test('old-databases-open: the current format has a fixture', ({ world }) => {
  expect(FIXTURES, 'Run test/fixtures/generate.ts').toContain(`format-${formatOf(world.path('new.db')).number}.db`);
});

test.for(FIXTURES)('old-databases-open: %s keeps its history, and its run goes on', async (file, { world }) => {
  const { dispatches, unreadEvents } = JSON.parse(readFileSync(join(FOLDER, file.replace(/db$/, 'json')), 'utf8'));
  mkdirSync(world.home, { mode: 0o700 });
  copyFileSync(join(FOLDER, file), world.path('old.db'));
  expect(formatOf(world.path('old.db')), 'A released migration never changes: add another').toEqual(
    formatOf(world.path('new.db')),
  );
  copyFileSync(join(FOLDER, file), join(world.home, 'saidso.db'));

  const coordinator = await world.script('coordinator');
  await coordinator.saidso('run', 'takeover', 'fixture');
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
