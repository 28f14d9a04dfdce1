import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { ROOT, test } from '../support/world.ts';

test.for([
  ['sh', 'fan-out.sh'],
  ['node', 'fan-out.mjs'],
])('%s docs/examples/%s gathers three reports from the Python worker', async ([interpreter, file], { world }) => {
  if (interpreter === 'sh') world.need('jq');
  const env = { ...world.env, PATH: `${world.env.PATH}:${dirname(world.need('python3'))}` };
  const script = await world.script('script');
  const { status, stdout, stderr } = await script.run([interpreter, join(ROOT, 'docs/examples', file)], { env });
  expect([status, stderr, stdout.trim().split('\n').sort()]).toEqual([
    0,
    '',
    ['one: SHOUT ONE', 'three: SHOUT THREE', 'two: SHOUT TWO'],
  ]);
});
