import { expect, test } from 'vitest';
import { installFor } from '../../src/conventions/installs.ts';

test.for([
  ['', ['package-lock.json'], 'npm ci'],
  ['', ['package-lock.json', 'pnpm-lock.yaml'], 'pnpm install --frozen-lockfile'],
  ['', ['yarn.lock'], 'yarn install --frozen-lockfile'],
  ['', ['yarn.lock', '.yarnrc.yml'], 'yarn install --immutable'],
  ['', ['bun.lockb', 'uv.lock'], 'bun install --frozen-lockfile && uv sync --frozen'],
  ['packages/api', ['bun.lock'], '(cd ../../ && bun install --frozen-lockfile)'],
  ['web', ['web/package-lock.json', 'yarn.lock'], 'npm ci'],
  ['', ['web/package-lock.json'], undefined],
  ['', ['package-lock.json', 'node_modules', 'uv.lock'], 'uv sync --frozen'],
])('in "%s", %j gives %s', ([folder, files, line]) => {
  expect(installFor(folder, (path) => files.includes(path))?.line).toBe(line);
});
