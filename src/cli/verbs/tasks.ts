import type { Result } from '../../../protocol/methods.ts';
import { RUN_TERM_LIST } from '../../../protocol/run-terms.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { EVERY_SCOPE } from '../../../protocol/terms.ts';
import { oneLine } from '../../text/describe.ts';
import { describeDuration } from '../../text/duration.ts';
import { plural } from '../../text/plural.ts';
import { flagsFor, GRACE_OPTION, optionsFrom, RETRY_OPTIONS, RUN_FLAGS, retryOf, runOptionsFrom } from '../options.ts';
import { pageWidth } from '../render/table.ts';
import { renderRetries, renderTaskList, taskLine } from '../render/tasks.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';

function renderTask({ task }: { task: Task }): string {
  return taskLine(task);
}

function renderSettings(result: Result<'run_set'>): string {
  const set = RUN_TERM_LIST.filter(
    ([name, term]) => result[name] !== null && (term.form !== 'duration' || result[name] !== term.default),
  );
  const settings = set.map(
    ([name, { key, form }]) =>
      `${key} ${form === 'duration' ? describeDuration(Number(result[name])) : oneLine(String(result[name]))}`,
  );
  return `run ${result.run.name}: ${settings.join(', ')}`;
}

export const taskVerbs: Verb[] = [
  {
    name: 'task add',
    summary: 'Add one task, which starts when its turn comes',
    operands: ['NAME', 'TEXT'],
    takesCommand: true,
    options: { ...flagsFor(EVERY_SCOPE), ...RUN_OPTION },
    example: "saidso task add api 'Add POST /orders' --after schema --agent claude",
    run(args) {
      const params = { name: args.operand(0), ...optionsFrom(args, EVERY_SCOPE), transient: true };
      return args.show('task_add', { ...params, task: args.text(args.operand(1)) }, renderTask);
    },
  },
  {
    name: 'task list',
    summary: 'Draw the tasks as a tree, with why each waits',
    operands: [],
    options: RUN_OPTION,
    example: 'saidso task list',
    run: (args) => args.show('task_list', {}, (list) => renderTaskList(list, pageWidth())),
  },
  {
    name: 'task approve',
    summary: "Release held work, or open a task's gate. TEXT goes into the task's brief",
    operands: ['NAME', '[TEXT]'],
    options: RUN_OPTION,
    example: "saidso task approve ship 'To staging only'",
    run: (args) => args.show('task_approve', { name: args.operand(0), text: args.text(args.operands[1]) }, renderTask),
  },
  {
    name: 'task retry',
    summary: 'Try a task again, or with --all every failed one. With a name it is the same as retry',
    operands: ['[NAME]'],
    options: { all: { help: 'Every planned task that failed or was cancelled' }, ...RETRY_OPTIONS },
    example: "saidso task retry api --note 'Use cents, not floats'",
    run: (args) => args.show('task_retry', { ...args.nameOrAll, ...retryOf(args) }, renderRetries),
  },
  {
    name: 'task cancel',
    summary: 'Cancel a task, and stop it if it runs',
    operands: ['[NAME]'],
    options: { all: { help: 'Every task that has not ended' }, ...GRACE_OPTION, ...RUN_OPTION },
    example: 'saidso task cancel api',
    run(args) {
      const params = { ...args.nameOrAll, graceMs: args.durationMs('grace') };
      return args.show('task_cancel', params, ({ tasks }) => tasks.map(taskLine).join('\n') || 'Every task has ended.');
    },
  },
  {
    name: 'run set',
    summary: 'Set options of a whole run, and show them',
    operands: [],
    options: { ...RUN_FLAGS, ...RUN_OPTION },
    example: 'saidso run set --check-jobs 2',
    run: (args) => args.show('run_set', { ...runOptionsFrom(args), transient: true }, renderSettings),
  },
  {
    name: 'run jobs',
    summary: 'Set how many tasks run at once; 0 pauses',
    operands: ['N'],
    options: RUN_OPTION,
    example: 'saidso run jobs 8',
    run: (args) =>
      args.show('run_jobs', { jobs: args.wholeNumber('run jobs', args.operand(0)) }, ({ run, jobs }) =>
        jobs === 0
          ? `run ${run.name} is paused: tasks that run go on, and no other starts`
          : `run ${run.name} runs ${plural(jobs, 'task')} at once`,
      ),
  },
];
