// Turns the settings of one task into its spec.
import type * as z from 'zod';
import { AGENTS } from '../../protocol/agents.ts';
import { type TaskSpec, taskSpec } from '../../protocol/tasks.ts';
import { jsonIn, type Origin, pathFrom, textIn } from './files.ts';
import { TASK_KEYS, type TaskKey } from './keys.ts';
import { invalid, shown } from './mistakes.ts';
import type { PlannedTask } from './plan.ts';
import type { Names, Setting, Settings } from './values.ts';

const EXCLUSIVE_KEYS: [TaskKey, TaskKey][] = [
  ['task', 'task-file'],
  ['command', 'args'],
  ['split', 'background'],
  ['split', 'tmux-session'],
  ['split', 'host'],
];

function requireCoherent(name: string, line: number, settings: Settings): void {
  for (const [one, other] of EXCLUSIVE_KEYS) {
    const [first, second] = [settings.get(one), settings.get(other)];
    if (!first || !second) continue;
    const message = `The task ${shown(name)} has ${one}, which cannot go with ${other} on line ${second.line}.`;
    throw invalid(first.line, message, 'Keep one of the two. In a task, null removes a default.');
  }
  if (!settings.has('task') && !settings.has('task-file')) {
    throw invalid(line, `The task ${shown(name)} has no text.`, 'Indent `task: WHAT TO DO` under it, or `task-file: PATH`.');
  }
  if (settings.has('agent')) return;
  for (const key of ['args', 'coordinator'] as const) {
    const stray = settings.get(key);
    if (stray)
      throw invalid(
        stray.line,
        `${key} goes with agent, and the task ${shown(name)} has none.`,
        `Name an agent, or remove ${key}. A program's arguments go in its command.`,
      );
  }
  if (!(settings.get('command')?.value as string[] | undefined)?.length) {
    const next = `Give it, or defaults, \`agent: ${AGENTS[0]}\` or \`command: [PROGRAM, ARGUMENT]\`.`;
    throw invalid(line, `The task ${shown(name)} has nothing to run.`, next);
  }
}

function fieldValueOf(key: TaskKey, { value, line }: Setting, origin: Origin, isLocal: boolean): unknown {
  switch (key) {
    case 'task-file':
      return textIn(pathFrom(origin, value as string), line);
    case 'schema':
      return typeof value === 'string' ? jsonIn(pathFrom(origin, value), line) : value;
    case 'cwd':
    case 'tmux-socket':
      return isLocal ? pathFrom(origin, value as string) : value;
    case 'after':
      return [...(value as Names).keys()];
    default:
      return value;
  }
}

/** Completes "KEY …". */
function flawOf(issue: z.core.$ZodIssue): string {
  if (/^(is|holds|starts) /.test(issue.message)) return issue.message;
  if (issue.code === 'too_big') return `is over its limit of ${issue.maximum}`;
  if (issue.code === 'too_small') return issue.origin === 'string' ? 'is empty' : `is less than ${issue.minimum}`;
  return `cannot be used: ${issue.message}`;
}

export function plannedTask(name: string, line: number, settings: Settings, origin: Origin): PlannedTask {
  requireCoherent(name, line, settings);
  const isLocal = !settings.has('host');
  const fields: Partial<Record<keyof TaskSpec, unknown>> = isLocal ? { name, cwd: pathFrom(origin, '.') } : { name };
  const lines: PlannedTask['lines'] = { name: line };
  for (const [key, setting] of settings) {
    const value = fieldValueOf(key, setting, origin, isLocal);
    const { field, kind } = TASK_KEYS[key];
    if ((kind === 'names' || kind === 'words') && (value as string[]).length === 0) continue;
    fields[field] = value;
    lines[field] = setting.line;
  }
  const parsed = taskSpec.safeParse(fields);
  if (!parsed.success) {
    const issue = parsed.error.issues[0] as z.core.$ZodIssue;
    const [key, setting] = [...settings].find(([each]) => TASK_KEYS[each].field === issue.path[0]) ?? [];
    const next = `Change it, or remove the key. ${key}: ${key && TASK_KEYS[key].description}.`;
    throw invalid(
      setting?.line ?? line,
      `In the task ${shown(name)}, ${key ?? String(issue.path[0])} ${flawOf(issue)}.`,
      key ? next : 'Change it.',
    );
  }
  const after = settings.get('after')?.value as Names | undefined;
  return { spec: parsed.data, line, lines, afterLines: [...(after?.values() ?? [])] };
}
