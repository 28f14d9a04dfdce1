export const landings = `
CREATE TABLE landings (
  id TEXT PRIMARY KEY,
  runId TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  taskId TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
  dispatchId TEXT NOT NULL,
  queue TEXT NOT NULL,
  place TEXT NOT NULL,
  target TEXT NOT NULL,
  terms TEXT NOT NULL,
  environment TEXT,
  follows TEXT NOT NULL,
  partOf TEXT,
  isAuto INTEGER NOT NULL,
  state TEXT NOT NULL CHECK (state IN ('queued', 'checking', 'blocked', 'landed', 'failed')),
  setback TEXT,
  commitId TEXT,
  isMade INTEGER NOT NULL,
  checkedAt TEXT,
  isShown INTEGER NOT NULL,
  UNIQUE (dispatchId, queue)
) STRICT;
CREATE INDEX landings_by_task ON landings (taskId);
CREATE INDEX landings_by_run ON landings (runId, state);
CREATE INDEX open_landings ON landings (queue, place) WHERE state IN ('queued', 'checking', 'blocked');
CREATE INDEX landings_by_whole ON landings (partOf) WHERE partOf IS NOT NULL;
CREATE INDEX landings_by_environment ON landings (environment) WHERE environment IS NOT NULL;

CREATE TABLE builds (id TEXT PRIMARY KEY, queue TEXT NOT NULL, build TEXT NOT NULL) STRICT;

-- Which checks have passed on which files.
CREATE TABLE passes (
  checkKey TEXT NOT NULL,
  tree TEXT NOT NULL,
  runId TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  PRIMARY KEY (checkKey, tree)
) STRICT, WITHOUT ROWID;
CREATE INDEX passes_by_run ON passes (runId);

ALTER TABLE tasks ADD COLUMN landing TEXT CHECK (landing IN ('pending', 'blocked'));
ALTER TABLE tasks ADD COLUMN sendBacks INTEGER NOT NULL DEFAULT 0;
CREATE INDEX landing_tasks ON tasks (runId, landing) WHERE landing IS NOT NULL;
CREATE INDEX sent_back_tasks ON tasks (state) WHERE sendBacks > 0;

ALTER TABLE runs ADD COLUMN environment TEXT;

ALTER TABLE reports ADD COLUMN title TEXT;
ALTER TABLE refusals ADD COLUMN title TEXT;
ALTER TABLE submissions ADD COLUMN title TEXT;

ALTER TABLE worktrees ADD COLUMN landedOn TEXT;
ALTER TABLE worktrees ADD COLUMN yielded TEXT;
ALTER TABLE worktrees ADD COLUMN superseded TEXT NOT NULL DEFAULT '[]';
`;
