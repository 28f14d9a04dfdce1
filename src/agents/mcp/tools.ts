import type { Tool } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { METHODS, type Method } from '../../../protocol/methods.ts';

const HIDDEN_PARAMS = ['transient', 'keep', 'hint'];

const DESCRIPTIONS: Partial<Record<Method, string>> = {
  wait: 'Block until something happens in your run, and return those events. Each is returned once, unless you give `after`',
};

export function toolOf(name: Method): Tool {
  const { summary, params, traits } = METHODS[name];
  const { $schema: _dialect, properties = {}, ...schema } = z.toJSONSchema(params, { target: 'draft-7', io: 'input' });
  const shown = Object.entries(properties).filter(([key]) => !HIDDEN_PARAMS.includes(key));
  return {
    name,
    description: `${DESCRIPTIONS[name] ?? summary}.`,
    inputSchema: { ...schema, type: 'object', properties: Object.fromEntries(shown) } as Tool['inputSchema'],
    ...(traits.effect === 'reads' && { annotations: { readOnlyHint: true } }),
  };
}
