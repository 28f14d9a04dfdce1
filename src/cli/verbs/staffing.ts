// The verbs that bring workers into a run, and take them out.

import { resolve } from 'node:path';
import { AGENTS } from '../../../protocol/agents.ts';
import type { ExistingProcess } from '../../../protocol/placement.ts';
import type { Invocation } from '../invocation.ts';
import { describePlace, dispatchLine } from '../render/dispatch.ts';
import { lines } from '../render/style.ts';
import { type Option, RUN_OPTION, type Verb } from '../verb.ts';
import { TIMING_OPTIONS, timingOf } from './dispatches.ts';

const HOST: Record<string, Option> = { host: { value: 'LINK', help: 'On the host behind this link' } };
const TMUX_SOCKET: Record<string, Option> = {
  'tmux-socket': { value: 'PATH', help: 'The tmux server (default: your own, else the default one)' },
};
const EXISTING: Record<string, Option> = {
  pane: { value: '%N', help: 'The foreground process of this tmux pane' },
  pid: { value: 'N', help: 'This process, in any terminal or none' },
  ...TMUX_SOCKET,
};

function tmuxSocketOf(typed: Invocation): string | undefined {
  const path = typed.value('tmux-socket');
  return path === undefined || typed.has('host') ? path : resolve(path);
}

function existingOf(typed: Invocation): ExistingProcess {
  if (typed.has('pane') === typed.has('pid')) throw typed.misuse(`${typed.verb.name} needs --pane %N or --pid N, and not both.`);
  return { pane: typed.value('pane'), pid: typed.integer('pid'), tmuxSocket: tmuxSocketOf(typed) };
}

export const staffingVerbs: Verb[] = [
  {
    name: 'start',
    summary: 'Start a worker in a new tmux window, or in the background',
    operands: ['NAME'],
    takesCommand: true,
    options: {
      task: { value: 'TEXT', help: 'Its first task' },
      agent: { value: 'AGENT', help: `One of ${AGENTS.join(', ')}, wired to saidso. Words after -- are passed to it` },
      coordinator: { help: "Offer that agent the coordinator's MCP tools too" },
      background: { help: 'A process with a log file, in place of a window' },
      cwd: { value: 'DIR', help: 'Its working directory (default: yours)' },
      'tmux-session': { value: 'NAME', help: 'Open the window in this session, created if need be' },
      ...TMUX_SOCKET,
      ...HOST,
      ...TIMING_OPTIONS,
      ...RUN_OPTION,
    },
    example: "saidso start api --task 'Add a /health endpoint' --agent claude",
    async run(typed) {
      const agent = typed.choice('agent', AGENTS);
      if (!agent && typed.command.length === 0) throw typed.misuse('start needs --agent AGENT, or a command after --.');
      if (!agent && typed.has('coordinator')) throw typed.misuse('--coordinator goes with --agent.');
      const result = await typed.call('start', {
        name: typed.operand(0),
        command: typed.command,
        agent,
        coordinator: typed.has('coordinator'),
        background: typed.has('background'),
        cwd: typed.value('cwd'),
        tmuxSession: typed.value('tmux-session'),
        tmuxSocket: tmuxSocketOf(typed),
        host: typed.value('host'),
        run: typed.value('run'),
        transient: true,
        ...timingOf(typed),
        task: typed.text(typed.value('task')),
      });
      typed.print(result, ({ worker, dispatch }) =>
        lines(`started ${worker.name}: ${describePlace(worker)}`, dispatch && dispatchLine(dispatch)),
      );
    },
  },
  {
    name: 'adopt',
    summary: 'Make a worker of an agent that already runs',
    operands: ['NAME'],
    options: { ...EXISTING, ...HOST, ...RUN_OPTION },
    example: 'saidso adopt api --pane %3',
    async run(typed) {
      const params = {
        name: typed.operand(0),
        ...existingOf(typed),
        host: typed.value('host'),
        run: typed.value('run'),
        transient: true,
      };
      typed.print(await typed.call('adopt', params), ({ worker }) => `adopted ${worker.name}: ${describePlace(worker)}`);
    },
  },
  {
    name: 'rebind',
    summary: 'Hand a worker, and its dispatch, to a new process',
    operands: ['NAME'],
    options: { ...EXISTING, ...RUN_OPTION },
    example: 'saidso rebind api --pane %3',
    async run(typed) {
      const params = { name: typed.operand(0), ...existingOf(typed), run: typed.value('run') };
      typed.print(await typed.call('rebind', params), ({ worker }) => `rebound ${worker.name}: ${describePlace(worker)}`);
    },
  },
  {
    name: 'release',
    summary: 'Unpin an idle worker and free its name; its process lives on',
    operands: ['NAME'],
    options: RUN_OPTION,
    example: 'saidso release api',
    async run(typed) {
      typed.print(
        await typed.call('release', { name: typed.operand(0), run: typed.value('run') }),
        ({ worker }) => `released ${worker.name}`,
      );
    },
  },
];
