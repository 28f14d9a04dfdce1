const KIB = 1024;
const MIB = 1024 * KIB;

/** Past a limit, a call is refused with a message that names the limit, unless a comment says otherwise. */
export const LIMITS = {
  /** A task, summary, question, answer, message, note, schema or report's data. A refusal keeps a long summary's start. */
  textBytes: MIB,
  /** The name of a worker, task, run or link. */
  nameCharacters: 64,
  /** A phase, a question's option, a file's path or an id. */
  labelBytes: 4 * KIB,
  /** The items of a list, such as a report's files or a question's options. */
  listItems: 1000,

  /** One request or batch, with room for the longest text escaped as \u00XX. A longer frame ends the connection. */
  frameBytes: 7 * MIB,
  /** The headers of a frame. Longer ones give `parse_error`, and end the connection. */
  headerBytes: 8 * KIB,
  /** Arrays and objects inside one another, in a frame or a plan. */
  nestingDepth: 64,
  /** JSON values in a frame. A frame with more is refused before it is parsed. */
  valuesPerFrame: 100_000,
  /** Requests in a JSON-RPC batch. In a larger batch, none runs. */
  batchRequests: 1024,
  /** A connection's batches in flight, with their replies. Past it, errors replace long replies and further batches. */
  batchBytes: 5 * MIB,
  /** Open connections. A further one gets an error, and is closed. */
  connections: 4096,
  /** A connection's unanswered requests. Past it, reading pauses; if all of them are blocked, further ones are refused. */
  requestsInFlight: 1024,
  /** The size of those requests, handled likewise. With queued output and bookkeeping, a connection stays under 10 MiB. */
  requestBytesInFlight: 7 * MIB + 256 * KIB,
  /** Replies that a client has not read. Past it, the client's requests wait until it reads. */
  queuedOutputBytes: MIB,
  /** Silence in the middle of a frame. Past it, the connection ends. */
  unfinishedFrameMs: 30_000,
  /** Unfinished frames on all connections. Past it, the connection with the oldest long frame ends. */
  unfinishedFramesBytes: 128 * MIB,
  /** A reply that the command line or the typed client will read. A longer reply fails the call. */
  replyBytes: 256 * MIB,
  /** All long texts in one reply, leaving room under `replyBytes`. Past it, each text is cut as for `short`. */
  wholeTextBytes: 240 * MIB,
  /** Each text in the reply to a request with `short`. A longer text is cut at "…". */
  shortTextCharacters: 400,
  /** Each text in a run's report. A longer text is cut at "…". */
  reportTextCharacters: 2000,

  /** Events, log entries or messages in one reply. The next call has the rest. */
  pageItems: 1000,
  /** A page of events or log entries ends with the entry that reaches this size. The next call has the rest. */
  pageBytes: MIB,
  /** Finished dispatches that `status` lists by default. `--finished N` lists more. */
  finishedInStatus: 100,
  /** A dispatch's escalations, and a run's unread escalations or failures in `status`. The latest are listed. */
  listedEscalations: 100,
  /** The most that `output --lines` takes, and the lines that are saved of a pane. */
  outputLines: 10_000,
  /** The text of one `output` reply. Past it, the end is returned with a warning; with `after`, the next call goes on. */
  outputBytes: MIB,
  /** The log of a worker or of its newest check, in two files. Past it, the older file is deleted. */
  workerLogBytes: 64 * MIB,
  /** A check, set-up or teardown command, and all of a task's `env` together. */
  shellLineBytes: 64 * KIB,
  /** The variables that `--env` adds to a task. */
  variables: 100,
  checkAttempts: 100,
  /** Checks without a worktree that run on a host. The next waits, untimed. A run's `check-jobs` limits the other checks. */
  checksAtOnce: 4,
  checkJobs: 64,
  /** The values of each of `--tests`, `--protect`, `--only` and `--cache`. */
  patterns: 100,
  /** Ignored files saved when a worktree is removed. The rest are lost, but one that a report named keeps the worktree. */
  savedIgnoredBytes: 16 * MIB,
  /** Workers' set-ups that run on a host. The next waits, and its timeout has not begun. */
  setupsAtOnce: 4,
  /** How much of the end of a check's or set-up's output an error quotes. `output --check` has all of a check's. */
  checkTailLines: 100,
  checkTailBytes: 8 * KIB,
  /** Validating a report's data, which blocks other callers. Past it, the report is kept as a refusal. */
  schemaValidationMs: 1000,
  /** The files that `changes` lists. `fileCount` gives the true number, and the commit has them all. */
  changedFiles: 10_000,
  /** The patch that `diff` returns. Past it, the error says how to narrow the diff, or how to get it from git. */
  patchBytes: 2 * MIB,
  /** One git command. Past it, the call fails with `git_failed`. */
  gitCommandMs: 600_000,
  /** Refusals stored for one caller on one dispatch, or in an hour on none. Further ones are refused but not stored. */
  refusalsPerCaller: 100,
  /** Later wordings of one report. A further one is kept as a refusal. */
  amendmentsPerDispatch: 100,
  /** Results kept for replay by `requestId`. Past it, the oldest are deleted, and their ids count as new. */
  receipts: 100_000,
  /** The daemon's `saidso.log`. Past it, the file replaces `saidso.log.1`. */
  logBytes: 8 * MIB,
  /** The ancestors of a caller that are examined. A worker or coordinator further up is not found. */
  ancestryDepth: 1024,

  tasksPerRun: 10_000,
  taskRetries: 100,
  /** How often `land` sends one task back. Past it, the task fails. */
  sendBacks: 3,
  reviewRounds: 20,
  /** Tasks that are checked together when they land. The rest go in the next batch. */
  landingBatch: 250,
  /** The task's text, and its summary, in the message of the commit that lands. Longer text is cut. */
  commitTextBytes: 2 * KIB,
  /** A line of an agent's transcript. A longer line is skipped, with any usage that it records. */
  transcriptLineBytes: 4 * MIB,
  planFileBytes: 16 * MIB,
  /** YAML tokens in a plan, about six for `key: value`. The parser's memory grows with these, not with the file's size. */
  planTokens: 2_000_000,
  /** A plan with its aliases expanded, and its tasks as JSON with their defaults, task files and schemas. */
  planExpandedBytes: 64 * MIB,
  /** The names in all of a plan's `after` lists, inherited ones included. */
  planEdges: 200_000,
  /** The heap of the process that parses a plan. Past it, or past `planReadingMs`, that process ends and nothing is added. */
  planReaderHeapBytes: 768 * MIB,
  planReadingMs: 60_000,

  /** Changes that a link's other end has not acknowledged. Past it, tasks, mail and questions are refused, but not reports. */
  linkQueueItems: 10_000,
  /** The size of those changes, handled likewise. */
  linkQueueBytes: 64 * MIB,
  /** The git bundle of one transfer over a link. Past it, the task fails. */
  bundleBytes: 2048 * MIB,
  /** One piece of such a bundle. On a slow link the pieces are smaller. */
  bundlePieceBytes: 256 * KIB,
} as const;

export const DEFAULTS = {
  /** Inside the tool-call limit of most agents. */
  waitTimeoutMs: 100_000,
  stopGraceMs: 10_000,
  /** How long a report waits for a daemon, or for room on the disk. */
  deliveryMs: 30_000,
  /** After this many failed attempts, `retry` needs `--force`. */
  failedAttempts: 3,
  outputLines: 200,
  /** How long a worker with `close-on-done` gets to exit by itself. */
  lingerMs: 5000,
  /** How long a launch waits for its set-up, before it returns and leaves the rest to an event. */
  setupWaitMs: 10_000,
  jobs: 4,
  reviewRounds: 3,
} as const;

/** The longest delay that a Node timer holds, about 24 days. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
