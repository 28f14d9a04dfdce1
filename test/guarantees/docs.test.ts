import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LIMITS } from '../../protocol/limits.ts';

const read = (path) => readFileSync(join(import.meta.dirname, path), 'utf8');
const rowsOf = (page) => [...read(`../../docs/${page}`).matchAll(/^\| `([\w-]+)` +\| (.*?) +\|/gm)];

test('each promise in docs/guarantees.md has a test of its name, and each name a promise', () => {
  const sources = ['.', '../daemon/checks', '../daemon/verify']
    .flatMap((folder) => readdirSync(join(import.meta.dirname, folder)).map((file) => `${folder}/${file}`))
    .filter((file) => file.endsWith('.test.ts'))
    .map(read)
    .join('');
  const tested = sources.match(/(?<=\(\s*['"])[a-z]+(-[a-z]+)+(, [a-z-]+)*(?=: )/g).flatMap((names) => names.split(', '));
  expect(new Set(tested)).toEqual(new Set(rowsOf('guarantees.md').map(([, name]) => name)));
});

test('docs/limits.md gives each limit its real value', () => {
  const units = { KiB: 2 ** 10, MiB: 2 ** 20 };
  const documented = rowsOf('limits.md').map(([, name, value]) => {
    const [amount, unit] = value.replaceAll(',', '').split(' ');
    return [name, amount * (units[unit] ?? 1)];
  });
  expect(Object.fromEntries(documented)).toEqual(LIMITS);
});
