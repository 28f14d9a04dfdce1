// The zod schemas of a task's options, and a run's.
import type * as z from 'zod';
import * as fields from './fields.ts';
import { RUN_TERM_LIST, type RUN_TERMS, type RunOptionName } from './run-terms.ts';
import { helpOf, type OptionName, type SchemaOf, type Scope, termsIn } from './terms.ts';

type Shape<S extends Scope> = { [N in OptionName<S>]: z.ZodOptional<SchemaOf<N>> };

export function optionShape<S extends Scope>(scopes: readonly S[]): Shape<S> {
  return Object.fromEntries(
    termsIn(scopes).map(([name, term]) => [name, term.schema(fields).optional().describe(helpOf(term))]),
  ) as Shape<S>;
}

export const runOptionShape = Object.fromEntries(
  RUN_TERM_LIST.map(([name, term]) => [name, term.schema(fields).optional().describe(helpOf(term))]),
) as { [N in RunOptionName]: z.ZodOptional<ReturnType<(typeof RUN_TERMS)[N]['schema']>> };

export const callerVariables = fields.environment
  .optional()
  .describe("The whole environment, in place of the caller's. Never sent to another host. To add to it, give `extraEnv`");

/** Inserts `env` after the named member. The digests of stored receipts depend on that order. */
export function withEnvAfter<S extends object>(name: keyof S, shape: S): S & { env: typeof callerVariables } {
  const entries = Object.entries(shape).flatMap((entry) => (entry[0] === name ? [entry, ['env', callerVariables]] : [entry]));
  return Object.fromEntries(entries);
}
