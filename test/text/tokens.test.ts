import { expect, test } from 'vitest';
import { describeDuration } from '../../src/text/duration.ts';
import { parseTokens, shortTokens } from '../../src/text/tokens.ts';

test.for(['1500000', ' 1500000\r', '1500000.0', '1_500_000', '1,500,000', '1500k', '1500 K', '1.5M', '1.5m'])(
  '%j is 1,500,000 tokens',
  (text) => {
    expect(parseTokens(text)).toBe(1_500_000);
  },
);

test.for(['', 'many', '-5', '1.5', '1,5M', '1,500M', '1.500.000', '500.000', '5 tokens', '1e6', '5G'])(
  '%j is no number of tokens',
  (text) => {
    expect(parseTokens(text)).toBeUndefined();
  },
);

test('amounts are shown to three digits, and durations in two units', () => {
  expect([0, 999, 1540, 999_999, 12_345_678].map(shortTokens)).toEqual(['0', '999', '1.54k', '1M', '12.3M']);
  expect([500, 45_900, 200_000, 3_600_000, 3_605_000, 90_060_000].map(describeDuration)).toEqual([
    '500ms',
    '45s',
    '3m 20s',
    '1h',
    '1h',
    '25h 1m',
  ]);
});
