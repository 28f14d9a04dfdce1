import { expect, test, vi } from 'vitest';
import { checkPlanSequences } from './model/plan-sequences.ts';
import { loadRules, sourceOf } from './support/mutants.ts';
import { IS_LONG, LONG_TIMEOUT } from './support/scale.ts';

const [SEEDS, SEQUENCES] = IS_LONG ? [[1, 2, 3, 4, 5, 6, 7, 8, 9, 10], 10_000] : [[1], 300];
const SOURCE = sourceOf('tasks.ts');
const rules = vi.hoisted(() => ({ exports: null }));

vi.mock('../../src/rules/tasks.ts', async (original) =>
  Object.fromEntries(Object.keys(await original()).map((name) => [name, (...facts) => rules.exports[name](...facts)])),
);

function checkWith(contents, options) {
  loadRules(contents, rules);
  return checkPlanSequences(options);
}

const STATES = ['waiting', 'gated', 'queued', 'running', 'succeeded', 'failed', 'blocked', 'cancelled'];
const TURNS = [
  'retried by itself',
  'sent back',
  'sent back, with begun',
  'launch failed',
  'crash in a launch',
  'changed',
  'changed after a failure',
  'accept',
  'launched slowly',
  'usage limit',
  'usage limit again',
  'failed at its limit',
  'retried after its limit',
  'run over its limit',
  'slept',
];

test.for(SEEDS)(
  'launched-once, launched-in-order, launched-within-the-limit, no-task-waits-for-ever, limits-outlive-the-daemon: the scheduler agrees with the model, seed %i',
  LONG_TIMEOUT,
  async (seed) => {
    const tally = await checkWith(SOURCE, { seed, numRuns: SEQUENCES });
    if (IS_LONG) console.log(JSON.stringify(tally));
    expect([...STATES, ...TURNS].filter((what) => !tally[what])).toEqual([]);
  },
);

test.for([
  ['a hold that passes through a success', ' || unmet > 0', ''],
  ['a failure that blocks what is not directly after it', ' || broken > 0),', '),'],
  ['the wait for those before', "if (unmet > 0) return 'waiting';", ''],
  ['the gate', "isGateShut ? 'gated' : 'queued'", "'queued'"],
  ['the limit', 'jobs - running', 'jobs + 1 - running'],
  ['the last free place', 'jobs - running', 'jobs - 1 - running'],
  ['the exit that fails a task', "(state === 'exited' && !isBeingPlaced)", 'false'],
])('the-model-can-fail: without %s', async ([, rule, replacement]) => {
  expect(SOURCE).toContain(rule);
  await expect(checkWith(SOURCE.replace(rule, replacement), { seed: 1, numRuns: 300, endOnFailure: true })).rejects.toThrow(
    /^Property failed/,
  );
});
