// Times are milliseconds by this host's clock, for display and notices. Order always comes from rowids.
export const runsAndDispatches = `
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

-- The other end of a link: a far host that we opened ('link'), or a home that opened us ('home').
CREATE TABLE peers (
  id TEXT PRIMARY KEY,
  role TEXT NOT NULL CHECK (role IN ('link', 'home')),
  name TEXT,
  route TEXT,
  otherHomeId TEXT,
  sent INTEGER NOT NULL DEFAULT 0,
  acknowledged INTEGER NOT NULL DEFAULT 0,
  received INTEGER NOT NULL DEFAULT 0,
  lastReceivedId TEXT,
  queuedBytes INTEGER NOT NULL DEFAULT 0,
  runsToldDown TEXT
) STRICT;
CREATE UNIQUE INDEX peers_by_name ON peers (name);

CREATE TABLE outbox (
  peerId TEXT NOT NULL REFERENCES peers ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  item TEXT NOT NULL,
  PRIMARY KEY (peerId, seq)
) STRICT;

-- A run of another home has a peerId and a homeRunId, and no owner.
CREATE TABLE runs (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL,
  owner TEXT,
  ownerPid INTEGER,
  ownerProgram TEXT,
  ownedSince INTEGER NOT NULL,
  parentWorkerId TEXT,
  peerId TEXT,
  homeRunId TEXT,
  cursor INTEGER NOT NULL DEFAULT 0,
  createdAt INTEGER NOT NULL
) STRICT;
CREATE INDEX runs_by_owner ON runs (owner, ownedSince);
CREATE INDEX runs_by_name ON runs (name);
CREATE INDEX runs_by_parent ON runs (parentWorkerId);
CREATE UNIQUE INDEX runs_by_home ON runs (peerId, homeRunId);

-- The names of a foreign run's workers on other hosts.
CREATE TABLE distantNames (
  name TEXT NOT NULL,
  runId TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  PRIMARY KEY (name, runId)
) STRICT, WITHOUT ROWID;

-- A worker behind a link has a host and no incarnation. A worker of another home has a peerId and no host.
CREATE TABLE workers (
  id TEXT PRIMARY KEY,
  runId TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  name TEXT NOT NULL,
  peerId TEXT,
  host TEXT,
  incarnation TEXT,
  pid INTEGER,
  pane TEXT,
  paneRoot TEXT,
  tmuxServer TEXT,
  tmuxServerPid INTEGER,
  launched INTEGER NOT NULL DEFAULT 0,
  logFile TEXT,
  presence TEXT NOT NULL DEFAULT 'present' CHECK (presence IN ('present', 'exited', 'released')),
  placing INTEGER NOT NULL DEFAULT 0,
  placementError TEXT
) STRICT;
CREATE INDEX workers_by_name ON workers (name, runId);
CREATE INDEX workers_by_run ON workers (runId, presence);
CREATE INDEX workers_present ON workers (peerId) WHERE presence = 'present';
CREATE INDEX workers_by_incarnation ON workers (incarnation);
CREATE INDEX workers_by_pane_root ON workers (paneRoot);
CREATE INDEX workers_by_tmux_pane ON workers (tmuxServer, pane);

CREATE TABLE formerPins (
  incarnation TEXT NOT NULL,
  workerId TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
  PRIMARY KEY (incarnation, workerId)
) STRICT, WITHOUT ROWID;
CREATE INDEX former_pins_by_worker ON formerPins (workerId);

CREATE TABLE agents (
  id TEXT PRIMARY KEY REFERENCES workers ON DELETE CASCADE,
  name TEXT,
  session TEXT,
  sessionVerified INTEGER NOT NULL DEFAULT 0,
  activity TEXT NOT NULL DEFAULT 'working',
  activitySince INTEGER NOT NULL,
  startedAt INTEGER NOT NULL,
  pid INTEGER,
  incarnation TEXT,
  isAtPrompt INTEGER NOT NULL DEFAULT 0,
  needsBrief INTEGER NOT NULL DEFAULT 0,
  contextTokens INTEGER
) STRICT;
CREATE INDEX agents_by_session ON agents (session);

-- What hooks say only once.
CREATE TABLE agentNotices (
  workerId TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
  notice TEXT NOT NULL,
  PRIMARY KEY (workerId, notice)
) STRICT, WITHOUT ROWID;

CREATE TABLE dispatches (
  id TEXT PRIMARY KEY,
  runId TEXT NOT NULL,
  workerId TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
  state TEXT NOT NULL,
  taskDigest TEXT NOT NULL,
  firstAttempt TEXT NOT NULL,
  attempt INTEGER NOT NULL,
  startTimeoutMs INTEGER NOT NULL,
  silentAfterMs INTEGER NOT NULL,
  phase TEXT,
  lastHeartbeatAt INTEGER,
  lastCallAt INTEGER,
  silentSince INTEGER,
  settledBy TEXT,
  reason TEXT,
  unreadAtReport INTEGER NOT NULL DEFAULT 0,
  createdAt INTEGER NOT NULL,
  changedAt INTEGER NOT NULL,
  endedAt INTEGER
) STRICT;
CREATE INDEX dispatches_by_worker ON dispatches (workerId);
CREATE INDEX dispatches_by_run ON dispatches (runId, endedAt);
CREATE INDEX dispatches_by_end ON dispatches (endedAt);
CREATE INDEX dispatches_by_task ON dispatches (firstAttempt);
CREATE UNIQUE INDEX one_active_dispatch ON dispatches (workerId) WHERE endedAt IS NULL;

-- Apart from dispatches, so that a heartbeat does not rewrite a megabyte.
CREATE TABLE tasks (dispatchId TEXT PRIMARY KEY REFERENCES dispatches ON DELETE CASCADE, text TEXT NOT NULL) STRICT;

-- The first row of a dispatch settled it; the rest are amendments.
CREATE TABLE reports (
  dispatchId TEXT NOT NULL REFERENCES dispatches ON DELETE CASCADE,
  outcome TEXT NOT NULL,
  summary TEXT NOT NULL,
  files TEXT NOT NULL
) STRICT;
CREATE INDEX reports_by_dispatch ON reports (dispatchId);

CREATE TABLE questions (
  id TEXT PRIMARY KEY,
  dispatchId TEXT NOT NULL REFERENCES dispatches ON DELETE CASCADE,
  stage TEXT NOT NULL DEFAULT 'open' CHECK (stage IN ('open', 'answered', 'heard', 'closed')),
  askedAt INTEGER NOT NULL,
  options TEXT NOT NULL,
  text TEXT NOT NULL,
  answer TEXT
) STRICT;
CREATE INDEX questions_by_dispatch ON questions (dispatchId, stage);
CREATE INDEX questions_open ON questions (stage) WHERE stage = 'open';

CREATE TABLE messages (
  id TEXT PRIMARY KEY,
  workerId TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
  isRead INTEGER NOT NULL DEFAULT 0,
  sentAt INTEGER NOT NULL,
  text TEXT NOT NULL
) STRICT;
CREATE INDEX messages_by_worker ON messages (workerId, isRead);

CREATE TABLE refusals (
  id TEXT PRIMARY KEY,
  dispatchId TEXT REFERENCES dispatches ON DELETE CASCADE,
  callerKey TEXT NOT NULL,
  code TEXT NOT NULL,
  method TEXT NOT NULL,
  accepted INTEGER NOT NULL DEFAULT 0,
  at INTEGER NOT NULL,
  caller TEXT NOT NULL,
  outcome TEXT,
  files TEXT NOT NULL,
  text TEXT
) STRICT;
CREATE INDEX refusals_by_dispatch ON refusals (dispatchId, callerKey);

-- The audit trail. Its rows with isEvent are what coordinators wait for.
CREATE TABLE journal (
  seq INTEGER PRIMARY KEY,
  runId TEXT,
  isEvent INTEGER NOT NULL,
  at INTEGER NOT NULL,
  action TEXT NOT NULL,
  dispatchId TEXT,
  worker TEXT,
  actor TEXT,
  detail TEXT NOT NULL
) STRICT;
CREATE INDEX journal_by_run ON journal (runId, isEvent);

CREATE TABLE receipts (requestId TEXT NOT NULL, party TEXT NOT NULL, digest TEXT NOT NULL, result TEXT NOT NULL) STRICT;
CREATE UNIQUE INDEX receipts_by_request ON receipts (requestId, party);
`;
