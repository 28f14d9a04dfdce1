// Reads the top of a plan: jobs, defaults and tasks.
import { name as taskName } from '../../protocol/fields.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { withDefaults } from './defaults.ts';
import type { Origin } from './files.ts';
import { IGNORED_KEY, isTaskKey, PLAN_KEYS } from './keys.ts';
import { invalid, mebibytes, SPLIT_THE_PLAN, shown, tooMuch } from './mistakes.ts';
import type { Plan, PlannedTask } from './plan.ts';
import { plannedTask } from './specs.ts';
import type { Entry, Tree } from './tree.ts';
import { unknownPlanKey } from './unknown-keys.ts';
import { countOf, describe, isNull, type Settings, settingOf, settingsOf } from './values.ts';

const SHAPE = 'Write `tasks:`, and indented under it each task as `NAME: { task: WHAT TO DO, agent: claude }`, with no dash.';

function jobsOf(entry: Entry | undefined): number | undefined {
  if (!entry || isNull(entry.value)) return undefined;
  if (entry.value.kind !== 'leaf')
    throw invalid(entry.line, `jobs is how many tasks run at once, and not ${describe(entry.value)}.`, SHAPE);
  const jobs = countOf(entry);
  if (jobs <= LIMITS.tasksPerRun) return jobs;
  throw invalid(entry.line, `jobs is over its limit of ${LIMITS.tasksPerRun}.`, 'Give a smaller number.');
}

function defaultsOf(entry: Entry | undefined): Settings {
  if (!entry || isNull(entry.value)) return new Map();
  if (entry.value.kind === 'map') return settingsOf(entry.value);
  throw invalid(
    entry.line,
    `defaults takes a map, and not ${describe(entry.value)}.`,
    'Write, for example, defaults: { agent: claude }',
  );
}

function entriesOf(tasks: Entry | undefined, planLine: number): Entry[] {
  if (tasks && tasks.value.kind !== 'map' && !isNull(tasks.value)) {
    throw invalid(tasks.line, `tasks takes a map of names to tasks, and not ${describe(tasks.value)}.`, SHAPE);
  }
  const entries = tasks?.value.kind === 'map' ? [...tasks.value.entries.values()] : [];
  if (entries.length === 0) throw invalid(tasks?.line ?? planLine, 'There are no tasks.', SHAPE);
  const extra = entries[LIMITS.tasksPerRun];
  if (extra)
    throw tooMuch(
      extra.line,
      `There are ${entries.length} tasks, and a run holds ${LIMITS.tasksPerRun}.`,
      `${SPLIT_THE_PLAN} Give each a run of its own.`,
    );
  return entries;
}

function requireName({ key, line }: Entry): void {
  const flaw = key === key.trim() ? taskName.safeParse(key).error?.issues[0]?.message : 'starts or ends with a space';
  if (flaw) throw invalid(line, `The name ${shown(key)} ${flaw}.`, 'Name a task with one short word, such as add-orders.');
}

function ownSettingsOf(entry: Entry): Settings {
  const { key, line, value } = entry;
  if (value.kind === 'map') return settingsOf(value);
  if (value.kind === 'list') {
    const next = isTaskKey(key)
      ? `If ${key} belongs to the task above, indent it further.`
      : 'Write its keys under it with no dashes. A command goes in `command:`.';
    throw invalid(line, `The task ${shown(key)} is a list, and not a map or a text.`, next);
  }
  const text = settingOf('task', entry);
  return new Map(text.value === undefined ? [] : [['task', text]]);
}

export function readSections(root: Tree | undefined, origin: Origin): Omit<Plan, 'source'> {
  if (!root) throw invalid(1, 'It is empty.', SHAPE);
  if (root.kind !== 'map') throw invalid(root.line, `A plan is a map with the key tasks, and not ${describe(root)}.`, SHAPE);
  for (const [key, entry] of root.entries) {
    if (!Object.hasOwn(PLAN_KEYS, key) && !IGNORED_KEY.test(key)) throw unknownPlanKey(entry);
  }
  const jobs = jobsOf(root.entries.get('jobs'));
  const defaults = defaultsOf(root.entries.get('defaults'));
  let bytes = 0;
  let edges = 0;
  const tasks = entriesOf(root.entries.get('tasks'), root.line).map((entry): PlannedTask => {
    const { key: name, line } = entry;
    requireName(entry);
    const task = plannedTask(name, line, withDefaults(name, ownSettingsOf(entry), defaults), origin);
    bytes += Buffer.byteLength(JSON.stringify(task.spec));
    edges += task.afterLines.length;
    if (bytes > LIMITS.planExpandedBytes) {
      const message = `With their defaults and files, the tasks up to here are longer than ${mebibytes(LIMITS.planExpandedBytes)}.`;
      throw tooMuch(line, message, `${SPLIT_THE_PLAN} Or have tasks name a long text's file for their workers to read.`);
    }
    if (edges > LIMITS.planEdges) {
      const next = 'Where many tasks wait for many, put one task between the two groups.';
      throw tooMuch(line, `The after lists up to here hold more than ${LIMITS.planEdges} names.`, next);
    }
    return task;
  });
  return { jobs, tasks };
}
