import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { resolveHome } from '../../src/home/paths.ts';
import { policyFor } from '../../src/process/confinement/policy.ts';
import { withoutLogins } from '../../src/process/confinement/private-files.ts';
import { seatbeltCommand } from '../../src/process/confinement/seatbelt.ts';
import { test } from '../support/world.ts';

test("a package manager's settings keep all but their logins", () => {
  const kept = ['registry=https://example.test/', 'save-exact=true', 'npmRegistryServer: "https://example.test"'];
  const logins = [
    '//example.test/:_authToken=SECRET',
    '_auth = SECRET',
    '//example.test/:_password="SECRET"',
    '  npmAuthToken: SECRET',
    'token = "SECRET"',
  ];
  const cleaned = withoutLogins(`\ufeff${[...logins, ...kept, 'proxy=http://me:SECRET@example.test'].join('\r\n')}`);
  expect(cleaned.trim().split(/[\r\n]+/)).toEqual([...kept, 'proxy=http://example.test']);
});

test.for([true, false])("a Mac's profile has the policy, with network %s", async (hasNetwork, { world }) => {
  const [checkout, home] = [world.path('home/checkout'), resolveHome(world.home)];
  for (const folder of [checkout, world.path('.ssh')]) mkdirSync(folder, { recursive: true });
  writeFileSync(world.path('.npmrc'), '_auth=SECRET\nfund=false\n');
  const place = { cwd: checkout, env: world.env, folder: world.path('home/scratch/one') };
  const policy = policyFor(home, { writable: [checkout], readable: [], hasNetwork, ownVariables: [] }, place, 'darwin');
  const line = (await seatbeltCommand(policy, ['/bin/sh', '-c', 'npm test'])).at(-1);
  const rule = (head) =>
    line
      .split(/\n(?=\()/)
      .filter((each) => each.startsWith(`(${head}`))
      .join('\n');
  for (const path of [world.path('.ssh'), world.path('.npmrc'), world.home])
    expect(rule('deny file-read*')).toContain(`(subpath "${path}")`);
  expect(rule('allow file-write*')).toContain(`(subpath "${checkout}")`);
  expect(rule('allow file-write*')).not.toContain(`(subpath "${world.directory}")`);
  expect([line.includes('(deny default'), line.includes('(allow network*)')]).toEqual([true, hasNetwork]);
  expect(readFileSync(/npm_config_userconfig=([^ '"]+)/.exec(line)[1], 'utf8')).toBe('\nfund=false\n');
});
