import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import {
  brokenToolchain,
  expectDemo,
  IS_NODE_20,
  installGlobally,
  makeRepository,
  pack,
  ROOT,
  repository,
  run,
  scratch,
} from './support.ts';

const GIT_URL = `git+file://${repository}`;
let tarball: string;

beforeAll(async () => {
  await makeRepository();
  tarball = await pack();
});

test('the tarball holds only what users need, passes publint, and runs when installed globally', async () => {
  const paths = (await run(scratch, 'tar', '-tf', tarball)).trim().replaceAll('package/', '').split('\n');
  expect(paths.filter((path) => !path.startsWith('dist/')).sort()).toEqual([
    '.build/repair.mjs',
    '.build/sqlite-binding.mjs',
    'LICENSE',
    'README.md',
    'package.json',
    'protocol/openrpc.json',
    'protocol/plan.schema.json',
  ]);
  expect(await run(repository, join(ROOT, 'node_modules/.bin/publint'), 'run', '--strict', tarball)).toContain('All good');
  await expectDemo(await installGlobally('tarball', tarball));
});

test.skipIf(IS_NODE_20)('the tarball runs when installed with --ignore-scripts', async () => {
  await expectDemo(await installGlobally('no-scripts', '--ignore-scripts', tarball));
});

test.skipIf(IS_NODE_20)('the tarball calls no build tool, even where install scripts may run', async () => {
  const { setting, uses } = brokenToolchain('toolchain');
  const prefix = join(scratch, 'no-compiler');
  await run(
    scratch,
    'env',
    setting,
    'npm',
    'install',
    '--global',
    '--prefix',
    prefix,
    '--dangerously-allow-all-scripts',
    tarball,
  );
  expect(readFileSync(uses, 'utf8')).toBe('');
  await expectDemo(join(prefix, 'bin/saidso'));
});

test('a global install from git names the flag that it needs, and works with it', async () => {
  await expect(installGlobally('git', '--allow-git=root', GIT_URL)).rejects.toThrow('add --install-links');
  await expectDemo(await installGlobally('git', '--allow-git=root', '--install-links', GIT_URL));
});

test('a project that installs it from git can import the client, with its types', async () => {
  const project = join(scratch, 'project');
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{"type": "module"}');
  writeFileSync(
    join(project, 'main.ts'),
    `import { connect, type Dispatch } from 'saidso';
const saidso = await connect();
const dispatches: Dispatch[] = (await saidso.call('status')).dispatches;
// @ts-expect-error: no such outcome
const wrong = () => saidso.call('worker_done', { outcome: 'maybe' });
console.log((await saidso.call('whoami')).role, dispatches.length, typeof wrong);
await saidso.call('daemon_stop');
`,
  );
  await run(project, 'npm', 'install', '--allow-git=root', GIT_URL);
  await run(project, join(ROOT, 'node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', '--target', 'es2023', 'main.ts');
  expect(await run(project, process.execPath, 'main.js')).toBe('stranger 0 function\n');
  await expectDemo(join(project, 'node_modules/.bin/saidso'));
});
