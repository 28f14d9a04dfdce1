import { expect, test } from 'vitest';
import { Ports } from '../../src/process/ports.ts';

test('no block is given while a worker or a check has it, however many come and go, and a worker keeps its own', async () => {
  const taken = new Set();
  const ports = new Ports((port) => taken.has(port));
  const workers = ports.take();
  taken.add(workers);
  await ports.lend(async (checks) => {
    const given = new Set(Array.from({ length: 10_000 }, () => ports.take()));
    expect([given.has(workers), given.has(checks), [...given].every((port) => port % 10 === 0 && port + 9 < 32_768)]).toEqual([
      false,
      false,
      true,
    ]);
  });
  expect(ports.take(workers)).not.toBe(workers);
  taken.clear();
  expect(ports.take(workers)).toBe(workers);
  expect(new Ports(() => true).take()).toBeUndefined();
});
