import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const read = (path) => readFileSync(join(import.meta.dirname, path), 'utf8');

test('each promise in README.md has a test of its name, and each name a promise', () => {
  const sources = ['.', '../daemon/checks', '../daemon/verify']
    .flatMap((folder) => readdirSync(join(import.meta.dirname, folder)).map((file) => `${folder}/${file}`))
    .filter((file) => file.endsWith('.test.ts'))
    .map(read)
    .join('');
  const tested = sources.match(/(?<=\(\s*['"])[a-z]+(-[a-z]+)+(, [a-z-]+)*(?=: )/g).flatMap((names) => names.split(', '));
  expect(new Set(tested)).toEqual(new Set(read('README.md').match(/(?<=^\| `)[\w-]+(?=` \|)/gm)));
});
