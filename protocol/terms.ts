// Each option of a task, declared once. Flags, plan keys, the editors' schema and the params of methods and MCP tools derive from it.
// This file loads no zod, so that the command line starts quickly: each schema is given the fields that it is built from.
import type * as z from 'zod';
import { AGENTS } from './agents.ts';
import type * as fields from './fields.ts';
import { LIMITS } from './limits.ts';

/**
 * What an option concerns. `turn`: when a planned task runs. `program`: what is started, and in which terminal.
 * `workplace`: the host and the files. `preparation`: variables, set-up and teardown. `attempt`: what each attempt must meet.
 */
export type Scope = 'turn' | 'program' | 'workplace' | 'preparation' | 'attempt';

/** How a value is written, as a flag and in a plan. */
export type Notation =
  | 'switch'
  /** A switch whose absence leaves the choice to saidso. */
  | 'toggle'
  | 'text'
  | 'path'
  | 'names'
  | 'patterns'
  | 'words'
  | 'count'
  | 'tokens'
  | 'duration'
  | 'agent'
  | 'reviewer'
  | 'schema'
  | 'variables';

export interface Term {
  /** The flag without its dashes, and the key in a plan. */
  key: string;
  scope: Scope;
  form: Notation;
  /** Stands for the value in the help. */
  placeholder?: string;
  schema(from: typeof fields): z.ZodType;
  default?: number;
  /** The option is valid only together with one of these options. */
  needs?: readonly string[];
  excludes?: readonly string[];
  help: string;
  /** The help of `--no-KEY`, which gives the value null, or false for a toggle. */
  helpForNone?: string;
}

/** Keyed by param name. A new option may go anywhere, but do not reorder the rest: stored receipts' digests depend on it. */
export const TERMS = {
  after: {
    key: 'after',
    scope: 'turn',
    form: 'names',
    placeholder: 'A,B',
    schema: ({ reference }) => reference.array().max(LIMITS.tasksPerRun),
    help: 'The tasks that must succeed first',
  },
  gate: {
    key: 'gate',
    scope: 'turn',
    form: 'text',
    placeholder: 'QUESTION',
    schema: ({ nonBlankText }) => nonBlankText,
    help: 'A question for you. The task starts once you approve it',
  },
  retries: {
    key: 'retries',
    scope: 'turn',
    form: 'count',
    placeholder: 'N',
    schema: ({ count }) => count.max(LIMITS.taskRetries),
    default: 0,
    help: 'How many times a failed task is retried automatically',
  },
  command: {
    key: 'command',
    scope: 'program',
    form: 'words',
    schema: ({ word }) => word.array(),
    help: 'The program and its arguments, run without a shell. With an agent, further arguments',
  },
  agent: {
    key: 'agent',
    scope: 'program',
    form: 'agent',
    placeholder: 'AGENT',
    schema: ({ agentName }) => agentName,
    help: `Start this coding agent, wired to saidso: ${AGENTS.join(', ')}`,
  },
  model: {
    key: 'model',
    scope: 'program',
    form: 'text',
    placeholder: 'NAME',
    schema: ({ modelName }) => modelName,
    needs: ['agent'],
    help: 'The model that the agent uses',
  },
  coordinator: {
    key: 'coordinator',
    scope: 'program',
    form: 'switch',
    schema: ({ isOn }) => isOn,
    needs: ['agent'],
    help: "Give the agent the coordinator's MCP tools too",
  },
  cwd: {
    key: 'cwd',
    scope: 'workplace',
    form: 'path',
    placeholder: 'DIR',
    schema: ({ word }) => word,
    help: "The working directory (default: yours, or the plan's folder)",
  },
  background: {
    key: 'background',
    scope: 'program',
    form: 'switch',
    schema: ({ isOn }) => isOn,
    help: 'Run with a log file, in place of a window',
  },
  tmuxSession: {
    key: 'tmux-session',
    scope: 'program',
    form: 'text',
    placeholder: 'NAME',
    schema: ({ label }) => label.trim().min(1),
    help: 'Open the window in this session, created if need be',
  },
  tmuxSocket: {
    key: 'tmux-socket',
    scope: 'program',
    form: 'path',
    placeholder: 'PATH',
    schema: ({ word }) => word,
    help: 'The tmux server (default: your own, else the default one)',
  },
  split: {
    key: 'split',
    scope: 'program',
    form: 'switch',
    schema: ({ isOn }) => isOn,
    excludes: ['background', 'host', 'tmuxSession'],
    help: 'Open a pane beside yours, in place of a window',
  },
  closeOnDone: {
    key: 'close-on-done',
    scope: 'program',
    form: 'switch',
    schema: ({ isOn }) => isOn,
    help: "Close the worker 5s after its attempt ends. A planned task's worker is always closed",
  },
  worktree: {
    key: 'worktree',
    scope: 'workplace',
    form: 'switch',
    schema: ({ isOn }) => isOn,
    help: 'Give the worker a git worktree of its own, on a new branch',
  },
  base: {
    key: 'base',
    scope: 'workplace',
    form: 'text',
    placeholder: 'REF',
    schema: ({ label, word }) => label.trim().min(1, 'is empty').pipe(word),
    needs: ['worktree'],
    help: "Where the worktree's branch begins (default: HEAD)",
  },
  extraEnv: {
    key: 'env',
    scope: 'preparation',
    form: 'variables',
    placeholder: 'NAME=VALUE',
    schema: ({ variables }) => variables,
    help: 'A variable for the worker, its set-up and its check',
  },
  setup: {
    key: 'setup',
    scope: 'preparation',
    form: 'text',
    placeholder: 'CMD',
    schema: ({ shellLine }) => shellLine.nullable(),
    help: "A shell line that runs before the worker and before each check (default: with a worktree and a check, the lock file's install)",
    helpForNone: "Run no set-up, not even the lock file's install",
  },
  setupTimeoutMs: {
    key: 'setup-timeout',
    scope: 'preparation',
    form: 'duration',
    placeholder: 'D',
    schema: ({ timeLimitMs }) => timeLimitMs,
    default: 600_000,
    needs: ['setup', 'check'],
    help: 'How long the set-up may take',
  },
  teardown: {
    key: 'teardown',
    scope: 'preparation',
    form: 'text',
    placeholder: 'CMD',
    schema: ({ shellLine }) => shellLine,
    needs: ['worktree'],
    help: 'A shell line that runs in the worktree before its removal',
  },
  confine: {
    key: 'confine',
    scope: 'attempt',
    form: 'toggle',
    schema: ({ isOn }) => isOn,
    help: 'Run set-ups, checks and commit hooks in a sandbox (default: if the agent has a sandbox)',
    helpForNone: 'Run set-ups, checks and commit hooks without a sandbox',
  },
  check: {
    key: 'check',
    scope: 'attempt',
    form: 'text',
    placeholder: 'CMD',
    schema: ({ shellLine }) => shellLine,
    help: 'A shell line that must exit 0 for a report of success to count',
  },
  checkTimeoutMs: {
    key: 'check-timeout',
    scope: 'attempt',
    form: 'duration',
    placeholder: 'D',
    schema: ({ timeLimitMs }) => timeLimitMs,
    default: 600_000,
    needs: ['check'],
    help: 'How long one run of the check may take',
  },
  checkAttempts: {
    key: 'check-attempts',
    scope: 'attempt',
    form: 'count',
    placeholder: 'N',
    schema: ({ count }) => count.min(1).max(LIMITS.checkAttempts),
    default: 3,
    needs: ['check', 'protect', 'only'],
    help: 'How often the check may fail before the attempt fails',
  },
  cache: {
    key: 'cache',
    scope: 'attempt',
    form: 'patterns',
    placeholder: 'PATH',
    schema: ({ innerPaths }) => innerPaths,
    needs: ['worktree'],
    help: 'An ignored folder that is kept from one check to the next',
  },
  tests: {
    key: 'tests',
    scope: 'attempt',
    form: 'patterns',
    placeholder: 'PATTERN',
    schema: ({ patterns }) => patterns,
    needs: ['worktree'],
    help: 'Which files are tests, in gitignore syntax (default: the usual folders and names)',
  },
  allowTestEdits: {
    key: 'allow-test-edits',
    scope: 'attempt',
    form: 'switch',
    schema: ({ isOn }) => isOn,
    needs: ['worktree'],
    help: "Accept edits to tests or to the check's definition without a reason",
  },
  allowEmpty: {
    key: 'allow-empty',
    scope: 'attempt',
    form: 'switch',
    schema: ({ isOn }) => isOn,
    needs: ['worktree'],
    help: 'Accept an empty change without a reason',
  },
  protect: {
    key: 'protect',
    scope: 'attempt',
    form: 'patterns',
    placeholder: 'PATTERN',
    schema: ({ patterns }) => patterns,
    needs: ['worktree'],
    help: 'Paths that the task may not change, in gitignore syntax',
  },
  only: {
    key: 'only',
    scope: 'attempt',
    form: 'patterns',
    placeholder: 'PATTERN',
    schema: ({ patterns }) => patterns,
    needs: ['worktree'],
    help: 'The only paths that the task may change, in gitignore syntax',
  },
  review: {
    key: 'review',
    scope: 'attempt',
    form: 'reviewer',
    placeholder: 'AGENT',
    schema: ({ review }) => review.nullable(),
    needs: ['worktree'],
    help: 'An agent that must approve each change that passed its check',
    helpForNone: 'Have no review',
  },
  title: {
    key: 'title',
    scope: 'attempt',
    form: 'text',
    placeholder: 'TEXT',
    schema: ({ label }) => label.trim().min(1, 'is empty'),
    needs: ['worktree'],
    help: "The commit's subject (default: the worker's title, or the task's first line)",
  },
  schema: {
    key: 'schema',
    scope: 'attempt',
    form: 'schema',
    placeholder: 'FILE',
    schema: ({ jsonSchema }) => jsonSchema,
    help: "A JSON Schema that the report's data must fit",
  },
  timeLimitMs: {
    key: 'time-limit',
    scope: 'attempt',
    form: 'duration',
    placeholder: 'D',
    schema: ({ timeLimitMs }) => timeLimitMs.nullable(),
    help: 'Stop and fail an attempt that has worked this long',
    helpForNone: 'Set no time limit',
  },
  tokenLimit: {
    key: 'token-limit',
    scope: 'attempt',
    form: 'tokens',
    placeholder: 'N',
    schema: ({ tokenLimit }) => tokenLimit.nullable(),
    help: 'Stop and fail an attempt that has used this many uncached tokens',
    helpForNone: 'Set no token limit',
  },
  startTimeoutMs: {
    key: 'start-timeout',
    scope: 'attempt',
    form: 'duration',
    placeholder: 'D',
    schema: ({ durationMs }) => durationMs,
    default: 120_000,
    help: 'Raise the event start_unknown if the worker has not called saidso within this time',
  },
  silentAfterMs: {
    key: 'silent-after',
    scope: 'attempt',
    form: 'duration',
    placeholder: 'D',
    schema: ({ durationMs }) => durationMs,
    default: 600_000,
    help: 'Raise the event silent once the worker has not called saidso for this long',
  },
  host: {
    key: 'host',
    scope: 'workplace',
    form: 'text',
    placeholder: 'LINK',
    schema: ({ reference }) => reference,
    help: 'Run the task on this linked host',
  },
} as const satisfies Record<string, Term>;

export type RunTerm = Omit<Term, 'scope'>;

/** What a worker's process is launched with. */
export const LAUNCH = ['program', 'workplace', 'preparation'] as const;
/** The options that concern the work, which a retry can replace. */
export const WORK = ['preparation', 'attempt'] as const;
/** What `start` takes, and a planned task keeps. */
export const START = [...LAUNCH, 'attempt'] as const;
export const EVERY_SCOPE = ['turn', ...START] as const;

type Terms = typeof TERMS;
export type OptionName<S extends Scope = Scope> = { [N in keyof Terms]: Terms[N]['scope'] extends S ? N : never }[keyof Terms];
export type SchemaOf<N extends OptionName> = ReturnType<Terms[N]['schema']>;
export type Options<S extends Scope = Scope> = { [N in OptionName<S>]?: z.output<SchemaOf<N>> | undefined };
export type TaskOptions = Options<(typeof START)[number]>;
export type WorkOptions = Options<(typeof WORK)[number]>;

export function termsIn<S extends Scope>(scopes: readonly S[]): [OptionName<S>, Term][] {
  return Object.entries<Term>(TERMS).filter(([, { scope }]) => scopes.includes(scope as S)) as [OptionName<S>, Term][];
}

/** The options of these scopes that have a value. */
export function optionsIn<S extends Scope>(given: Options, scopes: readonly S[]): Options<S> {
  return Object.fromEntries(
    termsIn(scopes).flatMap(([name]) => (given[name] === undefined ? [] : [[name, given[name]]])),
  ) as Options<S>;
}

export function helpOf({ help, form, default: value }: RunTerm): string {
  return value === undefined ? help : `${help} (default: ${form === 'duration' ? `${value / 60_000}m` : value})`;
}

/** Pass the rest of a destructured options object. The call stops compiling when a new option is not handled. */
export function allHandled(_rest: Record<string, never>): void {}
