export const second = `
CREATE TRIGGER final_states_stay BEFORE UPDATE OF state, settledBy, endedAt ON dispatches WHEN OLD.endedAt IS NOT NULL
BEGIN
  SELECT RAISE(ABORT, 'a final state never changes');
END;

-- The dispatches that a process has had, under any name or run.
CREATE TABLE assignments (
  incarnation TEXT PRIMARY KEY,
  pid INTEGER NOT NULL,
  firstDispatchId TEXT NOT NULL,
  hasSeveral INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

-- Format 1 kept only the pid of a released worker. If that pid has been reused, a report merely has to name its dispatch.
INSERT INTO assignments
SELECT pinned.incarnation, pinned.pid, min(dispatches.id), count(*) > 1
FROM workers AS pinned
JOIN workers AS named ON named.pid = pinned.pid AND named.host IS NULL AND (named.id = pinned.id OR named.presence = 'released')
JOIN dispatches ON dispatches.workerId = named.id
WHERE pinned.incarnation IS NOT NULL AND pinned.presence = 'present'
GROUP BY pinned.incarnation;

-- What happened to a report, where the code does not say.
ALTER TABLE refusals ADD COLUMN reason TEXT;
`;
