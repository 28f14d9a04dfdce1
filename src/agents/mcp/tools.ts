import type { Tool } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { METHODS, type Method } from '../../../protocol/methods.ts';
import { PARAM_FOR_NAME } from './params.ts';

const HIDDEN_PARAMS = ['transient', 'keep', 'hint'];

const DESCRIPTIONS: Partial<Record<Method, string>> = {
  wait: 'Block until something happens in your run, and return those events. Each is returned once, unless you give `after`',
};

export function toolOf(name: Method): Tool {
  const { summary, params, traits } = METHODS[name];
  const { $schema: _dialect, properties = {}, ...schema } = z.toJSONSchema(params, { target: 'draft-7', io: 'input' });
  const shown = Object.entries(properties).filter(([key]) => !HIDDEN_PARAMS.includes(key));
  const target = PARAM_FOR_NAME[name];
  const byName = target && { name: { type: 'string', description: `A task's or a worker's name, in place of ${target}` } };
  const required = schema.required?.filter((key) => key !== target);
  return {
    name,
    description: `${DESCRIPTIONS[name] ?? summary}.`,
    inputSchema: {
      ...schema,
      type: 'object',
      properties: { ...byName, ...Object.fromEntries(shown) },
      required,
    } as Tool['inputSchema'],
    ...(traits.effect === 'reads' && { annotations: { readOnlyHint: true } }),
  };
}
