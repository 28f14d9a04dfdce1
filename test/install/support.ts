// Installs use the `node` and `npm` on the PATH, so that running the tests under another pair tests that pair.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect } from 'vitest';

export const ROOT = join(import.meta.dirname, '../..');
export const IS_NODE_20 = Number.parseInt(process.versions.node, 10) < 22;
export const scratch = mkdtempSync(join(tmpdir(), 'saidso-install-'));
export const repository = join(scratch, 'repository');
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const env: NodeJS.ProcessEnv = {
  // What `npm run` adds about this package must not steer the installs. The user's own npm settings stay.
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_(local_prefix|allow_scripts))/.test(name)),
  ),
  SAIDSO_HOME: join(scratch, 'home'),
  // Where SQLite has to be compiled, optimising it would be most of the wait.
  CFLAGS: '-O0',
  CXXFLAGS: '-O0',
};

export async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(program, args, { cwd, env })).stdout;
}

/** Resolves to the status and all the output, where `run` would reject. */
export function attempt(program: string, ...args: string[]): Promise<{ status: unknown; output: string }> {
  return new Promise((resolve) => {
    execFile(program, args, { cwd: scratch, env }, (error, stdout, stderr) =>
      resolve({ status: error ? (error.signal ?? error.code) : 0, output: stdout + stderr }),
    );
  });
}

export async function expectDemo(program: string, ...args: string[]): Promise<void> {
  expect(await run(scratch, program, ...args, 'demo')).toContain('Every step went as it should');
}

/** A repository of the working tree as it is, committed or not. */
export async function makeRepository(): Promise<void> {
  const files = (await run(ROOT, 'git', 'ls-files', '--cached', '--others', '--exclude-standard')).trim().split('\n');
  for (const file of files) if (existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file));
  await run(repository, 'git', 'init');
  await run(repository, 'git', 'add', '.');
  await run(repository, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-m', 'test');
  symlinkSync(join(ROOT, 'node_modules'), join(repository, 'node_modules'));
}

export async function pack(): Promise<string> {
  return join(repository, (await run(repository, 'npm', 'pack', '--silent')).trim());
}

/** Returns the installed command. */
export async function installGlobally(name: string, ...args: string[]): Promise<string> {
  await run(scratch, 'npm', 'install', '--global', '--prefix', join(scratch, name), ...args);
  return join(scratch, name, 'bin/saidso');
}

/** An `env` argument that puts failing build tools first on the PATH, and the file in which they record each use. */
export function brokenToolchain(name: string): { setting: string; uses: string } {
  const folder = join(scratch, name);
  const uses = join(folder, 'uses');
  mkdirSync(folder);
  writeFileSync(uses, '');
  for (const tool of ['cc', 'c++', 'gcc', 'g++', 'make', 'python', 'python3']) {
    writeFileSync(join(folder, tool), `#!/bin/sh\necho ${tool} >>'${uses}'\nexit 1\n`, { mode: 0o755 });
  }
  return { setting: `PATH=${folder}:${env.PATH}`, uses };
}

/** Checks that each way of meeting the daemon names the fault and one cure, and returns that cure. */
export async function expectNamedFault(saidso: string[], fault: RegExp): Promise<string> {
  const [program, ...args] = saidso as [string, ...string[]];
  const { error } = JSON.parse((await attempt(program, ...args, 'status', '--json')).output);
  expect(error).toMatchObject({ code: 'unsupported_system', message: expect.stringMatching(fault) });
  expect(error.message).not.toMatch(/\n|\bhome\b|stack/);
  for (const verb of ['status', 'serve']) {
    const output = `unsupported_system: ${error.message}\nnext: ${error.next}\n`;
    expect(await attempt(program, ...args, verb)).toEqual({ status: 1, output });
  }
  const { checks } = JSON.parse((await attempt(program, ...args, 'doctor', '--json')).output);
  expect(checks.filter(({ status }) => status === 'failed')).toEqual([
    { name: 'daemon', status: 'failed', detail: error.message, cure: error.next },
  ]);
  return error.next;
}
