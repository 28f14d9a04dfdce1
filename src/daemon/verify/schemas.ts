// Validates a report's data against the JSON Schema of its dispatch.

import { runInNewContext } from 'node:vm';
import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { messageOf, type SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { taskErrors } from '../wording/tasks.ts';

/** As in the standard, unknown keywords and `format` are only annotations. */
const OPTIONS = {
  strict: false,
  allErrors: true,
  validateFormats: false,
  ownProperties: true,
  logger: false,
} as const;
const DRAFTS = { '2020-12': Ajv2020, '2019-09': Ajv2019, '07': Ajv, '06': Ajv };
const MAX_LISTED_ERRORS = 10;
const MAX_CACHED = 100;

const validators = new Map<unknown, Ajv>();
const compiled = new Map<string, ValidateFunction>();

function invalidSchema(why: string): SaidsoError {
  return taskErrors.badSchema(why, Object.keys(DRAFTS));
}

function compile(json: string): ValidateFunction {
  const given = JSON.parse(json);
  // $async is dropped, because the validator would return a promise, which is truthy and would always pass.
  const { $schema = '2020-12', $async: _async, ...rest } = typeof given === 'boolean' ? { allOf: [given] } : given;
  const Draft = Object.entries(DRAFTS).find(([draft]) => new RegExp(`(^|draft.)${draft}`).test(String($schema)))?.[1];
  if (!Draft) throw invalidSchema(`its $schema is ${JSON.stringify($schema)}`);
  const ajv = validators.get(Draft) ?? new Draft(OPTIONS);
  validators.set(Draft, ajv);
  try {
    return ajv.compile(rest);
  } catch (error) {
    throw invalidSchema(messageOf(error));
  } finally {
    ajv.removeSchema();
  }
}

function validatorOf(json: string): ValidateFunction {
  const validate = compiled.get(json) ?? compile(json);
  if (compiled.size >= MAX_CACHED) compiled.clear();
  compiled.set(json, validate);
  return validate;
}

/** Throws if the schema cannot be used. */
export function requireSchema(schema: unknown): void {
  const json = JSON.stringify(schema);
  if (Buffer.byteLength(json) > LIMITS.textBytes) throw invalidSchema(`it is longer than ${LIMITS.textBytes} bytes`);
  validatorOf(json);
}

function describe({ instancePath, message, params }: ErrorObject): string {
  const which = params.allowedValues ?? params.allowedValue ?? params.additionalProperty ?? params.unevaluatedProperty;
  return `data${instancePath} ${message}${which === undefined ? '' : `: ${JSON.stringify(which)}`}`.slice(0, 300).toWellFormed();
}

/** Why the data does not fit, if it does not. */
export function schemaMismatchOf(schemaJson: string, data: unknown): string | undefined {
  if (data === undefined) return 'This task has a schema, and the report has no data.';
  const validate = validatorOf(schemaJson);
  try {
    // A regular expression can backtrack for ever on some text, and only a vm timeout can interrupt it.
    if (runInNewContext('validate(data)', { validate, data }, { timeout: LIMITS.schemaValidationMs })) return undefined;
  } catch (error) {
    return `The data could not be held to the schema: ${(error as Error).message}.`;
  }
  const errors = validate.errors ?? [];
  const more = errors.length > MAX_LISTED_ERRORS ? `; and ${errors.length - MAX_LISTED_ERRORS} more` : '';
  return `The data does not fit the schema: ${errors.slice(0, MAX_LISTED_ERRORS).map(describe).join('; ')}${more}.`;
}
