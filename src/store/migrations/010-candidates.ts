export const candidates = `
-- The options of a run, and those that a plan file last gave, as JSON.
ALTER TABLE runs ADD COLUMN options TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD COLUMN plannedOptions TEXT NOT NULL DEFAULT '{}';
UPDATE runs SET options = json_patch('{}', json_object('jobs', jobs)), plannedOptions = json_patch('{}', json_object('jobs', plannedJobs));
ALTER TABLE runs DROP COLUMN jobs;
ALTER TABLE runs DROP COLUMN plannedJobs;

ALTER TABLE reports ADD COLUMN because TEXT;
ALTER TABLE refusals ADD COLUMN because TEXT;
ALTER TABLE submissions ADD COLUMN because TEXT;

-- These three as JSON.
ALTER TABLE submissions ADD COLUMN candidate TEXT;
ALTER TABLE submissions ADD COLUMN objection TEXT;
ALTER TABLE dispatches ADD COLUMN held TEXT;

ALTER TABLE tasks ADD COLUMN isHeld INTEGER NOT NULL DEFAULT 0;
CREATE INDEX held_tasks ON tasks (runId) WHERE isHeld;

ALTER TABLE snapshots ADD COLUMN ignored TEXT NOT NULL DEFAULT '[]';
ALTER TABLE snapshots ADD COLUMN tests TEXT NOT NULL DEFAULT '[]';
ALTER TABLE snapshots ADD COLUMN later TEXT;
ALTER TABLE snapshots ADD COLUMN isMerged INTEGER NOT NULL DEFAULT 0;
UPDATE snapshots SET isMerged = 1 WHERE dispatchId IN (SELECT detail ->> '$.dispatch' FROM journal WHERE action = 'merged');

ALTER TABLE worktrees ADD COLUMN branches TEXT NOT NULL DEFAULT '[]';
ALTER TABLE worktrees ADD COLUMN ahead TEXT NOT NULL DEFAULT '[]';
ALTER TABLE worktrees ADD COLUMN trail TEXT NOT NULL DEFAULT '[]';
ALTER TABLE worktrees ADD COLUMN teardown TEXT;
ALTER TABLE worktrees ADD COLUMN ignored TEXT;

-- The refs that hold the bases of planned tasks. A row outlasts its run until its ref has been deleted.
CREATE TABLE bases (
  id TEXT PRIMARY KEY,
  runId TEXT NOT NULL,
  commonDir TEXT NOT NULL,
  base TEXT NOT NULL,
  variables TEXT NOT NULL,
  UNIQUE (runId, commonDir, base)
) STRICT;

-- The folders of clean checkouts, so that the next daemon can remove what a crash leaves of them.
CREATE TABLE checkouts (folder TEXT PRIMARY KEY) STRICT;
`;
