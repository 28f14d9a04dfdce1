// The tools that `mcp --compact` lists. Every description stays in the agent's context, so each is as short as possible.

import type { Tool } from '@modelcontextprotocol/sdk/types.js';
import type { Method, Params } from '../../../protocol/methods.ts';
import { toolOf } from './tools.ts';

/** A param with an empty description explains itself. */
type Listing = { [M in Method]?: [description: string, params: { [P in keyof Params<M> | 'name']?: string }] };

const FOR_WORKERS: Listing = {
  brief: ['Read your task', { dispatch: '', wait: 'Block until you have one' }],
  worker_done: [
    'Report on your task, once',
    {
      outcome: '',
      summary: '',
      dispatch: '',
      files: '',
      data: 'JSON, if your brief has a schema',
      because: 'Only if a refusal asks for a reason',
      title: 'A commit subject',
    },
  ],
  ask: ['Ask the coordinator, and wait', { question: '', options: '', resume: 'The id of a question that is still open' }],
  escalation: ['Flag a problem to the coordinator, and carry on', { text: '' }],
  heartbeat: ['Say that you are at work', { phase: '' }],
  inbox: ["Read the coordinator's messages", {}],
  whoami: ['See who saidso takes you for', {}],
};

const FOR_COORDINATORS: Listing = {
  start: [
    'Start one worker',
    {
      name: '',
      task: 'It must stand alone',
      agent: '',
      model: '',
      command: "A program and its arguments; with agent, the agent's arguments",
      background: 'Headless. Needed outside tmux',
      cwd: '',
      worktree: 'In a git worktree of its own',
      check: 'A shell line that must exit 0 before a success counts',
      setup: 'A shell line that runs before the worker, and before each check',
      review: 'An agent that must approve the change',
      protect: 'Paths that it may not change',
      only: '',
      allowTestEdits: '',
      allowEmpty: '',
      timeLimitMs: '',
      tokenLimit: '',
      confine: '',
      closeOnDone: '',
      host: '',
      extraEnv: 'Variables to add',
    },
  ],
  plan: [
    'Add tasks, each started when those it is after have succeeded, with their results and code',
    {
      text: 'YAML: {jobs: 3, defaults: {agent: claude, worktree: true, check: npm test, review: codex}, tasks: {a: {task: TEXT}, b: {task: TEXT, after: [a], gate: QUESTION, retries: 1}}}',
      file: 'In place of text',
      land: 'A branch on which each task lands, checked',
      timeLimitMs: 'Of the run',
      tokenLimit: 'Of the run',
      dryRun: '',
    },
  ],
  wait: [
    'Block until something happens in your run. Each event is returned once',
    { untilNeeded: 'Sleep until you are needed, or all has ended' },
  ],
  status: ['See what needs you, and each worker', {}],
  results: ['See how everything came out, and what to merge', { wait: 'Block until no work is left' }],
  run_report: ['The run as Markdown, for a pull request', {}],
  reply: ['Answer a question', { name: '', answer: '', question: 'Its id, in place of name' }],
  tell: ['Send a worker a message', { name: '', text: '', inject: 'Also type at its prompt, to wake it' }],
  dispatch: ['Give a worker its next task', { name: '', task: '', check: '', inject: 'Also type at its prompt, to wake it' }],
  dispatch_show: ['Read a dispatch whole: task, report, checks, refusals', { name: "Or a dispatch's id" }],
  output: ["Read the last lines of a worker's screen", { name: '', lines: '', check: 'Of its newest check' }],
  diff: ["Read a worktree's change", { name: '', stat: '' }],
  merge: ['Land work on your branch, once the checks pass there', { name: '', names: '', all: '' }],
  task_list: ['See why each task waits', {}],
  task_approve: ["Open a task's gate, or release held work", { name: '', text: '' }],
  task_retry: ['Try a task again; with a note, also one that succeeded', { name: '', all: '', note: '', check: '' }],
  task_cancel: ['Cancel a task, or all', { name: '', all: '' }],
  retry: ['Dispatch the same task again', { name: '', note: '', onto: 'A branch to put its change on' }],
  restart: ['Launch a worker that exited again', { name: '' }],
  accept: ['Settle a dispatch with a report that was refused', { refusal: '' }],
  stop: ['Stop a dispatch and its process', { name: '' }],
  abandon: ['End a dispatch, and leave its process', { name: '' }],
  close: ['End workers and close their panes', { names: '', all: '', finished: 'All whose dispatch has ended', force: '' }],
  run_takeover: ['Coordinate a run that has lost its coordinator', {}],
  run_join: ['Steer a run beside its coordinator', {}],
};

interface Shape {
  type?: unknown;
  enum?: unknown;
  items?: Shape;
  anyOf?: Shape[];
}

/** Keeps only a schema's type, enum and items. Of a union, only the first member is kept. */
function simplified({ type, anyOf: [first] = [], enum: choices, items }: Shape): Shape {
  return type === undefined && first ? simplified(first) : { type, enum: choices, items: items && simplified(items) };
}

export function compactTools(isForCoordinator: boolean): Tool[] {
  return Object.entries({ ...FOR_WORKERS, ...(isForCoordinator && FOR_COORDINATORS) }).map(([name, [description, params]]) => {
    const { inputSchema, annotations } = toolOf(name as Method);
    // Suggested commands name the run whenever it is not the caller's newest, so the tools must take `run`.
    const run = name in FOR_COORDINATORS && 'run' in (inputSchema.properties ?? {}) && { run: '' };
    const properties = Object.entries({ ...params, ...run }).map(([key, words]) => [
      key,
      { ...simplified(inputSchema.properties?.[key] as Shape), description: words || undefined },
    ]);
    const { required } = inputSchema;
    return {
      name,
      description,
      inputSchema: { type: 'object', properties: Object.fromEntries(properties), required },
      annotations,
    };
  });
}
