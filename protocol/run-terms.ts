// Each option of a whole run, declared once, as terms.ts declares those of a task.
import type * as z from 'zod';
import { DEFAULTS, LIMITS } from './limits.ts';
import type { RunTerm } from './terms.ts';

/** These options are top-level keys of a plan, and flags of `plan` and `run set`. */
export const RUN_TERMS = {
  jobs: {
    key: 'jobs',
    form: 'count',
    placeholder: 'N',
    schema: ({ count }) => count.max(LIMITS.tasksPerRun),
    default: DEFAULTS.jobs,
    help: 'How many tasks run at once. 0 pauses',
  },
  checkJobs: {
    key: 'check-jobs',
    form: 'count',
    placeholder: 'N',
    schema: ({ count }) => count.min(1).max(LIMITS.checkJobs),
    default: 1,
    help: 'How many checks of one repository run at once',
  },
  land: {
    key: 'land',
    form: 'text',
    placeholder: 'BRANCH',
    schema: ({ branchName }) => branchName.nullable(),
    help: 'Land each worktree task on this branch when it succeeds. A new branch begins at your HEAD',
    helpForNone: 'Stop landing tasks automatically',
  },
  landCheck: {
    key: 'land-check',
    form: 'text',
    placeholder: 'CMD',
    schema: ({ shellLine }) => shellLine.nullable(),
    help: "A shell line that must exit 0 before a branch moves, in place of the tasks' own checks",
    helpForNone: "Use the tasks' own checks again",
  },
  landCheckTimeoutMs: {
    key: 'land-check-timeout',
    form: 'duration',
    placeholder: 'D',
    schema: ({ timeLimitMs }) => timeLimitMs,
    default: 600_000,
    help: 'How long one run of land-check, of merge --check or of the commit hooks may take',
  },
  timeLimitMs: {
    key: 'time-limit',
    form: 'duration',
    placeholder: 'D',
    schema: ({ timeLimitMs }) => timeLimitMs.nullable(),
    help: "Stop and cancel the run's work once it has gone on this long",
    helpForNone: 'Give the run no time limit',
  },
  tokenLimit: {
    key: 'token-limit',
    form: 'tokens',
    placeholder: 'N',
    schema: ({ tokenLimit }) => tokenLimit.nullable(),
    help: "Stop and cancel the run's work once it has used this many uncached tokens",
    helpForNone: 'Give the run no token limit',
  },
} as const satisfies Record<string, RunTerm>;

export type RunOptionName = keyof typeof RUN_TERMS;
export type RunOptions = { [N in RunOptionName]?: z.output<ReturnType<(typeof RUN_TERMS)[N]['schema']>> | undefined };
export const RUN_TERM_LIST = Object.entries<RunTerm>(RUN_TERMS) as [RunOptionName, RunTerm][];

/** Picks the run's options that have a value. */
export function runOptionsIn(given: RunOptions): RunOptions {
  return Object.fromEntries(RUN_TERM_LIST.flatMap(([name]) => (given[name] === undefined ? [] : [[name, given[name]]])));
}
