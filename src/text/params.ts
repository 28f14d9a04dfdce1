// What is wrong with a request's params, in plain words.

import type * as z from 'zod';
import { reviewer } from '../../protocol/fields.ts';
import { taskSpec } from '../../protocol/tasks.ts';

const MAX_ISSUES = 3;

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};

function kindOf(value: unknown): string {
  if (value === null || typeof value === 'boolean' || typeof value === 'number') return String(value);
  return KINDS[Array.isArray(value) ? 'array' : typeof value] as string;
}

function describeIssue(issue: z.core.$ZodIssue, params: unknown): string {
  const where = issue.path.map(String).join('.').slice(0, 100).toWellFormed() || 'params';
  const value = issue.path.reduce<unknown>((outer, key) => (outer as Record<PropertyKey, unknown> | null)?.[key], params);
  // The tasks of a plan and reviews are strict: a misspelt `after` or `gate` must not let a task run early.
  if (issue.code === 'unrecognized_keys') {
    const key = (issue.keys[0] as string).slice(0, 100).toWellFormed();
    const { shape } = issue.path.at(-1) === 'review' ? reviewer : taskSpec;
    return `${where} has no key ${key}. Its keys are ${Object.keys(shape).join(', ')}`;
  }
  const choices = issue.code === 'invalid_value' ? issue.values.join(', ') : undefined;
  if (value === undefined) return `${where} is missing${choices ? `. Give one of ${choices}` : ''}`;
  if (choices) return `${where} must be one of ${choices}`;
  if (issue.code === 'invalid_type')
    return `${where} must be ${KINDS[issue.expected] ?? issue.expected}, and not ${kindOf(value)}`;
  // saidso's own messages begin with a verb, and zod's with a capital.
  if (!/^[A-Z]/.test(issue.message)) return `${where} ${issue.message}`;
  if (issue.code !== 'too_small' && issue.code !== 'too_big') return `${where} has the wrong form`;
  const bound = issue.code === 'too_small' ? `at least ${issue.minimum}` : `at most ${issue.maximum}`;
  return typeof value === 'number' ? `${where} must be ${bound}` : `${where} must have a length of ${bound}`;
}

export function describeBadParams({ issues }: z.ZodError, params: unknown): string {
  return `Invalid params: ${issues
    .slice(0, MAX_ISSUES)
    .map((issue) => describeIssue(issue, params))
    .join('; ')}.`;
}
