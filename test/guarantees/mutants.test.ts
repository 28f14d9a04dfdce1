import { expect, test, vi } from 'vitest';
import { checkSequences } from './model/sequences.ts';
import { loadRules, sourceOf } from './support/mutants.ts';

const SOURCE = sourceOf('admission.ts');
const SEQUENCES = 100;
const rule = vi.hoisted(() => ({ exports: null }));

vi.mock('../../src/rules/admission.ts', async (original) => ({
  ...(await original()),
  admit: (...facts) => rule.exports.admit(...facts),
  verify: (...facts) => rule.exports.verify(...facts),
}));

function checkWith(contents) {
  loadRules(contents, rule);
  return checkSequences({ seed: 1, numRuns: SEQUENCES, endOnFailure: true });
}

const MUTANTS = [
  ['1', /if .*refuse\('unknown_dispatch'\);/],
  ['2, by name', /if \(from .*refuse\('another_worker'\);/],
  ['2, by dispatch', /if \(named .*refuse\('another_worker'\);/],
  ['2, a coordinator', /if .*refuse\('coordinator'\);/],
  ['3', /if .*refuse\('intruder'\);/],
  ['4', /if .*refuse\('unverified'\);/],
  ['5', /if .*refuse\('no_dispatch'\);/],
  ['6, by digest', /if .*refuse\('other_task'\);/],
  ['6, several dispatches', /if .*refuse\('which_dispatch'\);/],
  ['7', /if .*verdict: 'duplicate'.*/],
  ['8', /if .*refuse\('inactive'\);/],
  ['9', /return \{ verdict: 'accepted'.*/, "return refuse('inactive');"],
];

test('the-model-can-fail: not with the rule whole', async () => {
  expect((await checkWith(SOURCE)).sequences).toBe(SEQUENCES);
});

test.for(MUTANTS)('the-model-can-fail: without row %s', async ([, row, replacement = '']) => {
  expect(SOURCE).toMatch(row);
  await expect(checkWith(SOURCE.replace(row, replacement))).rejects.toThrow(/^Property failed/);
});
