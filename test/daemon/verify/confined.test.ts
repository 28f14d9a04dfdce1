import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { worktreeScene } from '../../support/repository.ts';
import { test } from '../../support/world.ts';

test("the wrapper in SECURITY.md runs a check with the worker's files, and without the home or the variables", async ({
  world,
}) => {
  world.need('bwrap', 'sudo apt-get install bubblewrap');
  const [, script] = /```sh\n(#!.*?)```/s.exec(readFileSync(join(import.meta.dirname, '../../../SECURITY.md'), 'utf8'));
  writeFileSync(world.path('confined'), script, { mode: 0o755 });
  const { api } = await worktreeScene(world, undefined, '--check', `${world.path('confined')} sh check.sh`);
  const check = [
    'cat shared.txt',
    'echo "home: $SAIDSO_HOME."',
    `test -e ${world.home}/saidso.sock || echo no socket`,
    `touch ${world.path('escaped')} 2>/dev/null`,
    'touch built && echo built',
  ];
  api.tree.write({ 'check.sh': check.join('\n') });
  expect((await api.saidso('done')).dispatch.checks).toMatchObject([{ state: 'passed', tail: 'one\nhome: .\nno socket\nbuilt' }]);
  expect(existsSync(world.path('escaped'))).toBe(false);
});
