import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { planFile } from '../support/plans.ts';
import { Repository } from '../support/repository.ts';
import { ROOT, test } from '../support/world.ts';

test("the manual's plan gives other agents their briefs, and their work lands", async ({ world }) => {
  const [, plan] = /```yaml\n(# others\.yaml.*?)```/s.exec(readFileSync(join(ROOT, 'docs/agents.md'), 'utf8'));
  const prompts = { agy: 'echo "$2"', agent: 'echo "$3"', copilot: 'cat' };
  for (const [program, prompt] of Object.entries(prompts)) {
    const script = `#!/bin/sh\n${prompt} > ${program}.txt\ngrep -q 'saidso done' ${program}.txt && saidso done Did\n`;
    writeFileSync(world.path(`bin/${program}`), script, { mode: 0o755 });
  }
  writeFileSync(world.path('bin/npm'), '#!/bin/sh\nls *.txt\n', { mode: 0o755 });
  const repo = Repository.create(world, { 'README.md': 'A shop\n' });
  const coordinator = await world.script('coordinator');
  writeFileSync(join(repo.path, '.git/info/exclude'), 'others.yaml\n');
  await coordinator.saidso('plan', planFile(world, plan, 'repo/others.yaml'), '--land', 'night', '--wait', { cwd: repo.path });
  expect(Object.keys(prompts).map((program) => repo.git('show', `night:${program}.txt`))).toEqual(
    ['Add POST /orders.', 'Add the order form.', 'Document orders.'].map((task) => expect.stringContaining(task)),
  );
});
