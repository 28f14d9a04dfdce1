import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runInThisContext } from 'node:vm';
import { buildSync } from 'esbuild';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as rules from '../../src/rules/landing.ts';
import { checkNights, runsFor, sendBacksFor } from './landing/model.ts';
import { IS_LONG, LONG_TIMEOUT } from './support/scale.ts';

const RULES = join(import.meta.dirname, '../../src/rules');
const SOURCE = readFileSync(join(RULES, 'landing.ts'), 'utf8');

test(
  "only-what-passed-lands, a-change-lands-once, the-users-work-is-kept, no-sound-task-suffers: the queue's rule agrees with the model",
  LONG_TIMEOUT,
  () => {
    const tally = checkNights(rules, { seed: 1, numRuns: IS_LONG ? 500_000 : 5000 });
    expect(['batch', 'flake', 'blamed', 'excused', 'clashed', 'obstructed', 'deferred'].filter((what) => !tally[what])).toEqual(
      [],
    );
  },
);

test('sixteen sound tasks take one run of the check, and at most nine wherever one bad task is', () => {
  expect(runsFor(rules, 16)).toBe(1);
  expect(Math.max(...Array.from({ length: 16 }, (_, bad) => runsFor(rules, 16, bad)))).toBeLessThanOrEqual(9);
});

test('N tasks that edit one place cost at most N - 1 send-backs, whenever each begins and finishes', () => {
  fc.assert(
    fc.property(
      fc.array(fc.tuple(fc.nat(30), fc.nat(30)), { minLength: 1 }),
      (paces) => sendBacksFor(rules, paces) < paces.length,
    ),
  );
});

test.for([
  ['a second failure before a verdict', 'FAILURES_FOR_VERDICT = 2', 'FAILURES_FOR_VERDICT = 1'],
  ['a look at the bare tip', "kind === 'message' ||", 'true ||'],
  ["the user's newer commit", 'build.tip === tip &&', ''],
  ['a pass before a move', "subject === 'work' && state === 'passed'", "subject === 'work'"],
  ['the search', 'suspects.slice(0, suspects.length >> 1)', 'suspects'],
  ['one send-back at a time', '!touches(entry, taken)', 'true'],
  ['the wait for work that is about to land', '!touches(entry, aboutToLand)', 'false'],
  ['files kept for a task that is overtaken', 'sendBacks > 1', 'false'],
])('the-model-can-fail: the queue without %s', ([, rule, replacement]) => {
  expect(SOURCE).toContain(rule);
  const stdin = { contents: SOURCE.replace(rule, replacement), loader: 'ts', resolveDir: RULES };
  const [[{ text }], mutant] = [buildSync({ stdin, bundle: true, format: 'cjs', write: false }).outputFiles, {}];
  runInThisContext(`(module) => {${text}}`)(mutant);
  expect(() => checkNights(mutant.exports, { seed: 1, numRuns: 5000, endOnFailure: true })).toThrow(/^Property failed/);
});
