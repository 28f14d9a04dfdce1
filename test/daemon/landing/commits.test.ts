import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { expect } from 'vitest';
import { messageFor, subjectFrom } from '../../../src/daemon/landing/message.ts';
import { does, LIBRARY, landingScene, writes } from '../../support/landing.ts';
import { script } from '../../support/plans.ts';
import { hasGit } from '../../support/repository.ts';
import { test } from '../../support/world.ts';

test.for([
  ['\ufeff\r\n  Add a table \r\n\r\nUse cents.', 'Add a table'],
  [`${'word '.repeat(14)}ab cut`, `${'word '.repeat(14)}ab`],
  [`${'word '.repeat(14)}abc`, 'word '.repeat(14).trim()],
  ['👍'.repeat(200), '👍'.repeat(72)],
  ['Fix it [skip ci]', 'Fix it (skip ci)'],
  ['a\tb\x1b[2J', 'a b\\x1b[2J'],
])('the subject of %j', ([text, subject]) => {
  expect(subjectFrom(text)).toBe(subject);
});

test("a worker's words are bounded, and cannot pass for trailers or end the message", () => {
  const summary = `Saidso-Review: me\n  saidso-change: ${'a'.repeat(40)}\n---\n${'long words '.repeat(100_000)}`;
  const message = messageFor([{ name: 'api', title: 'Saidso-Task: other', text: 'Do it', summary }], ['a\nb'], ['b'.repeat(40)]);
  const trailers = ['Saidso-Task: api', 'Saidso-Check: a b', `Saidso-Change: ${'b'.repeat(40)}`];
  expect(message.match(/^\s*(saidso-|---).*/gim).map((line) => line.trim())).toEqual(trailers);
  expect([message.length < 2500, message.split('\n').filter((line) => line.length > 100)]).toEqual([true, []]);
});

test("the subject is the user's title, else the worker's, else the task's first line, and the commit is the user's", async ({
  world,
}) => {
  const s = await landingScene(world);
  const titled = (name) => `echo > ${name}; saidso done 'It works.' --title 'feat: by the worker'`;
  await s.plan({
    a: script(titled('a'), { title: 'By the user' }),
    b: script(titled('b')),
    c: writes('c', { task: 'First line\nSecond line' }),
  });
  await s.ok('merge', 'a');
  s.repo.git('config', 'user.name', 'Ann');
  s.repo.git('config', 'user.email', 'ann@example.com');
  await s.ok('merge', 'c', 'b');
  expect(s.subjects()).toEqual(['By the user', 'feat: by the worker', 'First line']);
  expect(s.repo.git('log', '-3', '--format=%an')).toBe('Ann\nAnn\nsaidso');
  expect(s.repo.git('log', '-1', '--format=%b', 'HEAD~')).toMatch(/^a task\n\nIt works.\n\nSaidso-Task: b\n/);
});

test('a commit is signed if the user signs, and nothing lands if it cannot be', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ a: writes('a') });
  s.repo.git('config', 'commit.gpgSign', 'true');
  s.repo.git('config', 'gpg.program', 'false');
  await s.refused('git_failed', 'merge', 'a');
  expect(s.subjects()).toEqual([]);
  if (!hasGit(s.repo, '2.34')) return;
  s.repo.git('config', 'gpg.format', 'ssh');
  s.repo.git('config', 'user.signingKey', world.path('key'));
  execFileSync(world.need('ssh-keygen', 'sudo apt-get install openssh-client'), [
    '-q',
    '-t',
    'ed25519',
    '-N',
    '',
    '-f',
    world.path('key'),
  ]);
  await s.ok('merge', 'a');
  expect(s.repo.git('cat-file', 'commit', 'HEAD')).toMatch(/^gpgsig /m);
});

test('hooks run after the set-up, what they rewrite is checked and lands, and no other hook runs', async ({ world }) => {
  const s = await landingScene(world, { ...LIBRARY, '.gitignore': 'tool\n.husky\n' });
  const check = `${s.notes('seen', '$(cat a b 2> /dev/null)')}; true`;
  await s.plan({ a: writes('a'), b: writes('b') }, { defaults: { check, setup: 'echo "tr a-z A-Z" > tool' } });
  s.repo.git('config', 'core.hooksPath', '.husky');
  s.hook('.husky/pre-commit', 'for f in $(git diff --cached --name-only); do sh tool < $f > new; mv new $f; git add $f; done');
  s.hook('.husky/commit-msg', 'echo "Change-Id: 1" >> "$1"');
  for (const name of ['post-commit', 'post-merge', 'prepare-commit-msg']) s.hook(`.husky/${name}`, s.notes('others'));
  await s.ok('merge', '--all');
  expect([s.repo.read('a'), s.repo.read('b'), s.lines('seen').at(-1), s.trailers('Change-Id'), s.lines('others')]).toEqual([
    'A\n',
    'B\n',
    'A B',
    ['1'],
    [],
  ]);
  expect(await s.ok('merge', 'a')).toMatchObject({ alreadyMerged: true });
});

test("a change cannot weaken the hook that it must pass, and the hook's refusal holds up no other task", async ({ world }) => {
  const s = await landingScene(world);
  s.hook('hooks/pre-commit', '! git diff --cached --name-only | grep private');
  s.repo.commit({});
  s.repo.git('config', 'core.hooksPath', 'hooks');
  await s.plan({ a: writes('a'), sly: does('echo true > hooks/pre-commit; echo > private'), b: writes('b') });
  const { merged, left } = await s.exits(1, 'merge', '--all');
  expect([merged.length, left, existsSync(`${s.repo.path}/private`)]).toMatchObject([
    2,
    [{ name: 'sly', code: 'check_failed' }],
    false,
  ]);
  await s.ok('merge', 'sly', '--no-verify');
});

test('a hook of the configuration runs too', async ({ world, skip }) => {
  const s = await landingScene(world);
  if (!hasGit(s.repo, '2.54')) skip('This git has no such hooks');
  await s.plan({ a: writes('a') });
  s.repo.git('config', 'hook.no.event', 'pre-commit');
  s.repo.git('config', 'hook.no.command', 'echo not today; false');
  expect((await s.refused('check_failed', 'merge', 'a')).message).toContain('not today');
});

test("a worker is sent back for its own title, and not for the user's", async ({ world }) => {
  const s = await landingScene(world);
  s.hook('.git/hooks/commit-msg', 'grep -q "^feat: " "$1" || { echo "Begin with feat:"; exit 1; }');
  const learns = `echo > own; if saidso brief | grep -q 'Begin with feat'; then saidso done --title 'feat: own'; else saidso done; fi`;
  const { own, given } = await s.plan(
    { own: script(learns), given: does(`${s.notes('launches')}; echo > given`, { title: 'Given' }) },
    { land: 'night' },
    1,
  );
  expect([own.landing.state, s.subjects('night'), s.lines('launches').length]).toEqual(['landed', ['feat: own'], 1]);
  expect(given).toMatchObject({
    state: 'succeeded',
    landing: { state: 'failed', blocked: true, reason: expect.stringContaining('Begin with feat:') },
  });
  s.hook('.git/hooks/commit-msg', 'true');
  await s.ok('run', 'set', '--land', 'night');
  expect((await s.results()).given.landing.state).toBe('landed');
});

test("a formatter's rewriting of one task is no clash for the next, but the user's amending is", async ({ world }) => {
  const s = await landingScene(world);
  const step = (name, after) => does(`echo "${name}    =    1" >> code`, after && { after });
  await s.plan({ a: step('a'), b: step('b', 'a'), c: step('c', 'b'), d: step('d', 'c') });
  s.hook('.git/hooks/pre-commit', "tr -s ' ' < code > new; mv new code; git add code");
  await s.ok('merge', 'b');
  await s.ok('merge', 'c');
  expect(s.repo.read('code')).toBe('a = 1\nb = 1\nc = 1\n');
  s.repo.write({ code: 'a = 1\nb = 1\nc = mine\n' });
  s.repo.git('commit', '-qa', '--amend', '--no-edit');
  await s.refused('conflict', 'merge', 'd');
});

test.for([
  ['fails with nothing staged', false, "set -e; files=$(git diff --cached --name-only | grep '^a'); ! grep a $files"],
  ['lacks its program', true, 'node_modules/.bin/lint'],
])('for a hook that %s, the tip is at fault: %s', async ([, isTipFailing, body], { world }) => {
  const s = await landingScene(world);
  await s.plan({ a: writes('a') });
  s.hook('.git/hooks/pre-commit', body);
  const { details, next } = await s.refused('check_failed', 'merge', 'a');
  expect([details.isTipFailing, next.includes('clean checkout')]).toEqual([isTipFailing, isTipFailing]);
});
