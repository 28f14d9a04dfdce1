// Seeded sequences of what a worker and its user do with real git. SAIDSO_SEED=N runs only that one.
import { test } from 'vitest';
import { runSequence, sequenceFor } from './change/sequences.ts';
import { IS_LONG, LONG_TIMEOUT } from './support/scale.ts';

/** Sequences that have found a fault. Other weights or steps would give these seeds other sequences. */
const KNOWN = [68, 254, 291];
const FIRST = Array.from({ length: IS_LONG ? 500 : 10 }, (_, at) => at + 1);
const SEEDS = process.env.SAIDSO_SEED ? [Number(process.env.SAIDSO_SEED)] : [...new Set([...FIRST, ...KNOWN])];

test.for(SEEDS)(
  'the-change-is-the-workers, diff-is-what-merges, work-is-never-lost: git agrees with the model, SAIDSO_SEED=%i',
  LONG_TIMEOUT,
  (seed) => runSequence(sequenceFor(seed)),
);

const THRICE = Array(3).fill('user commits');

// A short run seldom comes upon these. Each seed makes the steps meet in one file or commit.
test.skipIf(process.env.SAIDSO_SEED).for([
  ["amends the user's newer commit", 1, ['user commits', 'rebase', 'edit', 'amend']],
  ['renames a file that then stays behind', 6, ['rename', ...THRICE, 'reset --soft']],
  ['rebases files that stayed behind', 14, [...THRICE, 'reset --soft', 'edit', 'edit', 'user commits', 'user commits', 'rebase']],
])('the-change-is-the-workers: the worker %s', LONG_TIMEOUT, ([, seed, steps]) => runSequence(sequenceFor(seed, steps)));
