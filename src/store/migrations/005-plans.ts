export const plans = `
ALTER TABLE tasks RENAME TO dispatchTexts;

CREATE TABLE tasks (
  id TEXT PRIMARY KEY,
  runId TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  name TEXT NOT NULL,
  state TEXT NOT NULL CHECK (state IN ('waiting', 'gated', 'queued', 'running', 'succeeded', 'failed', 'blocked', 'cancelled')),
  turn INTEGER NOT NULL,
  unmet INTEGER NOT NULL DEFAULT 0 CHECK (unmet >= 0),
  broken INTEGER NOT NULL DEFAULT 0 CHECK (broken >= 0),
  host TEXT NOT NULL,
  hasWorktree INTEGER NOT NULL,
  retries INTEGER NOT NULL,
  failures INTEGER NOT NULL DEFAULT 0,
  workerId TEXT,
  dispatchId TEXT,
  isAttemptOpen INTEGER NOT NULL DEFAULT 0,
  wasAskedToStop INTEGER NOT NULL DEFAULT 0,
  surroundings TEXT,
  digest TEXT NOT NULL,
  gate TEXT,
  approval TEXT,
  note TEXT,
  reason TEXT,
  text TEXT NOT NULL,
  terms TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX tasks_by_name ON tasks (runId, name);
CREATE INDEX tasks_by_turn ON tasks (runId, turn);
CREATE INDEX tasks_by_state ON tasks (runId, state, host, turn);
CREATE INDEX tasks_by_surroundings ON tasks (surroundings) WHERE surroundings IS NOT NULL;

CREATE TABLE taskEdges (
  taskId TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
  afterId TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE
) STRICT;
CREATE INDEX edges_by_task ON taskEdges (taskId);
CREATE INDEX edges_by_after ON taskEdges (afterId);

-- Kept by the triggers below, so that nothing has to count a whole plan.
CREATE TABLE taskCounts (
  runId TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  state TEXT NOT NULL,
  n INTEGER NOT NULL,
  PRIMARY KEY (runId, state)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER new_tasks_are_counted AFTER INSERT ON tasks
BEGIN
  INSERT INTO taskCounts VALUES (NEW.runId, NEW.state, 1) ON CONFLICT DO UPDATE SET n = n + 1;
END;

CREATE TRIGGER moved_tasks_are_counted AFTER UPDATE OF state ON tasks WHEN NEW.state != OLD.state
BEGIN
  UPDATE taskCounts SET n = n - 1 WHERE runId = OLD.runId AND state = OLD.state;
  INSERT INTO taskCounts VALUES (NEW.runId, NEW.state, 1) ON CONFLICT DO UPDATE SET n = n + 1;
END;

-- The limit on tasks at once, and the one that a plan file last gave.
ALTER TABLE runs ADD COLUMN jobs INTEGER;
ALTER TABLE runs ADD COLUMN plannedJobs INTEGER;

ALTER TABLE workers ADD COLUMN taskId TEXT;

-- What the tasks before it pass on, and the commit whose conflict markers it must resolve.
ALTER TABLE dispatches ADD COLUMN handover TEXT;
ALTER TABLE dispatches ADD COLUMN markedAt TEXT;
`;
