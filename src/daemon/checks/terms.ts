// Turns the params of a request into the terms of a dispatch.

import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Launch } from '../../../protocol/placement.ts';
import type { CheckTerms, Demands } from '../../../protocol/proof.ts';
import type { Feature } from '../../../protocol/traits.ts';
import { featuresNeeded } from '../../../protocol/traits.ts';
import type { TaskOrder } from '../workers/assigning.ts';
import { requireSchema } from './schemas.ts';

type Given = Demands & Pick<Launch, 'worktree' | 'base' | 'setup' | 'setupTimeoutMs'> & { task?: string | undefined };

/** Each param, and the one without which it would do nothing, with their flags. */
const GOES_WITH = [
  ['check', 'task', '--check goes with --task'],
  ['schema', 'task', '--schema goes with --task'],
  ['checkTimeoutMs', 'check', '--check-timeout goes with --check'],
  ['checkAttempts', 'check', '--check-attempts goes with --check'],
  ['setupTimeoutMs', 'setup', '--setup-timeout goes with --setup'],
  ['base', 'worktree', '--base goes with --worktree'],
] as const;

export function termsOf(given: Given): { check: CheckTerms | undefined; schema: string | undefined } {
  const stray = GOES_WITH.find(([param, needed]) => given[param] !== undefined && !given[needed]);
  if (stray) throw new SaidsoError('invalid_params', `${stray[2]}.`, 'Nothing was changed. Give both, or neither.');
  const {
    check: command,
    checkTimeoutMs: timeoutMs = DEFAULTS.checkTimeoutMs,
    checkAttempts: attempts = DEFAULTS.checkAttempts,
    schema,
  } = given;
  return {
    check: command === undefined ? undefined : { command, timeoutMs, attempts },
    schema: schema === undefined ? undefined : requireSchema(schema),
  };
}

/** What a far host must have, to be given this task. */
export function featuresOf({ check, schema, note }: TaskOrder): Feature[] {
  return featuresNeeded(
    { effect: 'changes', paramFeatures: { check: 'checks', schema: 'data', note: 'notes' } },
    { check, schema, note },
  );
}
