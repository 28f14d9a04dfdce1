export const limits = `
ALTER TABLE dispatches ADD COLUMN timeLimitMs INTEGER;
ALTER TABLE dispatches ADD COLUMN tokenLimit INTEGER;
ALTER TABLE dispatches ADD COLUMN workedMs INTEGER NOT NULL DEFAULT 0;
ALTER TABLE dispatches ADD COLUMN workingSince INTEGER;
ALTER TABLE dispatches ADD COLUMN usage TEXT;
ALTER TABLE dispatches ADD COLUMN limitMet TEXT CHECK (limitMet IN ('time', 'tokens', 'usage'));
ALTER TABLE dispatches ADD COLUMN lastCause TEXT;
ALTER TABLE dispatches ADD COLUMN lastWords TEXT;

ALTER TABLE workers ADD COLUMN isSandboxed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sandboxed_workers ON workers (runId) WHERE isSandboxed;

ALTER TABLE runs ADD COLUMN workedMs INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN workingSince INTEGER;
ALTER TABLE runs ADD COLUMN timedFromMs INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN countedFrom INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN usage TEXT;
ALTER TABLE runs ADD COLUMN pauses TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD COLUMN cancellation TEXT CHECK (cancellation IN ('due', 'done'));

-- Long options are stored apart, under the digest that their handle holds.
ALTER TABLE tasks ADD COLUMN agent TEXT NOT NULL DEFAULT '';
UPDATE tasks SET agent = coalesce(
  CASE WHEN json_valid(options) THEN options ELSE (SELECT text FROM texts WHERE digest = substr(options, 7, 43)) END ->> '$.agent', ''
) WHERE isPlanned;
CREATE INDEX queued_tasks ON tasks (runId, host, agent, turn) WHERE isPlanned AND state = 'queued';

-- How far each file of an agent has been read.
CREATE TABLE bookmarks (
  workerId TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
  path TEXT NOT NULL,
  inode TEXT NOT NULL,
  offset INTEGER NOT NULL,
  limitedAt INTEGER,
  resetsAt INTEGER,
  PRIMARY KEY (workerId, path)
) STRICT, WITHOUT ROWID;

-- What each request to a model has been counted as. Agents write one request several times, and in several files.
CREATE TABLE requests (
  workerId TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
  id TEXT NOT NULL,
  inputTokens INTEGER NOT NULL,
  cachedTokens INTEGER NOT NULL,
  outputTokens INTEGER NOT NULL,
  costUsd REAL,
  PRIMARY KEY (workerId, id)
) STRICT, WITHOUT ROWID;
`;
