export const workerLives = `
-- How its process ended, as JSON; and whether that process came of a restart.
ALTER TABLE workers ADD COLUMN exit TEXT;
ALTER TABLE workers ADD COLUMN restart TEXT;
ALTER TABLE workers ADD COLUMN closure TEXT CHECK (closure IN ('closing', 'closed'));
-- When its process was last known to live, by the kernel's own clock.
ALTER TABLE workers ADD COLUMN aliveAt INTEGER;
-- What was left of its tree when that was last ended.
ALTER TABLE workers ADD COLUMN survivors TEXT;
-- The run's last event when mail was last sent to this worker alone.
ALTER TABLE workers ADD COLUMN toldAtSeq INTEGER NOT NULL DEFAULT 0;

-- What a restart needs, as JSON, on the worker's own host. It holds no environment.
CREATE TABLE launches (workerId TEXT PRIMARY KEY REFERENCES workers ON DELETE CASCADE, launch TEXT NOT NULL) STRICT;

ALTER TABLE agents ADD COLUMN sessionDirectory TEXT;
ALTER TABLE agents ADD COLUMN transcript TEXT;

CREATE TABLE operators (
  incarnation TEXT NOT NULL,
  runId TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  pid INTEGER NOT NULL,
  program TEXT NOT NULL,
  cursor INTEGER NOT NULL,
  -- Counts on from runs.ownedSince of the same process.
  since INTEGER NOT NULL,
  PRIMARY KEY (incarnation, runId)
) STRICT, WITHOUT ROWID;
CREATE INDEX operators_by_run ON operators (runId);

-- Finds the journal's escalations and failures. src/store/alarms.ts fills it, a thousand entries at a time.
CREATE TABLE alarms (seq INTEGER PRIMARY KEY, action TEXT NOT NULL, runId TEXT NOT NULL, dispatchId TEXT NOT NULL) STRICT;
CREATE INDEX alarms_by_run ON alarms (runId, action);
CREATE INDEX alarms_by_dispatch ON alarms (dispatchId, action);

INSERT INTO alarms SELECT seq, action, runId, dispatchId FROM journal
WHERE seq <= (SELECT max(seq) / 1000 * 1000 FROM journal)
  AND (action = 'escalation' OR (action = 'worker_done' AND detail ->> '$.report.outcome' = 'failed'));

CREATE TRIGGER alarms_go_with_entries AFTER DELETE ON journal
BEGIN
  DELETE FROM alarms WHERE seq = OLD.seq;
END;
`;
