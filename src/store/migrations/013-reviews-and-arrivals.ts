export const reviewsAndArrivals = `
ALTER TABLE tasks ADD COLUMN reviewOf TEXT;
ALTER TABLE tasks ADD COLUMN rounds INTEGER NOT NULL DEFAULT 0;
CREATE UNIQUE INDEX reviewers ON tasks (reviewOf) WHERE reviewOf IS NOT NULL;
CREATE INDEX tasks_in_review ON tasks (runId) WHERE state = 'running' AND NOT isAttemptOpen;
CREATE INDEX queued_unplanned_tasks ON tasks (runId) WHERE state = 'queued' AND NOT isPlanned;

ALTER TABLE dispatches ADD COLUMN reviewId TEXT;
ALTER TABLE dispatches ADD COLUMN isUnapproved INTEGER NOT NULL DEFAULT 0;
UPDATE dispatches SET isUnapproved = 1 WHERE id IN (SELECT dispatchId FROM tasks WHERE isHeld);

ALTER TABLE worktrees ADD COLUMN kind TEXT NOT NULL DEFAULT 'own' CHECK (kind IN ('own', 'throwaway', 'far'));

-- What a far host has observed of a worker, from its report on. It waits here until the report's candidate has arrived.
CREATE TABLE arrivals (
  workerId TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
  item TEXT NOT NULL,
  obstacle TEXT
) STRICT;
CREATE INDEX arrivals_by_worker ON arrivals (workerId);
`;
