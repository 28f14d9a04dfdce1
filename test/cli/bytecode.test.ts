import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ROOT, test } from '../support/world.ts';

function helpOfCopy(world, change) {
  cpSync(join(ROOT, 'dist'), world.path('dist'), { recursive: true });
  change((file) => world.path(`dist/${file}`));
  return spawnSync(process.execPath, [world.path('dist/saidso.cjs'), 'done', '--help'], { encoding: 'utf8' }).stdout;
}

test('an edit of the same length is run, and not the saved bytecode', ({ world }) => {
  const edit = (path) =>
    writeFileSync(path('main.cjs'), readFileSync(path('main.cjs'), 'utf8').replace('is finished', 'IS FINISHED'));
  expect(helpOfCopy(world, edit)).toContain('your task IS FINISHED');
});

test.for([
  ['missing', (path) => rmSync(path('main.bytecode'))],
  ['empty', (path) => truncateSync(path('main.bytecode'))],
  ['cut short', (path) => truncateSync(path('main.bytecode'), readFileSync(path('main.bytecode')).length - 5000)],
])('bytecode that is %s is done without', ([, change], { world }) => {
  expect(helpOfCopy(world, change)).toContain('your task is finished');
});
