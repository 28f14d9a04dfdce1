// The verbs that bring workers into a run, and take them out.

import type { ExistingProcess } from '../../../protocol/placement.ts';
import { START, TERMS } from '../../../protocol/terms.ts';
import type { Invocation } from '../invocation.ts';
import { flagsFor, optionsFrom, pathIn } from '../options.ts';
import { renderStarted } from '../render/changes.ts';
import { describePlace } from '../render/dispatch.ts';
import type { Option } from '../syntax.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';

const EXISTING: Record<string, Option> = {
  pane: { value: 'ID', help: 'The foreground process of this pane: %3 in tmux, w1:p2 in herdr' },
  pid: { value: 'N', help: 'This process, in any terminal or none' },
  'tmux-socket': { value: 'PATH', help: TERMS.tmuxSocket.help },
};

function existingOf(args: Invocation): ExistingProcess {
  if (args.has('pane') === args.has('pid')) throw args.usageError(`${args.verb.name} needs --pane %N or --pid N, and not both.`);
  return {
    pane: args.value('pane'),
    pid: args.integer('pid'),
    tmuxSocket: args.has('tmux-socket') ? pathIn(args, 'tmux-socket') : undefined,
  };
}

export const workerVerbs: Verb[] = [
  {
    name: 'start',
    summary: 'Start a worker, in a window or in the background',
    operands: ['NAME'],
    takesCommand: true,
    options: { task: { value: 'TEXT', help: "The worker's first task" }, ...flagsFor(START), ...RUN_OPTION },
    example: "saidso start api --task 'Add a /health endpoint' --agent claude",
    run(args) {
      const params = { name: args.operand(0), ...optionsFrom(args, START), transient: true, short: args.short };
      return args.show('start', { ...params, task: args.text(args.value('task')) }, renderStarted);
    },
  },
  {
    name: 'adopt',
    summary: 'Make a worker of an agent that already runs',
    operands: ['NAME'],
    options: { ...EXISTING, host: { value: 'LINK', help: 'The linked host that the process is on' }, ...RUN_OPTION },
    example: 'saidso adopt api --pane %3',
    run(args) {
      const params = { name: args.operand(0), ...existingOf(args), host: args.value('host'), transient: true };
      return args.show('adopt', params, ({ worker }) => `adopted ${worker.name}: ${describePlace(worker)}`);
    },
  },
  {
    name: 'rebind',
    summary: 'Hand a worker and its task to a new process',
    operands: ['NAME'],
    options: { ...EXISTING, ...RUN_OPTION },
    example: 'saidso rebind api --pane %3',
    run(args) {
      const params = { name: args.operand(0), ...existingOf(args) };
      return args.show('rebind', params, ({ worker }) => `rebound ${worker.name}: ${describePlace(worker)}`);
    },
  },
  {
    name: 'release',
    summary: "Free an idle worker's name, and leave its process running",
    operands: ['NAME'],
    options: RUN_OPTION,
    example: 'saidso release api',
    run: (args) => args.show('release', { name: args.operand(0) }, ({ worker }) => `released ${worker.name}`),
  },
];
