const KIB = 1024;
const MIB = 1024 * KIB;

export const LIMITS = {
  textBytes: MIB,
  nameCharacters: 64,
  labelBytes: 4 * KIB,
  listItems: 1000,

  /** Room for the longest text with every byte escaped as \u00XX. */
  frameBytes: 7 * MIB,
  headerBytes: 8 * KIB,
  nestingDepth: 64,
  valuesPerFrame: 100_000,
  batchRequests: 1024,
  batchBytes: 5 * MIB,
  connections: 4096,
  requestsInFlight: 1024,
  /** With the queued output and our own bookkeeping, under 10 MiB for one connection. */
  requestBytesInFlight: 7 * MIB + 256 * KIB,
  queuedOutputBytes: MIB,
  unfinishedFrameMs: 30_000,
  unfinishedFramesBytes: 128 * MIB,
  replyBytes: 256 * MIB,
  /** Leaves room in a reply for all that is not a long text. */
  wholeTextBytes: 240 * MIB,
  shortTextCharacters: 400,
  /** Of each text in a run's report. */
  reportTextCharacters: 2000,

  pageItems: 1000,
  pageBytes: MIB,
  finishedInStatus: 100,
  listedEscalations: 100,
  outputLines: 10_000,
  outputBytes: MIB,
  workerLogBytes: 64 * MIB,
  shellLineBytes: 64 * KIB,
  variables: 100,
  checkAttempts: 100,
  /** Of those without a worktree. A run's `check-jobs` limits the others. */
  checksAtOnce: 4,
  checkJobs: 64,
  patterns: 100,
  savedIgnoredBytes: 16 * MIB,
  setupsAtOnce: 4,
  checkTailLines: 100,
  checkTailBytes: 8 * KIB,
  schemaValidationMs: 1000,
  changedFiles: 10_000,
  patchBytes: 2 * MIB,
  gitCommandMs: 600_000,
  refusalsPerCaller: 100,
  amendmentsPerDispatch: 100,
  receipts: 100_000,
  logBytes: 8 * MIB,
  ancestryDepth: 1024,

  tasksPerRun: 10_000,
  taskRetries: 100,
  sendBacks: 3,
  reviewRounds: 20,
  landingBatch: 250,
  commitTextBytes: 2 * KIB,
  /** A longer line of an agent's transcript is skipped. */
  transcriptLineBytes: 4 * MIB,
  planFileBytes: 16 * MIB,
  /** The parser's memory grows with the number of tokens, and not with the file's size. */
  planTokens: 2_000_000,
  planExpandedBytes: 64 * MIB,
  planEdges: 200_000,
  planReaderHeapBytes: 768 * MIB,
  planReadingMs: 60_000,

  linkQueueItems: 10_000,
  linkQueueBytes: 64 * MIB,
  bundleBytes: 2048 * MIB,
  bundlePieceBytes: 256 * KIB,
} as const;

export const DEFAULTS = {
  /** Inside the tool-call limit of most agents. */
  waitTimeoutMs: 100_000,
  stopGraceMs: 10_000,
  /** How long a report waits for a daemon, or for room on the disk. */
  deliveryMs: 30_000,
  failedAttempts: 3,
  outputLines: 200,
  /** How long a worker that closes on done has to end by itself. */
  lingerMs: 5000,
  /** How long a launch waits for its set-up, before it returns and leaves the rest to an event. */
  setupWaitMs: 10_000,
  jobs: 4,
  reviewRounds: 3,
} as const;

/** The longest delay that a Node timer holds, about 24 days. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
