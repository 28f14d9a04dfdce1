import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { ROOT, test } from '../support/world.ts';

test.for([
  ['fan-out.yaml', ['saidso', 'plan', '--wait']],
  ['fan-out.sh', ['sh']],
  ['fan-out.mjs', ['node']],
])('docs/examples/%s gathers three reports from the Python worker', async ([file, command], { world }) => {
  const env = { ...world.env, PATH: `${world.env.PATH}:${dirname(world.need('python3'))}` };
  const script = await world.script('script');
  const { status, stdout } = await script.run([...command, join(ROOT, 'docs/examples', file)], { env });
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(
      /one +succeeded +(\d+s +)?SHOUT ONE\ntwo +succeeded +(\d+s +)?SHOUT TWO\nthree +succeeded +(\d+s +)?SHOUT THREE/,
    ),
  ]);
});
