import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { test as base, expect } from 'vitest';
import { copyIncluded, includedPaths } from '../../src/git/included.ts';
import { need } from '../support/programs.ts';
import { Repository } from '../support/repository.ts';

const FILES = { 'src/a.txt': 'tracked', '.gitignore': '.env\ndeps/\nprivate/\n', '.worktreeinclude': '.env\ndeps/\n' };

/** Gives the user's checkout `repo`, a worktree `own` of it, and `outside`, the folder that holds both. */
const test = base.extend({
  async scene({ task, skip }, use) {
    const directory = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'saidso-included-')));
    const env = {
      HOME: directory,
      PATH: [process.env.SAIDSO_GIT_BIN ?? [], '/usr/local/bin', '/usr/bin', '/bin'].flat().join(':'),
    };
    const world = { env, path: (name) => join(directory, name), need: (...what) => need({ task, skip }, ...what) };
    const repo = Repository.create(world, FILES);
    const [own, outside] = [new Repository(world, world.path('trees/own')), new Repository(world, directory)];
    repo.git('worktree', 'add', '-q', own.path);
    const origin = { directory: repo.path, gitDir: join(repo.path, '.git'), env };
    const copy = async () => copyIncluded(origin, own.path, await includedPaths(origin));
    await use({ world, repo, own, outside, origin, copy });
    execFileSync('chmod', ['-R', 'u+w', directory]);
    fs.rmSync(directory, { recursive: true });
  },
});

const at = (place, name) => join(place.path, name);
const isLink = (place, name) => fs.lstatSync(at(place, name)).isSymbolicLink();
const targetOf = (place, name) => fs.readlinkSync(at(place, name));

function link(place, links) {
  for (const [name, target] of Object.entries(links)) {
    fs.mkdirSync(dirname(at(place, name)), { recursive: true });
    fs.symlinkSync(target, at(place, name));
  }
}

test.for(['.env\ndeps/\nnotes\n', '\uFEFF.env\r\ndeps/\r\nnotes\r\n'])(
  'a file is included if it is ignored and %j names it',
  async (patterns, { scene: { repo, origin } }) => {
    repo.write({ '.worktreeinclude': patterns, '.env': '', 'deps/:a': '', notes: '', 'private/key': '' });
    expect(await includedPaths(origin)).toEqual(['.env', 'deps/:a']);
  },
);

test('with no .worktreeinclude and no hooks, git runs once', async ({ scene: { repo, origin, outside } }) => {
  fs.rmSync(at(repo, '.worktreeinclude'));
  expect(await includedPaths({ ...origin, env: { ...origin.env, GIT_TRACE: at(outside, 'trace') } })).toEqual([]);
  expect(outside.read('trace').match(/built-in: git/g)).toHaveLength(1);
});

test("a worker's commit runs the hooks in an ignored folder", async ({ scene: { repo, own, origin, copy } }) => {
  fs.rmSync(at(repo, '.worktreeinclude'));
  repo.write({ '.husky/_/.gitignore': '*', '.husky/_/pre-commit': '#!/bin/sh\necho ran > hooked\n', '.env': '' });
  fs.chmodSync(at(repo, '.husky/_/pre-commit'), 0o755);
  for (const value of ['.', '', '..', '.git/hooks', 'missing', '~/hooks', at(repo, '.husky/_')]) {
    repo.git('config', 'core.hooksPath', value);
    expect(await includedPaths(origin), value).toEqual([]);
  }
  repo.git('config', '--global', 'core.hooksPath', 'src');
  repo.git('config', 'core.hooksPath', './.husky/_/');
  expect(await copy()).toEqual(['.husky/_/.gitignore', '.husky/_/pre-commit']);
  own.commit({ b: '' });
  expect(own.read('hooked')).toBe('ran\n');
});

test('a clone is copied whole, and a linked worktree never is', async ({ scene: { world, repo, own, copy } }) => {
  const clone = Repository.create(world, { 'lib.txt': 'lib' }, 'repo/deps/clone');
  Repository.create(world, { a: '' }, 'repo/private/clone');
  repo.git('worktree', 'add', '-q', at(repo, 'deps/tree'));
  repo.git('worktree', 'add', '-q', at(clone, 'inner'));
  expect(await copy()).toEqual(['deps/clone']);
  const copied = new Repository(world, at(own, 'deps/clone'));
  expect([copied.git('status', '--short'), copied.git('rev-parse', 'HEAD')]).toEqual(['', clone.git('rev-parse', 'HEAD')]);
  expect(fs.readdirSync(copied.path).sort()).toEqual(['.git', 'lib.txt']);
});

test('copies keep their dates, modes and names', async ({ scene: { repo, own, copy } }) => {
  const notUtf8 = (place) => Buffer.concat([Buffer.from(at(place, 'deps/')), Buffer.of(0xff)]);
  const modes = { '.env': 0o600, 'deps/é/tool': 0o555, 'deps/é': 0o500 };
  repo.write({ '.env': '', 'deps/é/tool': '' });
  fs.writeFileSync(notUtf8(repo), 'odd');
  for (const [name, mode] of Object.entries(modes)) {
    fs.chmodSync(at(repo, name), mode);
    fs.utimesSync(at(repo, name), 1e9, 1e9 + 0.5);
  }
  await copy();
  for (const [name, mode] of Object.entries(modes)) {
    const found = fs.statSync(at(own, name));
    expect([found.mode & 0o777, found.mtimeMs], name).toEqual([mode, 1e12 + 500]);
  }
  expect(fs.readFileSync(notUtf8(own), 'utf8')).toBe('odd');
});

test('nothing is overwritten or written through a link, and a vanished file is skipped', async ({ scene }) => {
  const { repo, own, outside, origin } = scene;
  repo.write({ '.env': 'user', 'deps/file/a': '', 'deps/link/a': '', 'deps/dangling': '', 'deps/gone/a': '', 'deps/new': '' });
  own.write({ '.env': 'own', 'deps/file': 'own' });
  outside.write({ 'elsewhere/b': '' });
  link(own, { 'deps/link': at(outside, 'elsewhere'), 'deps/dangling': at(outside, 'elsewhere/c') });
  const paths = await includedPaths(origin);
  fs.rmSync(at(repo, 'deps/gone'), { recursive: true });
  expect(await copyIncluded(origin, own.path, paths)).toEqual(['deps/new']);
  expect([own.read('.env'), own.read('deps/file'), fs.readdirSync(at(outside, 'elsewhere'))]).toEqual(['own', 'own', ['b']]);
});

test('a link into the checkout points at the same place in the new one', async ({ scene: { repo, own, outside, copy } }) => {
  const kept = {
    'deps/.bin/x': '../x/cli.js',
    'deps/workspace': '../src',
    'deps/.bin/a': '../workspace/a.txt',
    'deps/top': '..',
  };
  const moved = { 'deps/absolute': at(repo, 'src'), 'deps/around': '../../repo/src', 'deps/aliased': at(outside, 'alias/src') };
  repo.write({ 'deps/x/cli.js': '' });
  link(outside, { alias: 'repo' });
  link(repo, { ...kept, ...moved });
  await copy();
  for (const [name, target] of Object.entries(kept)) expect(targetOf(own, name)).toBe(target);
  for (const name of Object.keys(moved)) expect(fs.realpathSync(at(own, name))).toBe(at(own, 'src'));
});

test('a link to a place that the new checkout lacks becomes its content', async ({ scene: { repo, own, copy } }) => {
  repo.write({ 'private/env': 'secret', 'private/lib/cli.js': 'cli' });
  link(repo, { '.env': 'private/env', 'deps/lib': '../private/lib', 'deps/.bin/cli': '../lib/cli.js', 'private/lib/self': '.' });
  expect(await copy()).toEqual(['.env', 'deps/.bin/cli', 'deps/lib']);
  expect([isLink(own, '.env'), own.read('.env'), isLink(own, 'deps/lib')]).toEqual([false, 'secret', false]);
  expect([targetOf(own, 'deps/.bin/cli'), own.read('deps/lib/self/cli.js')]).toEqual(['../lib/cli.js', 'cli']);
});

test("a link does not reach the user's files by way of a tracked link", async ({ scene: { repo, own, copy } }) => {
  for (const place of [repo, own]) link(place, { tracked: at(repo, 'src/a.txt') });
  link(repo, { '.env': 'tracked' });
  await copy();
  own.write({ '.env': 'changed' });
  expect(repo.read('src/a.txt')).toBe('tracked');
});

test('a link out of the checkout becomes its content, cycles included', async ({ scene: { repo, own, outside, copy } }) => {
  outside.write({ settings: 'PORT=1', 'one/a': 'a', 'two/b': 'b' });
  link(outside, { 'one/two': '../two', 'two/one': '../one', 'one/src': at(repo, 'src') });
  link(repo, { '.env': '../settings', 'deps/one': at(outside, 'one'), 'deps/home': outside.path });
  expect(await copy()).toEqual(['.env', 'deps/one']);
  expect([own.read('.env'), own.read('deps/one/two/one/two/b')]).toEqual(['PORT=1', 'b']);
  expect(fs.realpathSync(at(own, 'deps/one/src'))).toBe(at(own, 'src'));
  own.write({ '.env': 'x', 'deps/one/two/one/a': 'x', 'deps/one/two/b': 'x' });
  expect(['settings', 'one/a', 'two/b'].map((name) => outside.read(name))).toEqual(['PORT=1', 'a', 'b']);
});

test('a link to a linked worktree becomes its files, without its .git', async ({ scene: { repo, own, outside, copy } }) => {
  repo.git('worktree', 'add', '-q', at(outside, 'other'));
  link(repo, { 'deps/other': '../../other' });
  await copy();
  expect(fs.readdirSync(at(own, 'deps/other')).sort()).toEqual(['.gitignore', '.worktreeinclude', 'src']);
});

test('a link to a program or a device outside stays a link', async ({ scene: { repo, own, outside, copy } }) => {
  fs.writeFileSync(at(outside, 'python'), '', { mode: 0o755 });
  link(repo, { 'deps/python': '../../python', 'deps/python3': 'python', '.env': '/dev/null' });
  await copy();
  const targets = ['deps/python', 'deps/python3', '.env'].map((name) => targetOf(own, name));
  expect(targets).toEqual([at(outside, 'python'), 'python', '/dev/null']);
});

test('a dangling link is kept, unless a write to it would create a file outside', async ({ scene }) => {
  const { repo, own, outside, copy } = scene;
  const kept = { 'deps/later': '../built', 'deps/loop': 'loop', 'deps/nowhere': at(outside, 'no/such/folder') };
  link(repo, { ...kept, '.env': '../missing', 'deps/out': at(outside, 'missing'), 'deps/absolute': at(repo, 'built') });
  expect(await copy()).toEqual(['deps/absolute', ...Object.keys(kept)]);
  for (const [name, target] of Object.entries(kept)) expect(targetOf(own, name)).toBe(target);
  own.write({ 'deps/absolute': 'own' });
  expect([own.read('built'), fs.existsSync(at(repo, 'built'))]).toEqual(['own', false]);
});

test('more files than one batch are all copied', async ({ scene: { repo, own, copy } }) => {
  const names = Array.from({ length: 700 }, (_, n) => `deps/${n % 30}/${n % 7}/${n}`).sort();
  repo.write(Object.fromEntries(names.map((name) => [name, name])));
  expect(await copy()).toEqual(names);
  expect(names.map((name) => own.read(name))).toEqual(names);
});
