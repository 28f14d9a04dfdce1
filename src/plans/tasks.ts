// Reads the sections of a plan, and turns each task into its spec.

import { isMap, isScalar, isSeq, type Node, type Scalar, type YAMLMap } from 'yaml';
import type * as z from 'zod';
import { AGENTS } from '../../protocol/agents.ts';
import type { SaidsoError } from '../../protocol/errors.ts';
import { name as taskName } from '../../protocol/fields.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { runOptionShape } from '../../protocol/options.ts';
import { RUN_TERM_LIST, type RunOptions } from '../../protocol/run-terms.ts';
import { type TaskSpec, taskSpec } from '../../protocol/tasks.ts';
import type { Notation } from '../../protocol/terms.ts';
import { hasProgram, optionErrorIn } from '../rules/options.ts';
import { mebibytes } from '../text/bytes.ts';
import { didYouMean } from '../text/suggest.ts';
import { type Setting, type Settings, withDefaults } from './defaults.ts';
import type { Entry, PlanDocument } from './document.ts';
import { invalid, limitExceeded, QUOTE, quoted, SPLIT_THE_PLAN } from './errors.ts';
import { jsonIn, type Origin, pathFrom, textIn } from './files.ts';
import { IGNORED_KEY, type Key, PLAN_KEYS, REVIEW_KEYS, TASK_KEYS, VALUE_FORMATS } from './keys.ts';
import type { Plan, PlannedTask } from './plan.ts';

const SHAPE = 'Write `tasks:`, and indented under it each task as `NAME: { task: WHAT TO DO, agent: claude }`, with no dash.';

function describe(node: Node | null): string {
  return isScalar(node) ? quoted(node.source ?? '') : isSeq(node) ? 'a list' : 'a map';
}

function isNull(node: Node | null | undefined): boolean {
  return !node || (isScalar(node) && node.value === null);
}

/** `where` completes "… has no key". */
function requireKnown(document: PlanDocument, { key }: Entry, where: string, known: string[]): void {
  if (known.includes(key.value)) return;
  const message = `${where} has no key ${quoted(key.value)}.${didYouMean(key.value.slice(0, 100), known)}`;
  throw invalid(
    document.lineOf(key),
    message,
    `Its keys are ${known.join(', ')}. ${key.value.includes(' ') ? QUOTE : 'Check the indentation too.'}`,
  );
}

function settingOf(document: PlanDocument, name: string, form: Notation, { key, value }: Entry): Setting {
  const [line, node] = [document.lineOf(key), value as Node];
  if (form === 'reviewer' && isMap(node)) return { line, value: settingsIn(document, node, 'A review', REVIEW_KEYS) };
  if (['text', 'path', 'patterns', 'words', 'variables'].includes(form))
    document.refuseAccidentalComments(node, ({ value, source }) => value !== null || source === '');
  // An unquoted `$ref: #/$defs/item` would lose its value to a comment.
  if (form === 'schema') document.refuseAccidentalComments(node, (scalar) => scalar === node || scalar.source === '');
  // To YAML a lone tilde is null, but `cwd: ~` means the home folder.
  const written = name === 'cwd' && (node as Scalar).source === '~' ? '~' : document.asWritten(node);
  if (written === null) return { line, value: undefined };
  const { wanted, read } = VALUE_FORMATS[form];
  const { success, data } = read.safeParse(written);
  if (!success || (name === 'gate' && /^(false|no|off)$/i.test(data as string))) {
    const suggestion = form === 'agent' || form === 'reviewer' ? didYouMean(String(written).slice(0, 100), AGENTS) : '';
    throw invalid(
      line,
      `${name} takes ${name === 'gate' ? 'a question' : wanted}, and not ${describe(node)}.${suggestion}`,
      `For none, write ${name}: null.${isScalar(node) ? '' : ` ${QUOTE}`}`,
    );
  }
  const itemLines = isSeq(node) ? node.items.map((item) => document.lineOf(item as Node)) : undefined;
  return { line, value: form === 'schema' && isMap(node) ? document.asJson(node) : data, itemLines };
}

function settingsIn(document: PlanDocument, map: YAMLMap, where: string, keys: Map<string, Pick<Key, 'form'>>): Settings {
  const settings = [...document.entriesOf(map)].map(([name, each]): [string, Setting] => {
    requireKnown(document, each, where, [...keys.keys()]);
    return [name, settingOf(document, name, keys.get(name)?.form as Notation, each)];
  });
  return new Map(settings);
}

function settingsOf(document: PlanDocument, entry: Entry | undefined, what: string): Settings {
  if (!entry || (isNull(entry.value) && what === 'defaults')) return new Map();
  const { key, value } = entry;
  if (isScalar(value) && what !== 'defaults') {
    const text = settingOf(document, 'task', 'text', entry);
    return new Map(text.value === undefined ? [] : [['task', text]]);
  }
  if (!isMap(value)) throw invalid(document.lineOf(key), `${what} takes a map, and not ${describe(value)}.`, SHAPE);
  return settingsIn(document, value, 'A task', TASK_KEYS);
}

function fieldValueOf(key: string, { value, line }: Setting, origin: Origin, isLocal: boolean): unknown {
  const form = TASK_KEYS.get(key)?.form;
  if (key === 'no-setup') return null;
  if (key === 'no-confine') return false;
  if (key === 'task-file') return textIn(pathFrom(origin, value as string), line);
  if (form === 'schema' && typeof value === 'string') return jsonIn(pathFrom(origin, value), line);
  if (value instanceof Map)
    return Object.fromEntries(
      [...(value as Settings)].flatMap(([name, each]) => (each.value === undefined ? [] : [[name, each.value]])),
    );
  if (form === 'path' && isLocal) return pathFrom(origin, value as string);
  return value;
}

function plannedTask(name: string, line: number, settings: Settings, origin: Origin): PlannedTask {
  const isLocal = !settings.has('host');
  const fields: Record<string, unknown> = isLocal ? { name, cwd: pathFrom(origin, '.') } : { name };
  const [lines, keys]: [PlannedTask['lines'], Record<string, string>] = [{ name: line }, {}];
  const refuse = (field: PropertyKey | undefined, why: string, next: string): SaidsoError =>
    invalid(lines[field as keyof TaskSpec] ?? line, `In the task ${quoted(name)}, ${why}`, next);
  for (const [key, setting] of settings) {
    const { field } = TASK_KEYS.get(key) as Key;
    if (keys[field]) throw refuse(field, `${keys[field]} cannot go with ${key} on line ${setting.line}.`, 'Keep one of the two.');
    [keys[field], lines[field]] = [key, setting.line];
    if (!Array.isArray(setting.value) || setting.value.length > 0) fields[field] = fieldValueOf(key, setting, origin, isLocal);
  }
  if (!keys.task) throw refuse('name', 'there is no text.', 'Indent `task: WHAT TO DO` under it, or `task-file: PATH`.');
  if (settings.has('args') && !settings.has('agent'))
    throw refuse('command', 'args goes with agent.', "A program's arguments go in its command.");

  const { data: spec, error } = taskSpec.safeParse(fields);
  if (!spec) {
    const {
      path: [field],
      message,
    } = error.issues[0] as z.core.$ZodIssue;
    const key = keys[String(field)] as string;
    throw refuse(
      field,
      `${key} cannot be used (${message}).`,
      `Change it, or remove the key. ${key}: ${TASK_KEYS.get(key)?.help}.`,
    );
  }
  const flaw = optionErrorIn(spec, (key) => `the key ${key}`);
  if (flaw) throw refuse(flaw.option, flaw.message, 'Change one of the two. In a task, null removes a default.');
  if (!hasProgram(spec))
    throw refuse(
      'name',
      'there is nothing to run.',
      `Give it, or defaults, \`agent: ${AGENTS[0]}\` or \`command: [PROGRAM, ARGUMENT]\`.`,
    );
  return { spec, line, lines, afterLines: settings.get('after')?.itemLines ?? [] };
}

function runOptionsOf(document: PlanDocument, sections: Map<string, Entry>): RunOptions {
  const given = RUN_TERM_LIST.map(([name, { key, form, help }]) => {
    const entry = sections.get(key);
    const { data, error } = runOptionShape[name].safeParse(entry && settingOf(document, key, form, entry).value);
    if (entry && error)
      throw invalid(
        document.lineOf(entry.key),
        `${key} cannot be used (${error.issues[0]?.message}).`,
        `Change it, or remove the key. ${key}: ${help}.`,
      );
    return [name, data];
  });
  return Object.fromEntries(given);
}

export function readTasks(document: PlanDocument, origin: Origin): Omit<Plan, 'source'> {
  const { root } = document;
  if (!isMap(root))
    throw invalid(
      root ? document.lineOf(root) : 1,
      root ? `A plan is a map with the key tasks, and not ${describe(root)}.` : 'It is empty.',
      SHAPE,
    );
  const sections = document.entriesOf(root);
  for (const [key, entry] of sections)
    if (!IGNORED_KEY.test(key))
      requireKnown(document, entry, 'The top of a plan', [
        ...RUN_TERM_LIST.map(([, term]) => term.key),
        ...Object.keys(PLAN_KEYS),
      ]);

  const [options, list] = [runOptionsOf(document, sections), sections.get('tasks')];
  const defaults = settingsOf(document, sections.get('defaults'), 'defaults');
  const entries = isMap(list?.value) ? [...document.entriesOf(list.value)] : [];
  if (entries.length === 0) {
    const why = isSeq(list?.value) ? 'tasks takes a map of names to tasks, and not a list.' : 'There are no tasks.';
    throw invalid(document.lineOf(list?.key ?? root), why, SHAPE);
  }

  let [bytes, edges] = [0, 0];
  const tasks = entries.map(([name, entry], at) => {
    const line = document.lineOf(entry.key);
    if (at === LIMITS.tasksPerRun)
      throw limitExceeded(
        line,
        `There are ${entries.length} tasks, and a run holds ${at}.`,
        `${SPLIT_THE_PLAN} Give each a run of its own.`,
      );
    const flaw = name === name.trim() ? taskName.safeParse(name).error?.issues[0]?.message : 'starts or ends with a space';
    if (flaw) throw invalid(line, `The name ${quoted(name)} ${flaw}.`, 'Name a task with one short word, such as add-orders.');
    const task = plannedTask(
      name,
      line,
      withDefaults(name, settingsOf(document, entry, `The task ${quoted(name)}`), defaults),
      origin,
    );
    bytes += Buffer.byteLength(JSON.stringify(task.spec));
    edges += task.spec.after?.length ?? 0;
    if (bytes > LIMITS.planExpandedBytes) {
      const message = `With their defaults and files, the tasks up to here are longer than ${mebibytes(LIMITS.planExpandedBytes)}.`;
      throw limitExceeded(line, message, `${SPLIT_THE_PLAN} Or have tasks name a long text's file for their workers to read.`);
    }
    if (edges > LIMITS.planEdges)
      throw limitExceeded(
        line,
        `The after lists up to here hold more than ${LIMITS.planEdges} names.`,
        'Where many tasks wait for many, put one task between the two groups.',
      );
    return task;
  });
  return { options, tasks };
}
