// The migration to format 9, on what the fixtures of format 8 do not hold: retries, checks, links, and the files beside the database.
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { downItem } from '../../protocol/relay.ts';
import { resolveHome } from '../../src/home/paths.ts';
import { savedEnvironment } from '../../src/process/environments.ts';
import { openSqlite } from '../../src/store/sqlite.ts';
import { openStore } from '../../src/store/store.ts';

const LINK = '01JFZ8Q7R5M3X9V2B4N6K8T0CD';

/** `change` is given the old database, and a way to save a file in the home. */
function migrated(fixture, change = () => {}) {
  const home = resolveHome(mkdtempSync(join(tmpdir(), 'saidso-migration-')));
  copyFileSync(join(import.meta.dirname, `../fixtures/${fixture}.db`), home.database);
  const sqlite = openSqlite(home.database, {});
  const ids = Object.fromEntries(
    sqlite.prepare('SELECT name, dispatches.id FROM dispatches JOIN workers ON workers.id = workerId').raw().all(),
  );
  const runId = sqlite.prepare('SELECT id FROM runs').pluck().get();
  const save = (folder, id, content) => {
    mkdirSync(join(home.directory, folder), { recursive: true });
    writeFileSync(join(home.directory, folder, `${id}.json`), typeof content === 'string' ? content : JSON.stringify(content));
  };
  change(sqlite, { ids, save });
  sqlite.close();
  const store = openStore(home.database);
  onTestFinished(() => {
    store.db.close();
    rmSync(home.directory, { recursive: true });
  });
  return { home, store, ids, runId, taskOf: (name) => store.tasks.get(store.dispatches.get(ids[name]).taskId) };
}

test.for([1, 2, 3, 4, 5, 6, 7, 8])('each dispatch of format %i gets a task, which is not a planned one', (format) => {
  const { store, ids, runId, taskOf } = migrated(`format-${format}`);
  expect(Object.fromEntries(Object.keys(ids).map((name) => [name, `${taskOf(name).state} ${taskOf(name).cause}`]))).toEqual({
    succeeded: 'succeeded null',
    failed: 'failed reported_failure',
    accepted: 'succeeded null',
    abandoned: 'cancelled cancelled',
    active: 'running null',
  });
  expect(store.texts.read(taskOf('failed').text)).toContain('task of failed');
  expect([store.tasks.inRun(runId), store.tasks.counts(runId)]).toEqual([[], {}]);
});

test("the attempts at one task share it, and it has the newest one's options and environment", () => {
  const check = `true ${'#'.repeat(5000)}`;
  const { home, store, ids, taskOf } = migrated('format-8', (sqlite, { ids, save }) => {
    sqlite
      .prepare(
        `UPDATE dispatches SET firstAttempt = ?, attempt = 2, checkCommand = ?, checkTimeoutMs = 5, checkAttempts = 2, dataSchema = 'false' WHERE id = ?`,
      )
      .run(ids.failed, check, ids.active);
    save('checks', ids.active, { cwd: '/there', env: { KEY: 'secret' } });
  });
  const task = taskOf('failed');
  expect(task).toMatchObject({
    id: taskOf('active').id,
    name: 'active',
    state: 'running',
    dispatchId: ids.active,
    isAttemptOpen: 1,
  });
  expect(store.tasks.optionsOf(task)).toMatchObject({ check, checkTimeoutMs: 5, checkAttempts: 2, schema: false });
  expect(savedEnvironment(home, task.environment).env).toEqual({ KEY: 'secret' });
  expect(store.dispatches.get(ids.active).directory).toBe('/there');
});

test('a planned task keeps its dispatches, options and environment, and the three folders become one', () => {
  const limits = { host: 'boot', lineage: [] };
  const { home, store, runId, taskOf } = migrated('plan-8', (sqlite, { save }) => {
    const environmentOf = (name) => sqlite.prepare('SELECT surroundings FROM tasks WHERE name = ?').pluck().get(name);
    save('tasks', environmentOf('api'), { cwd: '/', env: { KEY: 'of api' }, chain: [], standard: limits });
    save('tasks', environmentOf('lint'), '{"cwd": "/", "en');
    save('links', LINK, { SSH_AUTH_SOCK: '/agent' });
  });
  const task = store.tasks.named('api', runId);
  expect([taskOf('api').id, store.tasks.byHand(runId), JSON.parse(task.origin)]).toEqual([task.id, [], { cwd: '/' }]);
  expect(store.tasks.optionsOf(task)).toEqual({ command: ['sh', '-c', expect.any(String)], cwd: '/', background: true });
  expect(savedEnvironment(home, task.environment)).toEqual({ cwd: '/', env: { KEY: 'of api' }, chain: [], limits });
  expect(savedEnvironment(home, LINK).env).toEqual({ SSH_AUTH_SOCK: '/agent' });
  expect(readdirSync(home.directory).filter((name) => !name.startsWith('saidso.db'))).toEqual(['environments']);
  expect(readdirSync(home.environments).map((file) => statSync(join(home.environments, file)).mode & 0o777)).toEqual([
    0o600, 0o600,
  ]);
});

test('an order that waits for a link is rewritten in the new protocol, with its check', () => {
  const { store } = migrated('format-8', (sqlite, { ids }) => {
    const check = { command: 'make', timeoutMs: 5, attempts: 2 };
    const order = {
      type: 'dispatched',
      dispatch: ids.active,
      task: 't',
      firstAttempt: ids.active,
      attempt: 1,
      startTimeoutMs: 1,
      silentAfterMs: 2,
      check,
    };
    const place = {
      type: 'place',
      run: { id: LINK, name: 'r' },
      name: 'w',
      siblings: [],
      placement: { launch: { command: ['x'] } },
      firstTask: order,
    };
    sqlite.pragma('foreign_keys = OFF');
    for (const [at, change] of [order, place].entries()) {
      const item = JSON.stringify({ seq: at + 1, id: LINK, worker: LINK, actor: null, change });
      sqlite.prepare('INSERT INTO outbox (remoteId, seq, item, bytes) VALUES (?, ?, ?, ?)').run(LINK, at + 1, item, item.length);
    }
  });
  const [dispatched, placed] = store.db
    .all('SELECT item FROM outbox ORDER BY seq')
    .map(({ item }) => downItem.parse(JSON.parse(item)).change);
  const options = { startTimeoutMs: 1, silentAfterMs: 2, check: 'make', checkTimeoutMs: 5, checkAttempts: 2 };
  expect([dispatched.options, placed.firstTask.options]).toEqual([options, options]);
});

test('a report that was waiting for its check finds its submission when it is sent again', () => {
  const { store } = migrated('format-8', (sqlite) =>
    sqlite.prepare("INSERT INTO receipts VALUES ('request', 'party', 'digest', ?, NULL)").run(JSON.stringify({ claim: LINK })),
  );
  expect(store.receipts.find('request', 'party').result).toEqual({ submission: LINK });
});

test('a task on another host keeps its host and the name of its base', () => {
  const { store, runId } = migrated('plan-8', (sqlite) =>
    sqlite.exec("UPDATE tasks SET host = 'far', terms = json_set(terms, '$.launch.base', 'main') WHERE name = 'api'"),
  );
  expect(store.tasks.optionsOf(store.tasks.named('api', runId))).toMatchObject({ host: 'far', base: 'main' });
});
