import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import {
  attempt,
  expectDemo,
  expectNamedFault,
  IS_NODE_20,
  installGlobally,
  makeRepository,
  pack,
  repository,
  run,
  scratch,
} from './support.ts';

const SQLITE = IS_NODE_20 ? 'better-sqlite3-node20' : 'better-sqlite3';
const MODULES = 'lib/node_modules/saidso/node_modules';
let tarball: string;

beforeAll(async () => {
  await makeRepository();
  tarball = await pack();
  await installGlobally('pristine', '--ignore-scripts', tarball);
});

function copyInstallation(name: string): { saidso: string; modules: string } {
  cpSync(join(scratch, 'pristine'), join(scratch, name), { recursive: true, verbatimSymlinks: true });
  return { saidso: join(scratch, name, 'bin/saidso'), modules: join(scratch, name, MODULES) };
}

function remove(...path: string[]): void {
  rmSync(join(...path), { recursive: true });
}

function removeBinding(modules: string): void {
  // Node 20's is built by the install script, which did not run.
  if (!IS_NODE_20) remove(modules, SQLITE, 'prebuilds');
}

async function plantForeignBinding(modules: string): Promise<void> {
  const folder = join(modules, SQLITE, 'build/Release');
  mkdirSync(folder, { recursive: true });
  await run(folder, 'cc', '-shared', '-fPIC', '-o', 'better_sqlite3.node', join(import.meta.dirname, 'foreign-binding.c'));
}

const FAULTS: [string, (modules: string) => unknown, RegExp][] = [
  ['SQLite with no binding', removeBinding, /SQLite .*(Could not locate the bindings|Cannot find module .*\.node)/],
  ['SQLite built for another Node', plantForeignBinding, /SQLite .*NODE_MODULE_VERSION 1\./],
  ['SQLite not installed', (modules) => remove(modules, SQLITE), /SQLite .*Cannot find module 'better-sqlite3/],
  ['koffi with no platform package', (modules) => remove(modules, '@koromix'), /part koffi .*Cannot find the native Koffi/],
  ['koffi not installed', (modules) => remove(modules, 'koffi'), /part koffi .*Cannot find module 'koffi'/],
];

test.for(FAULTS)('%s is named, and its cure works', async ([name, damage, fault]) => {
  // The name has spaces, which the cure must quote.
  const { saidso, modules } = copyInstallation(name);
  await damage(modules);
  await run(scratch, 'sh', '-c', await expectNamedFault([saidso], fault));
  await expectDemo(saidso);
});

test('the cure works in a project, where npm keeps the dependencies beside saidso', async () => {
  const project = join(scratch, 'project');
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{}');
  await run(project, 'npm', 'install', '--ignore-scripts', '--omit=optional', tarball);
  const saidso = join(project, 'node_modules/.bin/saidso');
  await run(project, 'sh', '-c', await expectNamedFault([saidso], /part koffi/));
  await expectDemo(saidso);
});

test('the cure works in a checkout, which keeps its development dependencies', async () => {
  const checkout = join(scratch, 'checkout');
  await run(scratch, 'git', 'clone', repository, checkout);
  await run(checkout, 'npm', 'run', 'setup');
  remove(checkout, 'node_modules', SQLITE);
  const saidso = join(checkout, 'dist/saidso.cjs');
  await run(scratch, 'sh', '-c', await expectNamedFault([saidso], /SQLite/));
  await run(checkout, 'npm', 'run', 'build');
  await expectDemo(saidso);
});

test('a cure that cannot fetch says so, and leaves the installation as it was', async () => {
  const { saidso, modules } = copyInstallation('offline');
  remove(modules, 'koffi');
  const listing = (): string[][] => [readdirSync(modules), readdirSync(join(modules, '..'))];
  const before = listing();
  const offline = ['npm_config_offline=true', `npm_config_cache=${join(scratch, 'empty-cache')}`];
  const cure = await expectNamedFault([saidso], /part koffi/);
  expect(await attempt('env', ...offline, 'sh', '-c', cure)).toEqual({
    status: 1,
    output: expect.stringContaining('saidso was not repaired'),
  });
  expect(listing()).toEqual(before);
});

test.for(process.env.SAIDSO_OTHER_NODES?.split(':') ?? [])('an installation made here is usable under %s', async (node) => {
  const major = Number.parseInt(await run(scratch, node, '--print', 'process.versions.node'), 10);
  const { saidso } = copyInstallation(`node-${major}`);
  if (major < 22) {
    const fault = IS_NODE_20 ? /SQLite .*bindings/ : /SQLite .*needs Node 22 or later/;
    await run(scratch, 'sh', '-c', await expectNamedFault([node, saidso], fault));
  }
  await expectDemo(node, saidso);
});

test("the lockfile holds Node 20's SQLite, which npm on a later Node would replace, and names no registry", () => {
  const lock = readFileSync(join(repository, 'package-lock.json'), 'utf8');
  expect(JSON.parse(lock).packages['node_modules/better-sqlite3-node20'].version).toMatch(/^12\./);
  expect(lock).not.toContain('"resolved"');
});
