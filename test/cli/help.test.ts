import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { ALL_VERBS } from '../../src/cli/all-verbs.ts';
import { verbHelp } from '../../src/cli/help.ts';
import { BIN } from '../support/world.ts';

const help = (...verb) => execFileSync(process.execPath, [BIN, ...verb, '--help'], { encoding: 'utf8' });
const verbsIn = (text) => text.match(/(?<=^ {2})[a-z]+( [a-z]+)?(?= {2})/gm);

test('the help leads with the verbs of a plan, and gives each verb one line', () => {
  expect(verbsIn(help().split('\n\n')[2]).join(', ')).toBe('plan, status, results, diff, task approve, retry, merge, report');
  expect(verbsIn(help()).sort()).toEqual(ALL_VERBS.map(({ name }) => name).sort());
  expect(help()).not.toMatch(/^ {3}/m);
});

test('every help fits 80 columns', () => {
  const all = [help(), ...['task', 'run', 'link', 'daemon'].map((family) => help(family)), ...ALL_VERBS.map(verbHelp)];
  expect(all.flatMap((text) => text.split('\n')).filter((line) => line.length > 80)).toEqual([]);
});
