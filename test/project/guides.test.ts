// Follows each guide as its reader would. A code block that begins with a file's name is saved, `sh` blocks are run, and `text` blocks must be in the output.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { FarHost } from '../support/hosts.ts';
import { read } from '../support/plans.ts';
import { kill } from '../support/processes.ts';
import { Repository } from '../support/repository.ts';
import { startSshd } from '../support/sshd.ts';
import { ROOT, test } from '../support/world.ts';

const NEW_TERMINAL = '# In a new terminal';

/** The tests need a package that only an install brings. */
const SHOP = {
  'package.json': JSON.stringify({
    name: 'shop',
    scripts: { test: 'node --test', build: 'echo built > build.log' },
    dependencies: { cents: 'file:vendor/cents' },
  }),
  'vendor/cents/package.json': JSON.stringify({ name: 'cents', version: '1.0.0' }),
  'vendor/cents/index.js': 'module.exports = (euros) => euros * 100;\n',
  'test/cents.test.js': "require('node:assert').equal(require('cents')(2), 200);\n",
  '.gitignore': 'node_modules\n*.log\n.env\n.cache\n',
};

/** Each stands in for a program that the guides name. An agent writes one file, and as a reviewer approves. */
const AGENT = `name=$(saidso whoami --json | sed 's/.*"worker":"\\([^"]*\\)".*/\\1/')
case $name in
  *.review) saidso done Fine --data '{"verdict": "approve"}' ;;
  *) echo "$SAIDSO_HOME" > "$name.txt" && saidso done "Wrote $name.txt" ;;
esac`;

const withoutTimes = (text) => text.replace(/^#\d+ | \(\d+s ago\)|\b\d+s\b */gm, '');

function install(world, programs) {
  for (const [name, body] of Object.entries(programs))
    writeFileSync(world.path(`bin/${name}`), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
}

/** A Node project with a lock file and a remote. */
async function shop(world, files = {}) {
  install(world, { claude: AGENT, codex: AGENT, gh: `cat > ${world.path('pull-request')}` });
  const repo = Repository.create(world, { ...SHOP, ...files });
  const { status, stderr } = await (await world.script('npm')).run(['npm', 'install', '--offline'], { cwd: repo.path });
  expect(status, stderr).toBe(0);
  repo.commit({});
  repo.git('init', '-q', '--bare', world.path('origin'));
  repo.git('remote', 'add', 'origin', world.path('origin'));
  return repo;
}

/** Returns the output that follows the last `text` block. `overnight` gets the reader whose terminal is about to close. */
async function follow(world, page, cwd, { overnight, env } = {}) {
  const blocks = [...readFileSync(join(ROOT, page), 'utf8').matchAll(/^```(\w*)\n(.*?)^```$/gms)];
  const blocksOf = (language) => blocks.flatMap(([, each, text]) => (each === language ? text : []));
  for (const text of [...blocksOf('yaml'), ...blocksOf('js')]) {
    const [, file] = /^(?:#|\/\/) (\S+)\n/.exec(text) ?? [];
    if (file) writeFileSync(join(cwd, file), text);
  }
  // The README's first block builds and tests saidso itself.
  const scripts = blocksOf('sh').filter((text) => !text.startsWith('npm start'));
  let output = '';
  for (const [at, script] of scripts.join('').split(NEW_TERMINAL).entries()) {
    const reader = await world.script(`reader${at}`);
    const { status, stdout } = await reader.run(['sh', '-ec', `exec 2>&1\n${script}`], { cwd, env: { ...world.env, ...env } });
    expect(status, stdout).toBe(0);
    output += withoutTimes(stdout);
    if (at === 0) await overnight?.(reader);
    await kill(reader.pid);
  }
  for (const shown of blocksOf('text').map((text) => withoutTimes(text).trimEnd())) {
    expect(output).toContain(shown);
    output = output.slice(output.indexOf(shown) + shown.length);
  }
  return output;
}

const filesOn = (repo, branch) => repo.git('diff', '--name-only', 'main', branch).split('\n');

test("the README's plan lands on a Node project", async ({ world }) => {
  const repo = await shop(world);
  expect(await follow(world, 'README.md', repo.path)).toContain('3 tasks landed on night');
  expect(filesOn(repo, 'night')).toEqual(['errors.txt', 'readme.txt', 'tests.txt']);
});

test('the tutorial ends on a branch that has the work', async ({ world }) => {
  world.need('git', 'sudo apt-get install git');
  expect(await follow(world, 'docs/tutorial.md', world.directory)).toBe('\nAdd a test\n');
  const files = new Repository(world, world.path('calculator')).git('ls-tree', '--name-only', 'night');
  expect(files).toBe('README\nadd.sh\ndouble.sh\ntest.sh');
});

test("a night's run is taken over in the morning, pushed and cleared", async ({ world }) => {
  const repo = await shop(world);
  const overnight = (reader) =>
    expect.poll(async () => (await reader.call('task_list')).counts, { timeout: 120_000 }).toHaveProperty('gated');
  expect(await follow(world, 'docs/night.md', repo.path, { overnight })).toContain('removed 1 run');
  expect(filesOn(repo, 'origin/night')).toEqual(['api.txt', 'notes.txt', 'schema.txt', 'ui.txt']);
  expect(read(world, 'pull-request')).toContain('4 landed');
  expect(repo.inventory()).toEqual(['main', 'night']);
});

test('CI pushes the branch, and writes both reports', async ({ world }) => {
  const repo = await shop(world);
  await follow(world, 'docs/ci.md', repo.path, { env: { GITHUB_STEP_SUMMARY: world.path('summary') } });
  expect(filesOn(repo, 'origin/agents')).toEqual(['lint.txt', 'types.txt']);
  expect(repo.read('saidso.xml').match(/<testcase /g)).toHaveLength(2);
  expect(read(world, 'summary')).toContain('2 landed');
});

test('an agent and a script each approve work', async ({ world }) => {
  const repo = await shop(world);
  await follow(world, 'docs/review.md', repo.path);
  expect(
    repo
      .git('log', 'night')
      .match(/Saidso-Review: \S+/g)
      .sort(),
  ).toEqual(['api', 'auth', 'docs'].map((name) => `Saidso-Review: ${name}.review`));
});

test('a check gets its packages, build, ignored file, variable and port', async ({ world }) => {
  const needs = `const fs = require('node:fs');
require('node:assert').deepEqual([fs.existsSync('.env'), fs.existsSync('build.log'), process.env.NODE_ENV], [true, true, 'test']);
const server = require('node:net').createServer().listen(Number(process.env.PORT), '127.0.0.1', () => server.close());\n`;
  const repo = await shop(world, { 'test/needs.test.js': needs, '.env': 'KEY=1\n' });
  await follow(world, 'docs/dependencies.md', repo.path);
  expect(filesOn(repo, 'night')).toEqual(['api.txt', 'ui.txt']);
});

test('a task runs on a second host, over ssh, between two at home', async ({ world }) => {
  const repo = await shop(world);
  const [far, ssh] = [new FarHost(world, undefined, 'build'), await startSshd(world)];
  // The host is this machine, so its relay needs a saidso home of its own.
  writeFileSync(world.path('relay'), `HOME=${world.directory}; ${far.relay.replace('env -i', 'env -i HOME="$HOME"')}`);
  install(world, { ssh: `[ "\${*##*build}" != "$*" ] && exec ${ssh.join(' ')} -T box sh ${world.path('relay')}` });
  await follow(world, 'docs/hosts.md', repo.path);
  expect(['schema', 'api', 'docs'].map((name) => repo.git('show', `night:${name}.txt`))).toEqual([
    world.home,
    far.home,
    world.home,
  ]);
});

test('the fence works alone, from a shell and from a program', async ({ world }) => {
  mkdirSync(world.path('node_modules'));
  symlinkSync(ROOT, world.path('node_modules/saidso'));
  expect(await follow(world, 'docs/fence.md', world.directory)).toBe('\n');
});
