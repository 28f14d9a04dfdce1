import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ROOT, test } from '../support/world.ts';

const TUTORIAL = readFileSync(join(ROOT, 'docs/tutorial.md'), 'utf8');
const blocks = (language) =>
  [...TUTORIAL.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, 'gms'))].map(([, text]) => text);
const timeless = (text) => text.replace(/^#\d+|\(\d+s ago\)|\b\d+s\b */gm, '');

test("the tutorial's commands print what it shows, and end on a branch that has the work", async ({ world }) => {
  world.need('git', 'sudo apt-get install git');
  const reader = await world.script('reader');
  const { status, stdout } = await reader.run(['sh', '-ec', `exec 2>&1\n${blocks('sh').join('')}git ls-tree --name-only night`]);
  expect(status, stdout).toBe(0);
  let rest = timeless(stdout);
  for (const shown of blocks('text').map((text) => timeless(text).trimEnd())) {
    expect(rest).toContain(shown);
    rest = rest.slice(rest.indexOf(shown) + shown.length);
  }
  expect(rest).toBe('\nAdd a test\nREADME\nadd.sh\ndouble.sh\ntest.sh\n');
});
