// Seeded sequences of what a worker and its user do with real git. SAIDSO_SEED=N runs only that one.
import { test } from 'vitest';
import { runSequence, sequenceFor } from './change/sequences.ts';
import { IS_LONG, LONG_TIMEOUT } from './support/scale.ts';

/** Sequences that have found a fault. */
const KNOWN = [68, 254, 291];
const SEEDS = process.env.SAIDSO_SEED
  ? [Number(process.env.SAIDSO_SEED)]
  : [...new Set([...KNOWN, ...Array.from({ length: IS_LONG ? 500 : 12 }, (_, at) => at + 1)])];

test.for(SEEDS)(
  'the-change-is-the-workers, diff-is-what-merges, work-is-never-lost: git agrees with the model, SAIDSO_SEED=%i',
  LONG_TIMEOUT,
  (seed) => runSequence(sequenceFor(seed)),
);
