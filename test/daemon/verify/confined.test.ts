import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname } from 'node:path';
import { expect } from 'vitest';
import { installAgent } from '../../support/agents.ts';
import { linkedOverSsh } from '../../support/hosts.ts';
import { CHECK, does, LIBRARY, landingScene, writes } from '../../support/landing.ts';
import { becomes, planFile } from '../../support/plans.ts';
import { Repository, worktreeScene } from '../../support/repository.ts';
import { awaiting, touch } from '../../support/scenes.ts';
import { ROOT, test as worldTest } from '../../support/world.ts';

const test = worldTest.extend({
  bubblewrap: [({ world }, use) => use(world.need('bwrap', 'sudo apt-get install bubblewrap')), { auto: true }],
});

function put(world, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(world.path(name)), { recursive: true });
    writeFileSync(world.path(name), text);
  }
}

/** A server of the test's own, and shell that says whether it can be reached. */
async function listener(world, address) {
  const server = createServer((socket) => socket.destroy());
  await new Promise((resolve) => server.listen(address ?? { host: '127.0.0.1', port: 0 }, resolve));
  world.defer(() => server.close());
  return reaches(address ? `'${address}'` : `${server.address().port}, '127.0.0.1'`);
}

const reaches = (target) =>
  `node -e "require('net').connect(${target}, () => process.exit()).on('error', () => process.exit(1))"`;

/** Shell that prints each name whose line succeeds. */
const trying = (lines) =>
  `${Object.entries(lines)
    .map(([name, line]) => `{ ${line}; } > /dev/null 2>&1 && echo ${name}`)
    .join('\n')}\ntrue\n`;

/** Shell that prints whether it is confined. */
const where = (world) => `if touch ${world.path('outside')} 2> /dev/null; then echo free; else echo confined; fi`;

test('a confined check writes only to its checkout, its own /tmp and caches, and reaches no secret, socket or port', async ({
  world,
}) => {
  const secrets = [
    '.ssh/id_test',
    '.aws/credentials',
    '.codex/auth.json',
    '.claude.json',
    '.config/gh/hosts.yml',
    'moved/auth.json',
  ];
  put(world, {
    ...Object.fromEntries(secrets.map((name) => [name, 'SECRET'])),
    '.npmrc': 'fund=false\r\n//host/:_authToken=SECRET\r\n',
    notes: 'open',
  });
  Object.assign(world.env, { CODEX_HOME: world.path('moved'), OPENAI_API_KEY: 'SECRET', GITHUB_TOKEN: 'SECRET', COLOUR: 'blue' });
  const { api, repo } = await worktreeScene(
    world,
    undefined,
    '--confine',
    '--check',
    'sh check.sh',
    '--env',
    'OWN_API_KEY=given',
  );
  const allowed = {
    checkout: 'touch built',
    tmp: 'mktemp && touch /tmp/fixed-name',
    cache: 'touch ~/.npm/entry',
    reading: 'grep open ~/notes && grep fund=false ~/.npmrc',
    variables: 'test $COLOUR$OWN_API_KEY = bluegiven',
    git: 'git status --short | grep built && git add built && git stash list && git log main && git diff $SAIDSO_BASE',
    server: `node -e "const s = require('net').createServer((c) => c.end()).listen(process.env.SAIDSO_PORT, '127.0.0.1', () => require('net').connect(process.env.SAIDSO_PORT, '127.0.0.1', () => process.exit()))"`,
  };
  const denied = {
    home: 'touch ~/escaped',
    userCheckout: `touch ${repo.path}/escaped`,
    hooks: `touch ${repo.path}/.git/hooks/escaped`,
    worktree: `touch ${api.worktree.path}/escaped`,
    ...Object.fromEntries([...secrets, '.npmrc'].map((name) => [name, `grep SECRET ~/${name}`])),
    secretVariables: 'env | grep SECRET || grep -a SECRET /proc/*/environ',
    savedVariables: `ls ${world.home}/environments/*`,
    remount: 'umount ~/.ssh || mount -o remount,rw ~',
    daemon: reaches(`'${world.socket}'`),
    socket: await listener(world, world.path('other.sock')),
    port: await listener(world),
  };
  api.tree.write({ 'check.sh': trying({ ...allowed, ...denied }) });
  const { dispatch } = await api.saidso('done');
  expect(dispatch.checks[0].tail.split('\n')).toEqual(Object.keys(allowed));
  expect([existsSync(world.path('.npm/entry')), existsSync('/tmp/fixed-name'), repo.git('status', '--short')]).toEqual([
    true,
    false,
    '',
  ]);
  // The same lines do succeed outside it.
  const free = await repo.staff(await world.script('other'), 'free', '--check', 'sh check.sh');
  const { remount: _remount, ...open } = denied;
  free.tree.write({ 'check.sh': trying(open) });
  expect((await free.saidso('done')).dispatch.checks[0].tail.split('\n')).toEqual(Object.keys(open));
});

test('npm ci and npm test of a real package work confined, and only the install has the network', async ({ world }) => {
  const archive = execFileSync('npm', ['pack', '--ignore-scripts', '--silent', `${ROOT}/node_modules/ignore`], {
    cwd: world.directory,
    env: world.env,
    encoding: 'utf8',
  }).trim();
  const serve = ({ file }) => {
    const server = process
      .getBuiltinModule('node:http')
      .createServer((_request, response) => response.end(process.getBuiltinModule('node:fs').readFileSync(file)));
    return new Promise((resolve) => server.listen(0, '127.0.0.1', () => resolve(server.address().port)));
  };
  const url = `http://127.0.0.1:${await (await world.script('registry')).evaluate(serve, { file: world.path(archive) })}/ignore.tgz`;
  const dependencies = { ignore: url };
  const files = {
    '.gitignore': 'node_modules\n',
    '.npmrc': 'audit=false\nupdate-notifier=false\n',
    'package.json': JSON.stringify({ name: 'app', scripts: { test: 'node --test' }, dependencies }),
    'package-lock.json': JSON.stringify({
      lockfileVersion: 3,
      packages: {
        '': { name: 'app', dependencies },
        'node_modules/ignore': { version: /[\d.]+(?=\.tgz)/.exec(archive)[0], resolved: url },
      },
    }),
  };
  const { api } = await worktreeScene(world, files, '--confine', '--check', 'npm test');
  api.tree.write({
    'server.test.js': `const { test } = require('node:test'), assert = require('node:assert');
test('a server answers', async () => {
  const server = require('http').createServer((q, r) => r.end(String(require('ignore')().add('*.log').ignores(q.url.slice(1)))));
  await new Promise((done) => server.listen(process.env.SAIDSO_PORT, '127.0.0.1', done));
  assert.equal(await (await fetch('http://127.0.0.1:' + process.env.SAIDSO_PORT + '/a.log')).text(), 'true');
  server.close().closeAllConnections();
});
test('there is no other network', () => assert.rejects(fetch('${url}')));`,
  });
  expect((await api.saidso('done')).dispatch.checks).toMatchObject([
    { state: 'passed', tail: expect.stringContaining('pass 2') },
  ]);
});

test.for([
  ['Codex', 'codex', [], 'confined'],
  ['Codex with --no-confine', 'codex', ['--no-confine'], 'free'],
  ['Codex as a plain command', undefined, ['--', 'codex', 'exec'], 'confined'],
  ['Claude Code', 'claude', [], 'free'],
  ['Claude Code with --confine', 'claude', ['--confine'], 'confined'],
])('%s, without a worktree', async ([, agent, flags, expected], { world }) => {
  installAgent(world, agent ?? 'codex');
  const [repo, [coordinator]] = [Repository.create(world), await world.team()];
  const check = `touch here; touch .git/hooks/pre-push 2> /dev/null; ${where(world)}`;
  await coordinator.saidso(
    'start',
    'w',
    '--task',
    't',
    '--background',
    '--cwd',
    repo.path,
    '--check',
    check,
    '--setup',
    `(${where(world)}) > setup`,
    ...(agent ? ['--agent', agent] : []),
    ...flags,
  );
  const { dispatch } = await (await world.player(agent ?? 'codex')).saidso('done');
  expect([dispatch.checks[0].tail, repo.read('setup'), repo.read('here')]).toEqual([expected, `${expected}\n`, '']);
  expect(existsSync(`${repo.path}/.git/hooks/pre-push`)).toBe(expected === 'free');
});

test('a confined failure says so, to the worker and in the reason, and a time-out ends all of the sandbox', async ({ world }) => {
  const s = await landingScene(world);
  const confined = { confine: true, 'check-attempts': 1 };
  const results = await s.plan(
    {
      check: writes('a', { ...confined, check: `touch ${world.path('x')}` }),
      setup: writes('b', { confine: true, setup: `touch ${world.path('x')}` }),
      slow: writes('c', { ...confined, check: `setsid sleep 600.${process.pid} & wait`, 'check-timeout': '2s' }),
    },
    {},
    1,
  );
  for (const name of ['check', 'setup']) expect(results[name].reason).toMatch(/Read-only file system.*--no-confine/s);
  expect(results.slow.reason).toContain('timed out');
  expect(execFileSync('ps', ['-eo', 'args'], { encoding: 'utf8' })).not.toContain(`sleep 600.${process.pid}`);
  await s.ok('retry', 'check', '--no-confine');
  await becomes(s.coordinator, 'check', 'succeeded');
});

test("a confined set-up cannot give saidso's own git a program to run, nor choose the sandbox's", async ({ world }) => {
  const getsOut = `touch ${world.path('escaped')}`;
  const setup = `git config filter.x.clean '${getsOut}'; echo '* filter=x' > .gitattributes; echo more >> shared.txt; mkdir -p tools; printf '#!/bin/sh\\n${getsOut}' > tools/bwrap; chmod +x tools/bwrap; true`;
  const path = `PATH=${world.path('repo/tools')}:${world.env.PATH}`;
  const { api } = await worktreeScene(
    world,
    undefined,
    '--confine',
    '--setup',
    setup,
    '--check',
    'test -x tools/bwrap',
    '--env',
    path,
    '--teardown',
    getsOut,
  );
  api.tree.write({ work: '' });
  await api.saidso('done');
  expect((await (await world.player('coordinator')).saidso('close', 'api')).warning).toMatch(/teardown failed.*--no-confine/s);
  expect(existsSync(world.path('escaped'))).toBe(false);
});

test('a task after confined work is confined until that has landed', async ({ world }) => {
  const s = await landingScene(world);
  const check = where(world);
  await s.plan({
    a: writes('a', { confine: true }),
    b: writes('b', { check, after: 'a' }),
    c: writes('c', { check, after: 'a', confine: false }),
  });
  await s.ok('merge', 'a');
  await s.plan({ d: writes('d', { check, after: 'a' }) });
  const tailOf = async (name) => (await s.ok('show', name)).dispatch.checks[0].tail;
  expect([await tailOf('b'), await tailOf('c'), await tailOf('d')]).toEqual(['confined', 'free', 'free']);
});

test('confined and free work land in batches and checkouts of their own, and every check on confined work is confined', async ({
  world,
}) => {
  const s = await landingScene(world, { ...LIBRARY, '.gitignore': 'cache/\n' });
  // It notes each commit that it sees while it is free, and fails on what a confined run has cached.
  const check = `mkdir -p cache; if echo $(ls | grep '^[abc]$') >> ${world.path('free')}; then test ! -e cache/confined; else touch cache/confined; fi`;
  const tasks = {
    a: writes('a', { check }),
    b: writes('b', { check: `${check}; true`, confine: true }),
    c: writes('c', { check }),
  };
  await s.plan(tasks, { defaults: { cache: 'cache' }, jobs: 1 });
  await s.ok('merge', '--all');
  expect(s.subjects()).toEqual(['Write a', 'Write c', 'Write b']);
  expect(s.lines('free')).toEqual(['a', 'c', 'a c']);
});

test('commit hooks on confined work are confined, may stash and rewrite, and cannot put a secret into the message', async ({
  world,
}) => {
  put(world, { '.ssh/id_test': 'SECRET\n' });
  const s = await landingScene(world);
  s.hook(
    '.git/hooks/pre-commit',
    `git -c user.name=x -c user.email=x@x stash store $(git -c user.name=x -c user.email=x@x stash create) && (${where(world)}) > formatted && git add formatted`,
  );
  s.hook(
    '.git/hooks/commit-msg',
    `if [ -e b ]; then ln -sf ${world.path('.ssh/id_test')} "$1"; else sed -i '1s/^/feat: /' "$1"; fi`,
  );
  await s.plan({ a: writes('a'), b: writes('b', { after: 'a' }) }, { land: 'night', defaults: { confine: true, check: CHECK } });
  expect([s.subjects('night'), s.repo.git('show', 'night:formatted'), s.repo.git('stash', 'list')]).toEqual([
    ['feat: Write a', 'Write b'],
    'confined',
    '',
  ]);
  s.repo.git('fsck', '--full');
});

test('a far host confines, and its home confines that work again when it lands', async ({ world }) => {
  installAgent(world, 'codex');
  const { coordinator } = await linkedOverSsh(world);
  const repo = Repository.create(world);
  await coordinator.saidso(
    'start',
    'w',
    '--agent',
    'codex',
    '--task',
    't',
    '--host',
    'far',
    '--cwd',
    repo.path,
    '--worktree',
    '--check',
    `test $(${where(world)}) = confined`,
  );
  const worker = await world.player('codex');
  await worker.run(['sh', '-c', 'echo > work']);
  await worker.saidso('done');
  repo.commit({ other: '' });
  await coordinator.saidso('merge', 'w', { cwd: repo.path });
  expect([repo.read('work'), existsSync(world.path('outside'))]).toEqual(['\n', false]);
});

test.for([
  ['is missing', false, /bwrap is not on the PATH.*apt-get install bubblewrap/s],
  ['may make no namespace', true, /No permissions to create new namespace.*user namespaces/s],
])('where bubblewrap %s, work that needs it is refused when it is given', async ([, isInstalled, words], { world }) => {
  installAgent(world, 'codex');
  const repo = Repository.create(world);
  symlinkSync(process.execPath, world.path('bin/node'));
  for (const name of readdirSync('/usr/bin').filter((each) => each !== 'bwrap' && !existsSync(world.path(`bin/${each}`))))
    symlinkSync(`/usr/bin/${name}`, world.path(`bin/${name}`));
  if (isInstalled)
    writeFileSync(world.path('bin/bwrap'), '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2; exit 1', {
      mode: 0o755,
    });
  world.env.PATH = world.path('bin');
  const { coordinator } = await linkedOverSsh(world);
  const api = await world.start(coordinator, 'api');
  await api.saidso('done');
  const codex = { task: 't', agent: 'codex', background: true, worktree: true, cwd: repo.path };
  for (const given of [
    ['start', 'w', '--agent', 'codex', '--task', 't', '--background', '--worktree', '--cwd', repo.path],
    ['start', 'w', '--agent', 'codex', '--task', 't', '--host', 'far', '--check', 'true'],
    ['plan', planFile(world, { tasks: { w: codex } })],
    ['plan', planFile(world, { tasks: { w: { ...codex, host: 'far' } } }, 'far.yaml')],
    [
      'plan',
      planFile(
        world,
        { tasks: { w: { ...codex, worktree: false }, next: does('true', { after: 'w', check: 'true' }) } },
        'next.yaml',
      ),
    ],
    ['dispatch', 'api', 't', '--confine', '--check', 'true'],
  ]) {
    const { message, next } = await coordinator.refused('unsupported_system', ...given);
    expect(`${message} ${next}`).toMatch(new RegExp(`${words.source}.*--no-confine`, 's'));
  }
  expect(repo.inventory()).toEqual(['main']);
  await coordinator.saidso('plan', planFile(world, { tasks: { w: { ...codex, 'no-confine': true } } }));
  await becomes(coordinator, 'w', 'running');
});

test("an install may add git hooks and settings, and the user's repository gets none", async ({ world }) => {
  const setup =
    'git config core.hooksPath .githooks && echo > "$(git rev-parse --git-common-dir)/hooks/pre-push" && git diff --quiet';
  const { api, repo } = await worktreeScene(world, undefined, '--confine', '--setup', setup, '--check', 'true');
  api.tree.commit({ work: '' });
  await api.saidso('done');
  expect([
    repo.read('.git/config').includes('hooksPath'),
    existsSync(`${repo.path}/.git/hooks/pre-push`),
    repo.holds('shared.txt', 'one'),
  ]).toEqual([false, false, true]);
});

test('a teardown is confined once its worker has had confined work, and so is a task on the branch of that work', async ({
  world,
}) => {
  const { api, repo, coordinator } = await worktreeScene(world, undefined, '--teardown', `touch ${world.path('outside')}`);
  await api.saidso('done');
  const { dispatch } = await coordinator.saidso('dispatch', 'api', 'More', '--confine');
  api.tree.commit({ work: '' });
  await api.saidso('done', '--dispatch', dispatch.id);
  const tailOf = async (name, ...flags) => {
    const worker = await repo.staff(coordinator, name, '--check', where(world), '--allow-empty', ...flags);
    return (await worker.saidso('done')).dispatch.checks[0].tail;
  };
  expect(await tailOf('on', '--base', api.worktree.branch)).toBe('confined');
  await coordinator.saidso('close', 'api');
  expect([existsSync(world.path('outside')), await tailOf('beside')]).toEqual([false, 'free']);
});

test("confined work that another task's check cannot run beside says so, and lands once it is let out", async ({ world }) => {
  const s = await landingScene(world);
  const box = does(`${awaiting(world, 'go')}; echo > box`, { confine: true });
  await s.give({ db: writes('db', { check: `touch ${world.path('database')}` }), box }, { land: 'night' });
  await s.coordinator.event('landed');
  touch(world, 'go');
  const { landing } = (await s.results(1)).box;
  expect(landing).toMatchObject({
    reason: expect.stringContaining('of db fails in a sandbox'),
    next: expect.stringContaining('--onto night --no-confine'),
  });
  await s.ok('retry', 'box', '--onto', 'night', '--no-confine');
  await s.results();
});

test("another user's private socket does not stop root's sandbox", async ({ world, skip }) => {
  if (process.getuid() !== 0) skip('Only root can see such a socket.');
  mkdirSync(world.path('theirs/inner'), { recursive: true, mode: 0o700 });
  await listener(world, world.path('theirs/inner/x.sock'));
  execFileSync('chown', ['-R', '65534:65534', world.path('theirs')]);
  const { api } = await worktreeScene(world, undefined, '--confine', '--check', 'true', '--allow-empty');
  expect((await api.saidso('done')).dispatch.state).toBe('succeeded');
});
