export const checksAndWorktrees = `
-- What a report of success must meet, and why the work was sent back.
ALTER TABLE dispatches ADD COLUMN checkCommand TEXT;
ALTER TABLE dispatches ADD COLUMN checkTimeoutMs INTEGER;
ALTER TABLE dispatches ADD COLUMN checkAttempts INTEGER;
ALTER TABLE dispatches ADD COLUMN dataSchema TEXT;
ALTER TABLE dispatches ADD COLUMN note TEXT;

-- As JSON.
ALTER TABLE reports ADD COLUMN data TEXT;
ALTER TABLE refusals ADD COLUMN data TEXT;
ALTER TABLE workers ADD COLUMN worktree TEXT;

-- Null once it has passed.
ALTER TABLE workers ADD COLUMN setup TEXT CHECK (setup IN ('running', 'failed'));

-- A report that was admitted, and waits for a snapshot or a check.
CREATE TABLE claims (
  id TEXT PRIMARY KEY,
  dispatchId TEXT NOT NULL REFERENCES dispatches ON DELETE CASCADE,
  state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'passed', 'failed', 'ended')),
  isShown INTEGER NOT NULL DEFAULT 0,
  caller TEXT NOT NULL,
  cwd TEXT,
  exit TEXT,
  tail TEXT NOT NULL DEFAULT '',
  outcome TEXT NOT NULL,
  summary TEXT NOT NULL,
  files TEXT NOT NULL,
  data TEXT
) STRICT;
CREATE INDEX claims_by_dispatch ON claims (dispatchId);
CREATE UNIQUE INDEX one_open_claim ON claims (dispatchId) WHERE state = 'open';

CREATE TRIGGER success_needs_its_check BEFORE UPDATE OF state ON dispatches
WHEN NEW.state = 'succeeded' AND NEW.settledBy IS NOT 'coordinator' AND NEW.checkCommand IS NOT NULL
  AND NOT EXISTS (SELECT 1 FROM claims WHERE dispatchId = NEW.id AND state = 'passed' AND outcome = 'succeeded')
BEGIN
  SELECT RAISE(ABORT, 'a dispatch with a check succeeds only once that has passed');
END;

-- What git saw when a dispatch was settled. The lists are apart from the totals, because they can be long.
CREATE TABLE snapshots (
  dispatchId TEXT PRIMARY KEY REFERENCES dispatches ON DELETE CASCADE,
  totals TEXT NOT NULL,
  files TEXT NOT NULL,
  unchanged TEXT NOT NULL,
  nested TEXT NOT NULL
) STRICT;

-- The worktrees on this host. A row is written before its worker's, and outlasts it for as long as the folder does.
CREATE TABLE worktrees (
  id TEXT PRIMARY KEY,
  stage TEXT NOT NULL CHECK (stage IN ('making', 'ready', 'removing', 'removed')),
  path TEXT NOT NULL,
  branch TEXT NOT NULL,
  base TEXT NOT NULL,
  gitDir TEXT NOT NULL,
  commonDir TEXT NOT NULL,
  origin TEXT NOT NULL,
  originGitDir TEXT NOT NULL,
  subfolder TEXT NOT NULL,
  variables TEXT NOT NULL,
  homeId TEXT,
  keptHead TEXT,
  keptCommit TEXT
) STRICT;

-- The checks and set-ups that run on this host, so that the next daemon can end what a crash leaves of them.
CREATE TABLE jobs (
  id TEXT PRIMARY KEY,
  workerId TEXT NOT NULL,
  pid INTEGER NOT NULL,
  incarnation TEXT NOT NULL,
  aliveAt INTEGER NOT NULL
) STRICT;
`;
