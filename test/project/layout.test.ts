import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { openRpcDocument } from '../../protocol/openrpc.ts';
import { VERSION } from '../../protocol/version.ts';
import { ROOT, test } from '../support/world.ts';

test.for([
  ['src/client/a.ts', '../store/store.ts', 1],
  ['src/cli/verbs/a.ts', '../../daemon/daemon.ts', 1],
  ['src/client/a.ts', 'koffi', 1],
  ['src/rules/a.ts', 'node:fs', 1],
  ['protocol/a.ts', '../src/text/quote.ts', 1],
  ['src/client/a.ts', '../transport/channel.ts', 0],
])('the linter on %s importing %s exits %i', ([file, imported, status], { world }) => {
  mkdirSync(dirname(world.path(file)), { recursive: true });
  writeFileSync(world.path(file), `import { a } from '${imported}';\n\nexport const b = a;\n`);
  cpSync(join(ROOT, '.biome.json'), world.path('.biome.json'));
  const linted = spawnSync(join(ROOT, 'node_modules/.bin/biome'), ['lint', '--vcs-enabled=false', file], {
    cwd: world.directory,
    encoding: 'utf8',
  });
  expect([linted.status, /Imports run one way/.test(linted.stderr)]).toEqual([status, status === 1]);
});

test('the committed OpenRPC document is current (npm run openrpc)', () => {
  expect(JSON.parse(readFileSync(join(ROOT, 'protocol/openrpc.json'), 'utf8'))).toEqual(openRpcDocument());
});

test("the daemon's version is the package's", () => {
  expect(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version).toBe(VERSION);
});
