import { expect, test } from 'vitest';
import { checkSequences } from './model/sequences.ts';
import { IS_LONG, LONG_TIMEOUT } from './support/scale.ts';

const [SEEDS, SEQUENCES] = IS_LONG ? [[1, 2, 3, 4, 5, 6, 7, 8, 9, 10], 10_000] : [[1], 400];
const ROWS = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((row) => `row ${row}`);
const CHECKS = ['checking', 'conflict', 'check_failed', 'check passed', 'sent back', 'failed by check', 'claim replayed'];
const VERBS =
  'run_create run_takeover run_join run_leave adopt start rebind release dispatch retry stop abandon accept reply tell wait prune'.split(
    ' ',
  );

test.for(SEEDS)(
  'only-the-worker-settles, settles-once, the-worker-is-heard, runs-are-apart, success-is-checked: the daemon agrees with the model, seed %i',
  LONG_TIMEOUT,
  async (seed) => {
    const tally = await checkSequences({ seed, numRuns: SEQUENCES });
    if (IS_LONG) console.log(JSON.stringify(tally));
    // Agreement proves little about what the sequences never reached.
    expect(
      [
        ...ROWS,
        ...VERBS,
        ...CHECKS,
        'replayed',
        'readopted',
        'relaunched by a retry',
        'join refused',
        'signalled',
        'run cancelled',
        'daemon under a worker',
      ].filter((what) => !tally[what]),
    ).toEqual([]);
  },
);
