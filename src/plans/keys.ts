// The keys of a plan. The reader and the JSON Schema for editors both come from these tables.
import type { TaskSpec } from '../../protocol/tasks.ts';

export type Kind = 'text' | 'question' | 'path' | 'names' | 'words' | 'count' | 'duration' | 'switch' | 'agent' | 'schema';

export interface KeyRow {
  kind: Kind;
  /** The member of the spec that it fills. */
  field: keyof TaskSpec;
  description: string;
  /** What other tools call it, in lower case and without separators. It is only suggested. */
  elsewhere?: string[];
}

export const TASK_KEYS = {
  task: {
    kind: 'text',
    field: 'task',
    description: 'What the worker is to do',
    elsewhere: ['prompt', 'text', 'description', 'desc', 'instructions', 'goal'],
  },
  'task-file': {
    kind: 'path',
    field: 'task',
    description: 'A file that holds that text',
    elsewhere: ['file', 'promptfile', 'textfile'],
  },
  after: {
    kind: 'names',
    field: 'after',
    description: 'The tasks that must succeed first',
    elsewhere: ['needs', 'dependson', 'depends', 'deps', 'dependencies', 'requires', 'runafter'],
  },
  gate: {
    kind: 'question',
    field: 'gate',
    description: 'A question. The task does not start until it is approved',
    elsewhere: ['approval', 'approve', 'confirm', 'manual'],
  },
  retries: {
    kind: 'count',
    field: 'retries',
    description: 'How often it is tried again by itself (default: 0)',
    elsewhere: ['retry', 'maxretries', 'attempts'],
  },
  command: {
    kind: 'words',
    field: 'command',
    description: 'The program and its arguments, as a list; no shell reads them',
    elsewhere: ['run', 'cmd', 'cmds', 'script', 'exec', 'shell', 'steps'],
  },
  agent: { kind: 'agent', field: 'agent', description: 'Start this coding agent, wired to saidso', elsewhere: ['uses', 'tool'] },
  args: {
    kind: 'words',
    field: 'command',
    description: 'Further arguments for that agent',
    elsewhere: ['arguments', 'flags', 'model'],
  },
  coordinator: { kind: 'switch', field: 'coordinator', description: "Offer that agent the coordinator's tools too" },
  background: {
    kind: 'switch',
    field: 'background',
    description: 'A process with a log file, in place of a window',
    elsewhere: ['detach', 'headless'],
  },
  split: { kind: 'switch', field: 'split', description: 'A pane beside yours, in place of a window' },
  'close-on-done': { kind: 'switch', field: 'closeOnDone', description: 'Close the worker 5s after its dispatch is final' },
  cwd: {
    kind: 'path',
    field: 'cwd',
    description: "Its working directory (default: the plan's folder)",
    elsewhere: ['dir', 'directory', 'workdir', 'workingdir', 'workingdirectory'],
  },
  worktree: { kind: 'switch', field: 'worktree', description: 'Run it in a git worktree of its own, on a new branch' },
  base: {
    kind: 'text',
    field: 'base',
    description: 'Where that branch begins (default: the HEAD of cwd)',
    elsewhere: ['branch', 'ref'],
  },
  setup: {
    kind: 'text',
    field: 'setup',
    description: 'A shell line that must exit 0 before its command runs',
    elsewhere: ['beforescript', 'install'],
  },
  'setup-timeout': { kind: 'duration', field: 'setupTimeoutMs', description: 'How long that may take (default: 10m)' },
  check: {
    kind: 'text',
    field: 'check',
    description: 'A shell line that must exit 0 for a report of success to count',
    elsewhere: ['test', 'verify', 'validate'],
  },
  'check-timeout': { kind: 'duration', field: 'checkTimeoutMs', description: 'How long one run of it may take (default: 10m)' },
  'check-attempts': {
    kind: 'count',
    field: 'checkAttempts',
    description: 'How often it may fail before the dispatch does (default: 3)',
  },
  schema: {
    kind: 'schema',
    field: 'schema',
    description: "A JSON Schema that such a report's data must fit: a JSON file's path, or the schema itself",
    elsewhere: ['outputschema', 'outputs'],
  },
  'tmux-session': {
    kind: 'text',
    field: 'tmuxSession',
    description: 'Open the window in this session, created if need be',
    elsewhere: ['session'],
  },
  'tmux-socket': {
    kind: 'path',
    field: 'tmuxSocket',
    description: 'The tmux server (default: your own, else the default one)',
    elsewhere: ['socket'],
  },
  host: {
    kind: 'text',
    field: 'host',
    description: 'Run it on the host behind this link',
    elsewhere: ['runson', 'link', 'machine'],
  },
  'start-timeout': {
    kind: 'duration',
    field: 'startTimeoutMs',
    description: 'Raise start_unknown if it has not called by then (default: 2m)',
  },
  'silent-after': {
    kind: 'duration',
    field: 'silentAfterMs',
    description: 'Raise silent after this long without a call (default: 10m)',
  },
} satisfies Record<string, KeyRow>;

export type TaskKey = keyof typeof TASK_KEYS;

export const PLAN_KEYS = {
  jobs: {
    description: 'How many tasks run at once. 0 pauses',
    elsewhere: ['concurrency', 'parallel', 'parallelism', 'maxparallel'],
  },
  defaults: { description: 'Keys that every task inherits. In a task, null removes one', elsewhere: ['common', 'shared'] },
  tasks: { description: 'Each task, under its name', elsewhere: ['steps', 'stages', 'workers'] },
  $schema: { description: 'For editors. saidso ignores it', elsewhere: [] },
} satisfies Record<string, Pick<KeyRow, 'description' | 'elsewhere'>>;

/** Keys at the top that are ignored, so that anchors have somewhere to live. */
export const IGNORED_KEY = /^x-/;

export const SWITCH_WORDS = new Map([
  ['true', true],
  ['yes', true],
  ['on', true],
  ['false', false],
  ['no', false],
  ['off', false],
]);

export function isTaskKey(key: string): key is TaskKey {
  return Object.hasOwn(TASK_KEYS, key);
}
