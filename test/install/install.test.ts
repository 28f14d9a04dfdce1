import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '../..');
const scratch = mkdtempSync(join(tmpdir(), 'saidso-install-'));
const repository = join(scratch, 'repository');
const GIT_URL = `git+file://${repository}`;
// What `npm run` adds about this package must not steer the installs. The user's own npm settings stay.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_(local_prefix|allow_scripts))/.test(name)),
);

async function run(cwd, program, ...args) {
  return (await promisify(execFile)(program, args, { cwd, env: { ...env, SAIDSO_HOME: join(scratch, 'home') } })).stdout;
}

async function expectDemo(bin) {
  expect(await run(scratch, bin, 'demo')).toContain('Every step went as it should');
}

// A repository of the working tree as it is, committed or not.
beforeAll(async () => {
  const files = (await run(ROOT, 'git', 'ls-files', '--cached', '--others', '--exclude-standard')).trim().split('\n');
  for (const file of files) if (existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file));
  await run(repository, 'git', 'init');
  await run(repository, 'git', 'add', '.');
  await run(repository, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-m', 'test');
  symlinkSync(join(ROOT, 'node_modules'), join(repository, 'node_modules'));
});

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test('the tarball holds only what users need, passes publint, and runs when installed globally', async () => {
  const [{ filename, files }] = JSON.parse(await run(repository, 'npm', 'pack', '--json'));
  const paths = files.map(({ path }) => path);
  expect(paths.filter((path) => !path.startsWith('dist/')).sort()).toEqual([
    'LICENSE',
    'README.md',
    'package.json',
    'protocol/openrpc.json',
  ]);
  expect(await run(repository, join(ROOT, 'node_modules/.bin/publint'), 'run', '--strict', filename)).toContain('All good');

  await run(scratch, 'npm', 'install', '--global', '--prefix', join(scratch, 'tarball'), join(repository, filename));
  await expectDemo(join(scratch, 'tarball/bin/saidso'));
});

test('a global install from git names the flag that it needs, and works with it', async () => {
  const install = ['npm', 'install', '--global', '--prefix', join(scratch, 'git'), GIT_URL];
  await expect(run(scratch, ...install)).rejects.toThrow('add --install-links');
  await run(scratch, ...install, '--install-links');
  await expectDemo(join(scratch, 'git/bin/saidso'));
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
  await run(project, 'npm', 'install', GIT_URL);
  await run(project, join(ROOT, 'node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', '--target', 'es2023', 'main.ts');
  expect(await run(project, process.execPath, 'main.js')).toBe('stranger 0 function\n');
  await expectDemo(join(project, 'node_modules/.bin/saidso'));
});
