// Gives every dispatch a task, stores each task's options as one value, and moves the saved environments into one folder. Of the
// rest of the code it uses only the format of long texts, so that later changes cannot alter what it does.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Sqlite } from '../sqlite.ts';

const TABLES = `
ALTER TABLE claims RENAME TO submissions;
ALTER TABLE jobs RENAME TO scripts;
ALTER TABLE remotes DROP COLUMN features;

ALTER TABLE tasks RENAME COLUMN terms TO options;
ALTER TABLE tasks RENAME COLUMN surroundings TO environment;
ALTER TABLE tasks ADD COLUMN isPlanned INTEGER NOT NULL DEFAULT 1;
ALTER TABLE tasks ADD COLUMN origin TEXT NOT NULL DEFAULT '{}';
ALTER TABLE tasks ADD COLUMN cause TEXT;
ALTER TABLE tasks ADD COLUMN nextWorker TEXT CHECK (nextWorker IN ('fresh', 'new'));
DROP INDEX tasks_by_name;
DROP INDEX tasks_by_state;
CREATE UNIQUE INDEX tasks_by_name ON tasks (runId, name) WHERE isPlanned;
CREATE INDEX tasks_by_state ON tasks (runId, state, host, turn) WHERE isPlanned;

ALTER TABLE dispatches ADD COLUMN taskId TEXT;
-- Where its check runs.
ALTER TABLE dispatches ADD COLUMN directory TEXT;
ALTER TABLE submissions ADD COLUMN directory TEXT;
`;

// A task that was given by hand takes the id of its first attempt, and the state of its newest.
const ROWS = `
UPDATE tasks SET options = planned_options(whole(options), host), origin = planned_origin(whole(options));

UPDATE dispatches AS own SET taskId = coalesce(
  (SELECT taskId FROM workers WHERE id = own.workerId),
  (SELECT min(id) FROM dispatches INDEXED BY dispatches_by_task WHERE firstAttempt = own.firstAttempt AND runId = own.runId));

INSERT INTO tasks (id, runId, name, state, turn, host, hasWorktree, retries, workerId, dispatchId, isAttemptOpen, wasAskedToStop,
                   environment, digest, note, reason, text, options, isPlanned)
SELECT own.taskId, own.runId, name,
  CASE WHEN state = 'succeeded' THEN state
       WHEN state = 'stopped' OR (state = 'abandoned' AND settledBy IS NOT NULL) THEN 'cancelled'
       WHEN state IN ('failed', 'abandoned') OR (state = 'exited' AND NOT placing) THEN 'failed'
       ELSE 'running' END,
  0, coalesce(host, ''), worktree IS NOT NULL, 0, workerId, own.id, endedAt IS NULL, state IN ('stopping', 'stop_unknown'),
  (SELECT max(id) FROM dispatches INDEXED BY dispatches_by_task
    WHERE firstAttempt = own.firstAttempt AND runId = own.runId AND endedAt IS NULL AND checkCommand IS NOT NULL AND host IS NULL),
  '', note, reason, text,
  work_options(startTimeoutMs, silentAfterMs, whole(checkCommand), checkTimeoutMs, checkAttempts, whole(dataSchema)), 0
FROM dispatches AS own JOIN workers ON workers.id = workerId JOIN dispatchTexts ON dispatchId = own.id
WHERE workers.taskId IS NULL
  AND own.rowid = (SELECT max(rowid) FROM dispatches INDEXED BY dispatches_by_task WHERE firstAttempt = own.firstAttempt AND runId = own.runId);

UPDATE tasks SET cause = CASE state WHEN 'cancelled' THEN state ELSE coalesce((
  SELECT CASE WHEN settledBy = 'check' THEN 'check_failed' WHEN state = 'failed' THEN 'reported_failure' WHEN state = 'exited' THEN state END
  FROM dispatches WHERE id = dispatchId), 'launch_failed') END
WHERE state IN ('failed', 'cancelled');

INSERT OR IGNORE INTO texts SELECT digest_in(stored_as(options)), runId, options FROM tasks WHERE stored_as(options) != options;
UPDATE tasks SET options = stored_as(options);

UPDATE receipts SET result = replace(result, '{"claim":', '{"submission":') WHERE result LIKE '{"claim":%';
UPDATE outbox SET item = json_set(item, '$.change', json(queued_order(item -> '$.change'))) WHERE item ->> '$.change.type' = 'dispatched';
UPDATE outbox SET item = json_set(item, '$.change.firstTask', json(queued_order(item -> '$.change.firstTask')))
WHERE item -> '$.change.firstTask' IS NOT NULL;
`.replace(/whole\((\w+)\)/g, 'coalesce((SELECT text FROM texts WHERE digest = digest_in($1)), $1)');

interface OldTerms {
  startTimeoutMs?: number;
  silentAfterMs?: number;
  check?: { command: string; timeoutMs: number; attempts: number };
  schema?: string | null;
}

function workOptions({ startTimeoutMs, silentAfterMs, check, schema }: OldTerms): object {
  const checked = check && { check: check.command, checkTimeoutMs: check.timeoutMs, checkAttempts: check.attempts };
  return { startTimeoutMs, silentAfterMs, ...checked, schema: schema ? JSON.parse(schema) : undefined };
}

function addFunctions(sqlite: Sqlite.Database): void {
  const addJson = (name: string, make: (...values: never[]) => object): unknown =>
    sqlite.function(name, { varargs: true }, (...values) => JSON.stringify(make(...(values as never[]))));
  addJson('planned_options', (json: string, host: string) => {
    const { launch, ...terms } = JSON.parse(json);
    const { place: _place, closeOnDone: _closes, isTask: _isTask, base, ...kept } = launch;
    // The old format replaced the given base with its commit, which is kept in the task's origin instead.
    return { ...kept, host: host || undefined, base: /^[0-9a-f]{40,}$/.test(base) ? undefined : base, ...workOptions(terms) };
  });
  addJson('planned_origin', (json: string) => {
    const { cwd, base, place } = JSON.parse(json).launch;
    return { cwd, base, place };
  });
  addJson(
    'work_options',
    (startTimeoutMs: number, silentAfterMs: number, command: string, timeoutMs: number, attempts: number, schema: string) =>
      workOptions({ startTimeoutMs, silentAfterMs, schema, ...(command && { check: { command, timeoutMs, attempts } }) }),
  );
  addJson('queued_order', (json: string) => {
    const { startTimeoutMs, silentAfterMs, check, ...order } = JSON.parse(json);
    return { ...order, options: workOptions({ startTimeoutMs, silentAfterMs, check }) };
  });
}

/** Copies each saved environment, and returns a function that removes the originals. A file that is not JSON is skipped. */
function gatherEnvironments(sqlite: Sqlite.Database): () => void {
  const home = dirname(sqlite.name);
  const folders = ['tasks', 'checks', 'links'].map((name) => join(home, name)).filter((folder) => existsSync(folder));
  const paths = folders.flatMap((folder) =>
    readdirSync(folder).flatMap((file) => (/^[0-9A-Z]{26}\.json$/.test(file) ? join(folder, file) : [])),
  );
  for (const path of paths) {
    const [id, text] = [basename(path, '.json'), readFileSync(path, 'utf8')];
    if (!sqlite.prepare('SELECT json_valid(?)').pluck().get(text)) continue;
    const {
      standard: limits,
      earlier,
      ...saved
    } = basename(dirname(path)) === 'links' ? { env: JSON.parse(text) } : JSON.parse(text);
    mkdirSync(join(home, 'environments'), { recursive: true, mode: 0o700 });
    writeFileSync(join(home, 'environments', basename(path)), JSON.stringify({ cwd: '/', chain: [], ...saved, limits }), {
      mode: 0o600,
      flush: true,
    });
    if (!saved.cwd) continue;
    sqlite.prepare('UPDATE dispatches SET directory = ? WHERE id = ?').run(saved.cwd, id);
    sqlite
      .prepare('UPDATE submissions SET directory = iif(id = ?, ?, ?) WHERE dispatchId = ?')
      .run(earlier?.submissionId ?? '', earlier?.cwd ?? '', saved.cwd, id);
  }
  return () => {
    for (const path of paths) rmSync(path);
    for (const folder of folders) if (readdirSync(folder).length === 0) rmdirSync(folder);
  };
}

export function attemptsAtTasks(sqlite: Sqlite.Database): () => void {
  addFunctions(sqlite);
  sqlite.exec(TABLES + ROWS);
  return gatherEnvironments(sqlite);
}
