// The JSON Schema of plan files, for editors. `npm run openrpc` writes it to protocol/plan.schema.json.
import { AGENTS } from '../../protocol/agents.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { DURATION } from '../text/duration.ts';
import { IGNORED_KEY, type Kind, PLAN_KEYS, SWITCH_WORDS, TASK_KEYS } from './keys.ts';

type Schema = Record<string, unknown>;

const NULL = { type: 'null' };
const STRING = { type: 'string' };
/** The reader keeps `1.50` or `true` as the text that was written, where an editor sees a number or a boolean. */
const TEXT = [STRING, { type: 'number' }, { type: 'boolean' }];
const LIST = { type: 'array', items: { anyOf: [...TEXT, NULL] } };
const SETTINGS = { $ref: '#/definitions/settings' };

const FORMS: Record<Kind, Schema[]> = {
  text: TEXT,
  question: [STRING, { type: 'number' }, { const: true }],
  path: TEXT,
  names: [LIST, ...TEXT],
  words: [LIST],
  count: [
    { type: 'integer', minimum: 0 },
    { type: 'string', pattern: '^\\d+$' },
  ],
  duration: [
    { type: 'string', pattern: DURATION.source },
    { type: 'number', minimum: 0 },
  ],
  switch: [{ type: 'boolean' }, { enum: [...SWITCH_WORDS.keys()] }],
  agent: [{ enum: AGENTS }],
  schema: [STRING, { type: 'object' }],
};

export function planSchema(): Schema {
  const settings = Object.entries(TASK_KEYS).map(([key, { kind, description }]) => [
    key,
    { description, anyOf: [...FORMS[kind], NULL] },
  ]);
  const sections: Record<keyof typeof PLAN_KEYS, Schema> = {
    jobs: { anyOf: [...FORMS.count, NULL] },
    defaults: { anyOf: [SETTINGS, NULL] },
    tasks: {
      type: 'object',
      minProperties: 1,
      maxProperties: LIMITS.tasksPerRun,
      additionalProperties: { anyOf: [SETTINGS, ...TEXT, NULL] },
    },
    $schema: STRING,
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'A saidso plan',
    type: 'object',
    required: ['tasks'],
    properties: Object.fromEntries(
      Object.entries(PLAN_KEYS).map(([key, { description }]) => [
        key,
        { description, ...sections[key as keyof typeof PLAN_KEYS] },
      ]),
    ),
    patternProperties: { [IGNORED_KEY.source]: { description: 'Ignored, so that anchors have somewhere to live' } },
    additionalProperties: false,
    definitions: { settings: { type: 'object', properties: Object.fromEntries(settings), additionalProperties: false } },
  };
}
