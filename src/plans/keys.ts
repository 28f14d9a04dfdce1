// The keys of a plan, and how the value of each is written. The reader and the JSON Schema for editors both come from here.

import * as z from 'zod';
import { AGENTS } from '../../protocol/agents.ts';
import { agentName } from '../../protocol/fields.ts';
import { DEFAULTS, LIMITS } from '../../protocol/limits.ts';
import { RUN_TERM_LIST } from '../../protocol/run-terms.ts';
import type { TaskSpec } from '../../protocol/tasks.ts';
import { EVERY_SCOPE, helpOf, type Notation, type Term, termsIn } from '../../protocol/terms.ts';
import { DURATION, DURATION_HINT, parseDurationMs } from '../text/duration.ts';
import { parseTokens, TOKENS, TOKENS_HINT } from '../text/tokens.ts';

export interface Key extends Pick<Term, 'form' | 'help'> {
  /** The member of TaskSpec that the key sets. */
  field: keyof TaskSpec;
}

/** Each option of a task, and the keys that only a plan has. */
export const TASK_KEYS = new Map<string, Key>([
  ['task', { field: 'task', form: 'text', help: 'What the worker is to do' }],
  ['task-file', { field: 'task', form: 'path', help: 'A file that holds that text' }],
  ...termsIn(EVERY_SCOPE).map(([field, term]): [string, Key] => [term.key, { field, form: term.form, help: helpOf(term) }]),
  ['args', { field: 'command', form: 'words', help: 'Further arguments for the agent' }],
  ['no-setup', { field: 'setup', form: 'switch', help: 'The same as setup: null' }],
  ['no-confine', { field: 'confine', form: 'switch', help: 'The same as confine: false' }],
]);

/** The keys of a task's `review`. */
export const REVIEW_KEYS = new Map<string, Omit<Key, 'field'>>([
  ['agent', { form: 'agent', help: 'The coding agent that reviews' }],
  ['command', { form: 'words', help: 'A program and its arguments, in place of an agent' }],
  ['args', { form: 'words', help: 'Further arguments for the agent' }],
  ['model', { form: 'text', help: 'The model that the agent uses' }],
  ['task', { form: 'text', help: 'What the reviewer is to look for, beyond the usual' }],
  [
    'rounds',
    { form: 'count', help: `After this many reviews without approval the work is held (default: ${DEFAULTS.reviewRounds})` },
  ],
]);

export const PLAN_KEYS = {
  defaults: 'Keys that every task inherits. In a task, null removes one',
  tasks: 'Each task, under its name',
  $schema: 'For editors. saidso ignores it',
};

/** Keys at the top that are ignored, so that anchors have somewhere to live. */
export const IGNORED_KEY = /^x-/;

const [ON, OFF] = [
  ['true', 'yes', 'on'],
  ['false', 'no', 'off'],
];
const word = z.string().trim().toLowerCase();
const path = z.string().regex(/^(?!\s*$)[^\0]*$/);

/** The reader keeps `1.50` or `true` as the text that was written, where an editor sees a number or a boolean. */
const anyScalar = z.union([z.string(), z.number(), z.boolean()]);

interface ValueFormat {
  /** Completes "KEY takes …". */
  wanted: string;
  /** Parses what was written into the option's value. A result of undefined removes a default. */
  read: z.ZodType;
  inEditor: z.ZodType;
}

const TOGGLE = {
  wanted: 'true or false',
  read: word.pipe(z.stringbool({ truthy: ON, falsy: OFF })),
  inEditor: z.union([z.boolean(), z.enum([...ON, ...OFF])]),
};

export const VALUE_FORMATS: Record<Notation, ValueFormat> = {
  text: { wanted: 'text', read: z.string(), inEditor: anyScalar },
  path: { wanted: 'a path', read: path, inEditor: anyScalar },
  names: {
    wanted: 'the names of tasks, as in [one, another]',
    read: z.union([z.string().transform((text) => text.match(/[^\s,]+/g) ?? []), z.string().trim().min(1).array()]),
    inEditor: z.union([anyScalar.nullable().array(), anyScalar]),
  },
  patterns: {
    wanted: "a pattern or a list of them, as in [src/, '*.sql']",
    read: z.union([z.string().transform((text) => text.match(/.*\S.*/g) ?? []), z.string().array()]),
    inEditor: z.union([anyScalar.array(), anyScalar]),
  },
  words: {
    wanted: "a list of words, as in [npm, test] or [sh, -c, 'make && make test']",
    read: z.string().array(),
    inEditor: anyScalar.nullable().array(),
  },
  count: {
    wanted: 'a whole number',
    read: word.regex(/^\d{1,15}(\.0+)?$/).transform(Number),
    inEditor: z.union([z.int().min(0), z.string().regex(/^\d+$/)]),
  },
  tokens: {
    wanted: TOKENS_HINT,
    read: z.string().transform(parseTokens).pipe(z.number()),
    inEditor: z.union([z.int().min(0), z.string().regex(TOKENS)]),
  },
  duration: {
    wanted: DURATION_HINT,
    read: word.regex(DURATION).transform(parseDurationMs),
    inEditor: z.union([z.string().regex(DURATION), z.number().min(0)]),
  },
  switch: { ...TOGGLE, read: TOGGLE.read.transform((isOn) => isOn || undefined) },
  toggle: TOGGLE,
  agent: { wanted: `one of ${AGENTS.join(', ')}`, read: word.pipe(agentName), inEditor: agentName },
  reviewer: {
    wanted: `one of ${AGENTS.join(', ')}, or a map such as { agent: codex, rounds: 2 }`,
    read: word.pipe(agentName),
    get inEditor() {
      return z.union([agentName, z.strictObject(editorShapeOf(REVIEW_KEYS))]);
    },
  },
  schema: {
    wanted: "a JSON file's path, or a map",
    read: z.union([z.looseObject({}), path.regex(/^(?!\s*\{|(true|false)$)/i)]),
    inEditor: z.union([z.string(), z.looseObject({})]),
  },
  variables: {
    wanted: 'a map, as in { NAME: value }',
    read: z.record(z.string(), z.string().nullable()),
    inEditor: z.record(z.string(), anyScalar.nullable()),
  },
};

function editorShapeOf(keys: Map<string, Omit<Key, 'field'>>): z.ZodRawShape {
  return Object.fromEntries(
    [...keys].map(([key, { form, help }]) => [key, VALUE_FORMATS[form].inEditor.nullish().describe(help)]),
  );
}

/** The JSON Schema of plan files. `npm run openrpc` writes it to protocol/plan.schema.json. */
export function planSchema(): object {
  const settings = z.strictObject(editorShapeOf(TASK_KEYS));
  const plan = z.strictObject({
    ...Object.fromEntries(
      RUN_TERM_LIST.map(([, term]) => [term.key, VALUE_FORMATS[term.form].inEditor.nullish().describe(helpOf(term))]),
    ),
    defaults: settings.nullish().describe(PLAN_KEYS.defaults),
    tasks: z
      .record(z.string(), z.union([settings, anyScalar]).nullable())
      .meta({ description: PLAN_KEYS.tasks, minProperties: 1, maxProperties: LIMITS.tasksPerRun }),
    $schema: z.string().optional().describe(PLAN_KEYS.$schema),
  });
  const patternProperties = { [IGNORED_KEY.source]: { description: 'Ignored, so that anchors have somewhere to live' } };
  return z.toJSONSchema(plan.meta({ title: 'A saidso plan', patternProperties }), { target: 'draft-7', io: 'input' });
}
