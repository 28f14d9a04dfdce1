// `stored_as` and `digest_in` are the functions of src/store/texts.ts.
const RUN_OF_DISPATCH = "coalesce((SELECT runId FROM dispatches WHERE id = dispatchId), '')";
const RUN_OF_WORKER = '(SELECT runId FROM workers WHERE id = workerId)';

function moveLongTexts(table: string, columns: string[], run = RUN_OF_DISPATCH): string {
  const move = (column: string): string => `
INSERT OR IGNORE INTO texts SELECT digest_in(stored_as(${column})), ${run}, ${column} FROM ${table} WHERE stored_as(${column}) != ${column};
UPDATE ${table} SET ${column} = stored_as(${column}) WHERE stored_as(${column}) != ${column};`;
  return columns.map(move).join('');
}

export const longTexts = `
ALTER TABLE peers RENAME TO remotes;
ALTER TABLE outbox RENAME COLUMN peerId TO remoteId;
ALTER TABLE runs RENAME COLUMN peerId TO remoteId;
ALTER TABLE workers RENAME COLUMN peerId TO remoteId;
ALTER TABLE workers RENAME COLUMN tmuxServer TO paneServer;
ALTER TABLE workers RENAME COLUMN tmuxServerPid TO paneServerPid;

-- What a far host listed when its link last opened, as JSON.
ALTER TABLE remotes ADD COLUMN features TEXT NOT NULL DEFAULT '[]';

-- A pruned run is out of sight at once, and its rows are then deleted a few at a time.
ALTER TABLE runs ADD COLUMN isPruned INTEGER NOT NULL DEFAULT 0;
CREATE INDEX runs_pruned ON runs (isPruned) WHERE isPruned;
CREATE INDEX distant_names_by_run ON distantNames (runId);

-- A receipt goes with the run that it quotes.
ALTER TABLE receipts ADD COLUMN runId TEXT;
UPDATE receipts SET runId = coalesce(result ->> '$.dispatch.run', result ->> '$.worker.run', result ->> '$.run.id');

CREATE TABLE texts (digest TEXT NOT NULL, runId TEXT NOT NULL, text TEXT NOT NULL) STRICT;
CREATE UNIQUE INDEX texts_by_digest ON texts (digest, runId);
CREATE INDEX texts_by_run ON texts (runId);
${moveLongTexts('tasks', ['text'])}
${moveLongTexts('reports', ['summary', 'files'])}
${moveLongTexts('questions', ['text', 'options', 'answer'])}
${moveLongTexts('refusals', ['text', 'files'])}
${moveLongTexts('dispatches', ['reason'], 'runId')}
${moveLongTexts('messages', ['text'], RUN_OF_WORKER)}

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
