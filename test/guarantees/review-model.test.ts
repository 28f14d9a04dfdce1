import { expect, test, vi } from 'vitest';
import { checkReviewSequences } from './model/review-sequences.ts';
import { loadRules, sourceOf } from './support/mutants.ts';
import { IS_LONG, LONG_TIMEOUT } from './support/scale.ts';

const [SEEDS, SEQUENCES] = IS_LONG ? [[1, 2, 3], 3000] : [[1], 150];
const SOURCE = sourceOf('review.ts');
const rules = vi.hoisted(() => ({ exports: null }));

vi.mock('../../src/rules/review.ts', async (original) =>
  Object.fromEntries(Object.keys(await original()).map((name) => [name, (...facts) => rules.exports[name](...facts)])),
);

function checkWith(contents, options) {
  loadRules(contents, rules);
  return checkReviewSequences(options);
}

const TURNS = [
  ...[
    'approve, then succeeded',
    'changes, then pending',
    'changes, then held',
    'no verdict, then in review',
    'no verdict, then held',
  ],
  ...[
    'impersonated',
    'released',
    'reviewer stopped',
    'cancelled in review',
    'landed',
    'clashed, then pending',
    'clashed, then failed',
  ],
];

test.for(SEEDS)(
  'unapproved-work-never-lands, reviews-come-to-an-end: the daemon agrees with the model, seed %i',
  LONG_TIMEOUT,
  async (seed) => {
    const tally = await checkWith(SOURCE, { seed, numRuns: SEQUENCES });
    if (IS_LONG) console.log(JSON.stringify(tally));
    expect(TURNS.filter((what) => !tally[what])).toEqual([]);
  },
);

test.for([
  ['a review that counts only for its own candidate', '!reviewer?.isCurrent', '!reviewer'],
  ['the last round', 'roundsLeft > 1', 'true'],
  ['a failed reviewer that approves nothing', /return \{ is: 'hold', cause: reviewer.state.*/, "return { is: 'approve' };"],
  ['a request for changes', "reviewer.verdict === 'approve'", 'true'],
])('the-model-can-fail: without %s', async ([, rule, replacement]) => {
  expect(SOURCE).toMatch(rule);
  await expect(checkWith(SOURCE.replace(rule, replacement), { seed: 1, numRuns: 150, endOnFailure: true })).rejects.toThrow(
    /^Property failed/,
  );
});
