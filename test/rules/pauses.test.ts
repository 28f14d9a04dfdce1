import { expect, test } from 'vitest';
import { afterEarlyDeath, afterSlowLaunch, afterUsageLimit } from '../../src/rules/pauses.ts';

function series(first, next) {
  const pauses = [first];
  while (pauses.length < 8) pauses.push(next(pauses.at(-1), pauses.at(-1).until));
  return pauses.map(({ delayMs }) => delayMs / 1000);
}

test('waits for a usage limit with no time grow from a minute to an hour, and begin anew after work', () => {
  const next = (pause, now) => afterUsageLimit(pause, now, undefined, false);
  expect(series(next(undefined, 0), next)).toEqual([60, 120, 240, 480, 960, 1920, 3600, 3600]);
  expect(afterUsageLimit({ until: 5, delayMs: 3_600_000 }, 5, undefined, true).delayMs).toBe(60_000);
});

test('workers that meet one limit together share its wait, and the latest reset counts', () => {
  const pause = { until: 9000, delayMs: 60_000 };
  expect([undefined, 5000, 20_000].map((resetsAt) => afterUsageLimit(pause, 0, resetsAt, false).until)).toEqual([
    9000, 9000, 20_000,
  ]);
});

test('waits after early deaths grow from a second to a minute', () => {
  expect(series(afterEarlyDeath(undefined, 0), afterSlowLaunch)).toEqual([1, 2, 4, 8, 16, 32, 60, 60]);
});
