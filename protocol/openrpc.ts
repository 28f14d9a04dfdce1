import * as z from 'zod';
import { ERRORS } from './errors.ts';
import { event } from './events.ts';
import { METHODS } from './methods.ts';
import * as objects from './objects.ts';
import type { Traits } from './traits.ts';
import { VERSION } from './version.ts';

type Schema = Record<string, unknown>;

const COMPONENTS: Record<string, z.ZodType> = { ...objects, event };
const NAMES = new Map<unknown, string>(Object.entries(COMPONENTS).map(([name, schema]) => [schema, name]));

function jsonSchema(schema: z.ZodType): Schema {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, {
    target: 'draft-7',
    io: 'input',
    override({ zodSchema, jsonSchema: written }) {
      const name = NAMES.get(zodSchema);
      if (!name || (zodSchema as unknown) === schema) return;
      for (const key of Object.keys(written)) delete written[key];
      written.$ref = `#/components/schemas/${name}`;
    },
  });
  return rest;
}

export function traitsDocument(): Record<string, Traits> {
  return Object.fromEntries(Object.entries(METHODS).map(([name, { traits }]) => [name, traits]));
}

export function openRpcDocument(): { openrpc: string } & Schema {
  const methods = Object.entries(METHODS).map(([name, { summary, traits, params, result }]) => {
    const { properties = {}, required = [] } = jsonSchema(params) as { properties?: Schema; required?: string[] };
    const described = Object.entries(properties).map(([key, schema]) => ({
      name: key,
      required: required.includes(key),
      schema,
    }));
    return {
      name,
      summary,
      'x-traits': traits,
      paramStructure: 'by-name',
      // OpenRPC wants the required params first.
      params: described.sort((a, b) => Number(b.required) - Number(a.required)),
      result: { name: 'result', schema: jsonSchema(result) },
    };
  });
  return {
    openrpc: '1.3.2',
    info: { title: 'saidso', version: VERSION, license: { name: 'MIT' } },
    methods,
    components: {
      schemas: Object.fromEntries(Object.entries(COMPONENTS).map(([name, schema]) => [name, jsonSchema(schema)])),
      errors: Object.fromEntries(Object.entries(ERRORS).map(([code, { rpc }]) => [code, { code: rpc, message: code }])),
    },
  };
}
