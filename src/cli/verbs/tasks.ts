import type { Task } from '../../../protocol/tasks.ts';
import { plural } from '../../text/plural.ts';
import { pageWidth } from '../render/table.ts';
import { renderTaskList, taskLine } from '../render/tasks.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';
import { GRACE_OPTION } from './dispatches.ts';
import { LAUNCH_OPTIONS, launchOf } from './workers.ts';

function renderTask({ task }: { task: Task }): string {
  return taskLine(task);
}

export const taskVerbs: Verb[] = [
  {
    name: 'task add',
    summary: 'Add a task, for which a worker is started when its turn comes',
    operands: ['NAME', 'TEXT'],
    takesCommand: true,
    options: {
      after: { value: 'A,B', help: 'The tasks that must succeed first', repeats: true },
      gate: { value: 'QUESTION', help: 'When its turn comes, wait for `task approve`' },
      retries: { value: 'N', help: 'Try it again this often if it fails (default: 0)' },
      ...LAUNCH_OPTIONS,
      'close-on-done': { help: 'Ignored: the worker of a task is always closed' },
    },
    example: "saidso task add api 'Add POST /orders' --after schema --agent claude --worktree --check 'npm test'",
    async run(args) {
      const params = { after: args.list('after'), gate: args.value('gate'), retries: args.integer('retries'), ...launchOf(args) };
      args.print(await args.call('task_add', { ...params, task: args.text(args.operand(1)) }), renderTask);
    },
  },
  {
    name: 'task list',
    summary: 'Draw the tasks as a tree, with why each waits',
    operands: [],
    options: RUN_OPTION,
    example: 'saidso task list',
    async run(args) {
      args.print(await args.call('task_list', { run: args.value('run') }), (list) => renderTaskList(list, pageWidth()));
    },
  },
  {
    name: 'task approve',
    summary: "Open a task's gate; TEXT goes into its brief",
    operands: ['NAME', '[TEXT]'],
    options: RUN_OPTION,
    example: "saidso task approve ship 'To staging only'",
    async run(args) {
      const params = { name: args.operand(0), text: args.text(args.operands[1]), run: args.value('run') };
      args.print(await args.call('task_approve', params), renderTask);
    },
  },
  {
    name: 'task retry',
    summary: 'Give a task another attempt, in the same worktree',
    operands: ['NAME'],
    options: {
      note: { value: 'TEXT', help: 'What to do differently. With it, a task that succeeded can be sent back too' },
      ...RUN_OPTION,
    },
    example: "saidso task retry api --note 'Use cents, not floats'",
    async run(args) {
      const params = { name: args.operand(0), note: args.text(args.value('note')), run: args.value('run') };
      args.print(await args.call('task_retry', params), renderTask);
    },
  },
  {
    name: 'task cancel',
    summary: 'Cancel a task, and stop it if it runs',
    operands: ['[NAME]'],
    options: { all: { help: 'Every task that has not ended' }, ...GRACE_OPTION, ...RUN_OPTION },
    example: 'saidso task cancel api',
    async run(args) {
      const [name] = args.operands;
      if ((name === undefined) === !args.has('all')) throw args.misuse('task cancel needs NAME or --all, and not both.');
      const params = { name, all: args.has('all'), graceMs: args.durationMs('grace'), run: args.value('run') };
      args.print(
        await args.call('task_cancel', params),
        ({ tasks }) => tasks.map(taskLine).join('\n') || 'Every task has ended.',
      );
    },
  },
  {
    name: 'run jobs',
    summary: 'Set how many tasks run at once; 0 pauses',
    operands: ['N'],
    options: RUN_OPTION,
    example: 'saidso run jobs 8',
    async run(args) {
      args.print(
        await args.call('run_jobs', { jobs: args.wholeNumber('run jobs', args.operand(0)), run: args.value('run') }),
        ({ run, jobs }) =>
          jobs === 0
            ? `run ${run.name} is paused: tasks that run go on, and no other starts`
            : `run ${run.name} runs ${plural(jobs, 'task')} at once`,
      );
    },
  },
];
