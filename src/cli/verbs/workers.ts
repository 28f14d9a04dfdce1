// The verbs that bring workers into a run, and take them out.

import { resolve } from 'node:path';
import { AGENTS } from '../../../protocol/agents.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { ExistingProcess } from '../../../protocol/placement.ts';
import type { Invocation } from '../invocation.ts';
import { renderStarted } from '../render/changes.ts';
import { describePlace } from '../render/dispatch.ts';
import type { Option } from '../syntax.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';
import { DEMAND_OPTIONS, demandsOf, TIMING_OPTIONS, timingOf } from './dispatches.ts';

const HOST: Record<string, Option> = { host: { value: 'LINK', help: 'On the host behind this link' } };
const TMUX_SOCKET: Record<string, Option> = {
  'tmux-socket': { value: 'PATH', help: 'The tmux server (default: your own, else the default one)' },
};
const EXISTING: Record<string, Option> = {
  pane: { value: 'ID', help: 'The foreground process of this pane: %3 in tmux, w1:p2 in herdr' },
  pid: { value: 'N', help: 'This process, in any terminal or none' },
  ...TMUX_SOCKET,
};

export const LAUNCH_OPTIONS: Record<string, Option> = {
  agent: { value: 'AGENT', help: `One of ${AGENTS.join(', ')}, wired to saidso. Words after -- are passed to it` },
  coordinator: { help: "Offer that agent the coordinator's MCP tools too" },
  background: { help: 'A process with a log file, in place of a window' },
  split: { help: 'A pane beside yours, in place of a window' },
  'close-on-done': { help: 'Close it 5s after its dispatch is final' },
  cwd: { value: 'DIR', help: 'Its working directory (default: yours)' },
  worktree: { help: 'Run it in a git worktree of its own, on a new branch' },
  base: { value: 'REF', help: 'Where that branch begins (default: the HEAD of --cwd)' },
  setup: { value: 'CMD', help: 'A shell line that must exit 0 before its command runs' },
  'setup-timeout': { value: 'D', help: 'How long that may take (default: 10m)' },
  ...DEMAND_OPTIONS,
  'tmux-session': { value: 'NAME', help: 'Open the window in this session, created if need be' },
  ...TMUX_SOCKET,
  ...HOST,
  ...TIMING_OPTIONS,
  ...RUN_OPTION,
};

function tmuxSocketOf(args: Invocation): string | undefined {
  const path = args.value('tmux-socket');
  return path === undefined || args.has('host') ? path : resolve(path);
}

function existingOf(args: Invocation): ExistingProcess {
  if (args.has('pane') === args.has('pid')) throw args.misuse(`${args.verb.name} needs --pane %N or --pid N, and not both.`);
  return { pane: args.value('pane'), pid: args.integer('pid'), tmuxSocket: tmuxSocketOf(args) };
}

/** The name and the flags that `start` and `task add` share. */
export function launchOf(args: Invocation): Omit<Params<'start'>, 'task' | 'short'> {
  const agent = args.choice('agent', AGENTS);
  if (!agent && args.command.length === 0) throw args.misuse(`${args.verb.name} needs --agent AGENT, or a command after --.`);
  if (!agent && args.has('coordinator')) throw args.misuse('--coordinator goes with --agent.');
  const elsewhere = ['background', 'host', 'tmux-session'].find((option) => args.has(option));
  if (elsewhere && args.has('split'))
    throw args.misuse(`--split opens beside your own pane, so it cannot go with --${elsewhere}.`);
  return {
    name: args.operand(0),
    command: args.command,
    agent,
    coordinator: args.has('coordinator'),
    background: args.has('background'),
    split: args.has('split') || undefined,
    closeOnDone: args.has('close-on-done') || undefined,
    cwd: args.value('cwd'),
    worktree: args.has('worktree') || undefined,
    base: args.value('base'),
    setup: args.value('setup'),
    setupTimeoutMs: args.durationMs('setup-timeout'),
    ...demandsOf(args),
    tmuxSession: args.value('tmux-session'),
    tmuxSocket: tmuxSocketOf(args),
    host: args.value('host'),
    run: args.value('run'),
    transient: true,
    ...timingOf(args),
  };
}

export const workerVerbs: Verb[] = [
  {
    name: 'start',
    summary: 'Start a worker in a new window of tmux or herdr, or in the background',
    operands: ['NAME'],
    takesCommand: true,
    options: {
      task: { value: 'TEXT', help: 'Its first task' },
      ...LAUNCH_OPTIONS,
    },
    example: "saidso start api --task 'Add a /health endpoint' --agent claude",
    async run(args) {
      const result = await args.call('start', { ...launchOf(args), short: args.short, task: args.text(args.value('task')) });
      args.print(result, renderStarted);
    },
  },
  {
    name: 'adopt',
    summary: 'Make a worker of an agent that already runs',
    operands: ['NAME'],
    options: { ...EXISTING, ...HOST, ...RUN_OPTION },
    example: 'saidso adopt api --pane %3',
    async run(args) {
      const params = {
        name: args.operand(0),
        ...existingOf(args),
        host: args.value('host'),
        run: args.value('run'),
        transient: true,
      };
      args.print(await args.call('adopt', params), ({ worker }) => `adopted ${worker.name}: ${describePlace(worker)}`);
    },
  },
  {
    name: 'rebind',
    summary: 'Hand a worker, and its dispatch, to a new process',
    operands: ['NAME'],
    options: { ...EXISTING, ...RUN_OPTION },
    example: 'saidso rebind api --pane %3',
    async run(args) {
      const params = { name: args.operand(0), ...existingOf(args), run: args.value('run') };
      args.print(await args.call('rebind', params), ({ worker }) => `rebound ${worker.name}: ${describePlace(worker)}`);
    },
  },
  {
    name: 'release',
    summary: 'Unpin an idle worker and free its name; its process lives on',
    operands: ['NAME'],
    options: RUN_OPTION,
    example: 'saidso release api',
    async run(args) {
      args.print(
        await args.call('release', { name: args.operand(0), run: args.value('run') }),
        ({ worker }) => `released ${worker.name}`,
      );
    },
  },
];
