// Adds an option of each scope and an event to a copy of the source, and shows that each is missed where it must be handled.
import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { EVERY_SCOPE } from '../../protocol/terms.ts';
import { ROOT, test } from '../support/world.ts';

/** The files that no longer compile after a text is added behind another. */
function brokenBy(world, file, anchor, addition) {
  for (const part of ['src', 'protocol', 'tsconfig.json', 'package.json'])
    cpSync(join(ROOT, part), world.path(part), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), world.path('node_modules'));
  const source = readFileSync(world.path(file), 'utf8');
  expect(source).toMatch(anchor);
  writeFileSync(
    world.path(file),
    source.replace(anchor, (found) => found + addition),
  );
  const { stdout } = spawnSync(join(ROOT, 'node_modules/.bin/tsc'), { cwd: world.directory, encoding: 'utf8' });
  return [...new Set(stdout.match(/^\S+(?=\(\d+,\d+\): error)/gm))].sort();
}

const HANDLERS = {
  turn: 'src/daemon/tasks/adding.ts',
  program: 'src/daemon/workers/launching.ts',
  workplace: 'src/daemon/workers/launching.ts',
  preparation: 'src/daemon/workers/launching.ts',
  attempt: 'src/daemon/ledger/dispatches.ts',
};

test.for(EVERY_SCOPE)('a new option of the scope %s does not compile until it is handled, in one place', (scope, { world }) => {
  const option = `novel: { key: 'novel', scope: '${scope}', form: 'switch', schema: ({ isOn }) => isOn, help: 'New' },`;
  expect(brokenBy(world, 'protocol/terms.ts', /export const TERMS = \{/, option)).toEqual([HANDLERS[scope]]);
});

test('a new event does not compile until it is shown, and it is said whether it needs a person', ({ world }) => {
  const broken = brokenBy(
    world,
    'protocol/events.ts',
    /export const event = z.discriminatedUnion\('type', \[/,
    "z.object({ ...ofWorker, type: z.literal('novel') }),",
  );
  expect(broken).toEqual(['src/cli/render/events.ts', 'src/rules/needs.ts']);
});
