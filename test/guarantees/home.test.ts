import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { gone } from '../support/processes.ts';
import { test } from '../support/world.ts';
import { errorOf, withDatabase } from './support/daemons.ts';
import { coordinate } from './support/wire.ts';

async function usedOnce(world) {
  const { pid } = await coordinate(world);
  world.saidso(['daemon', 'stop']);
  await gone(pid);
}

const pragma = (text) => (world) => withDatabase(world, (sqlite) => sqlite.pragma(text), {});
const SPOILED = {
  'is not SQLite': ['home_unusable', /damaged/, (_, path) => writeFileSync(path, 'my notes\n'.repeat(500))],
  'is cut short': ['home_unusable', /damaged/, (_, path) => truncateSync(path, statSync(path).size / 2)],
  'has a page overwritten': [
    'home_unusable',
    /damaged/,
    (_, path) => writeFileSync(path, readFileSync(path).fill(0xff, 8 * 4096, 9 * 4096)),
  ],
  'is of another program': ['home_unusable', /not saidso's/, pragma('application_id = 1')],
  'has lost its format number': ['home_unusable', /damaged/, pragma('user_version = 0')],
  'is from a newer release': ['version_mismatch', /newer release/, pragma('user_version = 1000')],
};

test.for(Object.keys(SPOILED))('bad-databases-are-left-alone: one that %s', async (kind, { world }) => {
  const [code, cause, spoil] = SPOILED[kind];
  const path = join(world.home, 'saidso.db');
  await usedOnce(world);
  spoil(world, path);
  const before = readFileSync(path);
  expect(errorOf(world)).toMatchObject({ code, message: expect.stringMatching(cause) });
  expect(readFileSync(path).equals(before)).toBe(true);
  expect(world.daemon().running).toBe(false);
});

test('bad-databases-are-left-alone: the log of one that was emptied', async ({ world }) => {
  await coordinate(world);
  await world.killDaemon();
  const log = join(world.home, 'saidso.db-wal');
  const before = readFileSync(log);
  truncateSync(join(world.home, 'saidso.db'));
  expect(errorOf(world).message).toContain('damaged');
  expect(readFileSync(log).equals(before)).toBe(true);
});

test('foreign-homes-are-refused: one of another machine', async ({ world }) => {
  await usedOnce(world);
  const path = join(world.home, 'host.json');
  const record = JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), machine: 'another' });
  writeFileSync(path, record);
  expect(errorOf(world)).toMatchObject({
    message: expect.stringContaining('another machine'),
    next: expect.stringContaining('--claim'),
  });
  expect(readFileSync(path, 'utf8')).toBe(record);
});

test('foreign-homes-are-refused: one that others can write', ({ world }) => {
  mkdirSync(world.home);
  for (const mode of [0o770, 0o707, 0o1777]) {
    chmodSync(world.home, mode);
    expect(errorOf(world)).toMatchObject({ code: 'home_unusable', next: `chmod 700 ${world.home}` });
  }
  expect(existsSync(join(world.home, 'saidso.lock'))).toBe(false);
});

test('foreign-homes-are-refused: one of another user', ({ world }) => {
  const isRoot = process.getuid() === 0;
  mkdirSync(world.home, { mode: 0o700 });
  if (isRoot) chownSync(world.home, 65_534, 65_534);
  const error = errorOf(world, ['daemon', 'status', '--home', isRoot ? world.home : '/']);
  expect(error).toMatchObject({ code: 'denied', message: expect.stringContaining('another user') });
});

test('input-is-understood: a home with spaces, by a symlink, a relative path or a tilde, is one home', ({ world }) => {
  const home = world.path("my home's é");
  world.homes.push(home);
  expect(world.saidso(['status', '--home', home]).status).toBe(0);
  symlinkSync(home, world.path('link'));
  const spellings = [world.path('link'), `${home}/`, "my home's é", "~/my home's é"];
  expect(spellings.map((each) => world.daemon(each).pid)).toEqual(spellings.map(() => world.daemon(home).pid));
  expect([home, join(home, 'saidso.sock'), join(home, 'saidso.db')].map((path) => statSync(path).mode & 0o777)).toEqual([
    0o700, 0o600, 0o600,
  ]);
});

test('input-is-understood: a home that cannot work is told why', ({ world }) => {
  const ofSocketBytes = (bytes) => world.path('h').padEnd(bytes - '/saidso.sock'.length, 'h');
  world.homes.push(ofSocketBytes(107));
  expect(errorOf(world, ['status', '--home', ofSocketBytes(107)])).toBeUndefined();
  writeFileSync(world.path('file'), '');
  symlinkSync(world.path('nowhere'), world.path('dangling'));
  const causes = [
    [ofSocketBytes(108), 'too long: 108 bytes'],
    ['', 'empty'],
    [' ', 'blank'],
    [`${world.home}\r`, 'line end'],
    ['file', 'not a folder'],
    ['dangling', 'symlink'],
  ];
  for (const [home, cause] of causes) expect(errorOf(world, ['status', '--home', home]).message).toContain(cause);
});

test('input-is-understood: a deleted working directory matters only to relative paths', async ({ world }) => {
  await coordinate(world);
  const inDeleted = (line) =>
    spawnSync('sh', ['-c', `mkdir gone; cd gone; rmdir ../gone; ${line}`], {
      env: world.env,
      cwd: world.directory,
      encoding: 'utf8',
    });
  expect(inDeleted('saidso whoami').status).toBe(0);
  for (const line of [
    'saidso start api --background -- true',
    'saidso whoami --home h',
    'saidso adopt api --pane %1 --tmux-socket s',
  ]) {
    expect(inDeleted(line).stderr).toContain('invalid_params: The working directory no longer exists');
  }
});

test('input-is-understood: the shared-hosts file, however it was saved', async ({ world }) => {
  const script = await world.script('script');
  await script.saidso('whoami');
  const path = join(world.home, 'shared-hosts');
  const text = '# mine\r\n\r\n  stand-in  ';
  for (const bytes of [text, `\ufeff${text}`, Buffer.from(`\ufeff${text}`, 'utf16le')]) {
    rmSync(path, { force: true });
    writeFileSync(path, bytes);
    expect((await script.saidso('whoami')).chain.at(-1).sharedHost.name).toBe('stand-in');
  }
  writeFileSync(path, 'one\nthree words here\n');
  expect((await script.refused('home_unusable', 'whoami')).message).toContain('Line 2');
  rmSync(path);
});
