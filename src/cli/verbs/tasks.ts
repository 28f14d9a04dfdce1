import type { Task } from '../../../protocol/tasks.ts';
import { EVERY_SCOPE } from '../../../protocol/terms.ts';
import { plural } from '../../text/plural.ts';
import { flagsFor, GRACE_OPTION, optionsFrom, RETRY_OPTIONS, retryOf } from '../options.ts';
import { pageWidth } from '../render/table.ts';
import { renderRetries, renderTaskList, taskLine } from '../render/tasks.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';

function renderTask({ task }: { task: Task }): string {
  return taskLine(task);
}

export const taskVerbs: Verb[] = [
  {
    name: 'task add',
    summary: 'Add a task, for which a worker is started when its turn comes',
    operands: ['NAME', 'TEXT'],
    takesCommand: true,
    options: { ...flagsFor(EVERY_SCOPE), ...RUN_OPTION },
    example: "saidso task add api 'Add POST /orders' --after schema --agent claude --worktree --check 'npm test'",
    async run(args) {
      const params = { name: args.operand(0), ...optionsFrom(args, EVERY_SCOPE), run: args.value('run'), transient: true };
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
    summary: 'The same as retry; or with --all, for every task that failed or was cancelled',
    operands: ['[NAME]'],
    options: { all: { help: 'Every planned task that failed or was cancelled' }, ...RETRY_OPTIONS },
    example: "saidso task retry api --note 'Use cents, not floats'",
    async run(args) {
      const [name] = args.operands;
      if ((name === undefined) === !args.has('all')) throw args.misuse('task retry needs NAME or --all, and not both.');
      args.print(await args.call('task_retry', { name, all: args.has('all'), ...retryOf(args) }), renderRetries);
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
