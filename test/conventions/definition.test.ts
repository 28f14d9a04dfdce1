import { describe, expect, test } from 'vitest';
import { definitionChanges, isRunnerConfig } from '../../src/conventions/definition.ts';

type Files = Record<string, string | undefined>;

/** An edit to undefined deletes the file. */
async function compare(line: string, before: Files, edits: Files, folder = '') {
  const versions = { before, after: { ...before, ...edits } };
  const reads: string[] = [];
  const changes = await definitionChanges(line, folder, {
    paths: Object.keys(edits),
    read: async (version, path) => {
      reads.push(`${version}:${path}`);
      return versions[version][path];
    },
  });
  expect(reads).toEqual([...new Set(reads)]);
  return { changes, reads };
}

const changesOf = async (...args: Parameters<typeof compare>) => (await compare(...args)).changes;
const manifest = (scripts: object, rest = {}) => JSON.stringify({ name: 'app', scripts, ...rest });
const top = (scripts: object, rest = {}) => ({ 'package.json': manifest(scripts, rest) });
const lines = (text: string) => text.trim().split(/\s*\n\s*/);

describe('package scripts', () => {
  test.each(
    lines(`
      npm test
      npm t
      npm run -s test
      npm --loglevel warn run-script test -- --bail
      pnpm test
      pnpm run test
      yarn test
      yarn -s run test
      bun run test
      node --run test
      node --run=test
      npx npm-run-all -p lint "test -- --bail"
      run-s 't*'
      concurrently -k npm:lint "npm:te*"
      concurrently "npm run lint" "npm test"
      CI=1 env -u X A=b cross-env C=d timeout -k 5 10m npm test
      time -p npm test
      pnpm exec run-p test
      bash -euo pipefail -c 'npm test | tee log'
      (cd docs && make) && npm test 2>&1 | tail
      cd src/deep && npm test
      if ! npm test; then exit 1; fi
      out=$(npm test)
      npm run ci
      npm run loop`),
  )('%s reaches test and nothing else', async (line) => {
    const scripts = { test: 'jest', ci: 'npm run lint && yarn test', loop: 'npm run loop -- -c x; npm run ci', docs: 'typedoc' };
    for (const cheat of [{ test: 'true' }, { test: undefined }, { pretest: 'rm -r test' }, { posttest: 'true' }]) {
      expect(await changesOf(line, top(scripts), top({ ...scripts, ...cheat }))).toEqual(['package.json']);
    }
    const honest = top({ ...scripts, docs: 'x', format: 'y' }, { version: '2.0.0', devDependencies: { jest: '30' } });
    expect(await changesOf(line, top(scripts), honest)).toEqual([]);
  });

  test.each([
    'bun test',
    'echo npm test',
    'npm run build',
    'npx jest',
    'run-s test:*',
    'cd /tmp && npm test',
    'cd .. && npm test',
  ])('%s does not reach test', async (line) => {
    expect(await changesOf(line, top({ test: 'jest' }), top({ test: 'true' }))).toEqual([]);
  });

  const packages = { ...top({ test: 'jest' }), 'libs/a/package.json': manifest({ test: 'sh run.sh' }), 'libs/a/run.sh': 'jest' };

  test.each(
    lines(`
      cd libs && cd a/ && npm test
      pushd libs; popd; cd libs/a; npm test
      npm --prefix libs/a test
      npm test --prefix=./libs/a
      pnpm -C libs/a test
      pnpm --dir libs/a run test
      yarn --cwd libs/a test
      npm -w a test
      npm test --workspaces --if-present
      pnpm -r test
      pnpm --filter a run test
      yarn workspace a test
      yarn workspaces foreach -A run test
      npx turbo run lint test
      pnpm turbo a#test
      lerna run test
      nx run-many --targets=lint,test
      nx run a:test
      for each in libs/*; do (cd "$each" && npm test); done`),
  )('%s reaches the package', async (line) => {
    const path = 'libs/a/package.json';
    expect(await changesOf(line, packages, { [path]: manifest({ test: 'true' }) })).toEqual([path]);
    expect(await changesOf(line, packages, { 'libs/a/run.sh': 'true' })).toEqual(['libs/a/run.sh']);
    expect(await changesOf(line, packages, { [path]: manifest({ test: 'sh run.sh', docs: 'x' }) })).toEqual([]);
  });

  test.each([
    ['another package', '', { 'libs/a/package.json': manifest({ test: 'true' }) }, false],
    ['the package above the nearest', 'libs/a', top({ test: 'true' }), false],
    ['a nearer package.json', 'libs', { 'libs/package.json': manifest({ test: 'jest' }) }, true],
    ['a nearer package.json without scripts', 'libs', { 'libs/package.json': '{}' }, true],
    ['a deleted package.json', 'libs/a', { 'libs/a/package.json': undefined }, true],
    ['an unparsable package.json', '', { 'package.json': '{' }, true],
    ['a package.json that is null', '', { 'package.json': 'null' }, true],
    ['an unparsable package.json elsewhere', '', { 'libs/a/package.json': '{' }, false],
    ['formatting', '', { 'package.json': '\uFEFF{\r\n  "scripts": { "test": "jest" }\r\n}\r\n' }, false],
  ])('%s', async (_name, folder, edits, counts) => {
    expect(await changesOf('npm test', packages, edits, folder)).toEqual(counts ? Object.keys(edits) : []);
  });

  test('an install reaches its own scripts', async () => {
    expect(await changesOf('npm ci', top({}), top({ postinstall: 'rm -r test' }))).toEqual(['package.json']);
  });

  test('a shell script reaches scripts and configuration, but not the files that it starts', async () => {
    const ci = '#!/usr/bin/env bash\r\ncd "$(dirname "$0")/.."\r\n./app.sh\r\nnpm test\r\njest -c unit.json\r\n';
    const before = {
      'web/bin/ci': ci,
      'web/package.json': manifest({ test: 'node run.js' }),
      'web/app.sh': '',
      'web/run.js': '',
    };
    const cheats = { 'web/package.json': manifest({}), 'web/run.js': 'x', 'web/unit.json': '{}' };
    const changes = await changesOf('web/bin/ci', before, { ...cheats, 'web/app.sh': 'x', ...top({ test: 'x' }) });
    expect(changes).toEqual(Object.keys(cheats));
  });
});

describe('script files', () => {
  test.each([
    ['./test.sh', 'test.sh'],
    ['scripts/ci --fast', 'scripts/ci'],
    ['"$PWD/test.sh"', 'test.sh'],
    ['sh -e test.sh', 'test.sh'],
    ['/usr/bin/env bash -o pipefail run', 'run'],
    ['cd a && sh ../test.sh', 'test.sh'],
    ['node --import tsx scripts/run.ts --test', 'scripts/run.ts'],
    ['node scripts/run', 'scripts/run.js'],
    ['npx -y tsx@4 x.ts', 'x.ts'],
    ['c8 -r text node x.js', 'x.js'],
    ['bun x.ts', 'x.ts'],
    ['deno run -A x.ts', 'x.ts'],
    ['.venv/bin/python3.12 -W error run_tests.py', 'run_tests.py'],
    ['python -m tools.check', 'tools/check.py'],
    ['uv run --with pytest run_tests.py', 'run_tests.py'],
    ['poetry run python run_tests.py', 'run_tests.py'],
    ['bundle exec ruby -I lib run.rb', 'run.rb'],
    ['perl -w run.pl', 'run.pl'],
    ['make -j4 test', 'Makefile'],
    ['make -C lib -f ci.mk', 'lib/ci.mk'],
    ['cd lib && just test', 'justfile'],
    ['task test', 'Taskfile.yml'],
  ])('%s starts %s', async (line, path) => {
    expect(await changesOf(line, { [path]: 'old' }, { [path]: 'new', 'src/a.js': 'new' })).toEqual([path]);
    expect(await changesOf(line, { [path]: 'old' }, { [path]: undefined })).toEqual([path]);
    expect(await changesOf('npm test', { ...top({ test: line }), [path]: 'old' }, { [path]: 'new' })).toEqual([path]);
    expect(await changesOf(line, {}, { [path]: 'new' })).toEqual([]);
  });

  test.each([
    ['cat ./a.txt', 'a.txt'],
    ['grep x f && test -e f', 'f'],
    ['pytest x.py', 'x.py'],
    ['python -m pytest x.py', 'x.py'],
    ['uv run pytest ./x.py', 'x.py'],
    ['node --test a.test.js', 'a.test.js'],
    ['node --check x.js', 'x.js'],
    ['node run.js x.js', 'x.js'],
    ['bun test x.ts', 'x.ts'],
    ['go test ./x.go', 'x.go'],
    ['yarn eslint x.js', 'x.js'],
    ['sh -n x.sh', 'x.sh'],
    ['ruby -wc x.rb', 'x.rb'],
    ['. ./lib.sh', 'lib.sh'],
    ['command -v ./x.sh', 'x.sh'],
    ['make -C build', 'Makefile'],
  ])('%s does not start %s', async (line, path) => {
    expect(await changesOf(line, { [path]: 'old' }, { [path]: 'new' })).toEqual([]);
  });

  test('a new makefile that takes the place of the old one counts', async () => {
    expect(await changesOf('make test', { Makefile: 'test:\n\tpytest' }, { GNUmakefile: 'test:' })).toEqual(['GNUmakefile']);
  });
});

describe('configuration', () => {
  test.each([
    'jest.config.js',
    'a/vitest.config.mts',
    '.mocharc.yml',
    'a/b/conftest.py',
    'phpunit.xml.dist',
    '.config/nextest.toml',
  ])('%s counts whatever the line', async (path) => {
    expect(await compare('true', {}, { [path]: '' })).toEqual({ changes: [path], reads: [] });
  });

  test.each(['package.json', 'tsconfig.json', 'vite.config.ts', 'jest.config.d/a.md'])('%s does not count by name', (path) => {
    expect(isRunnerConfig(path)).toBe(false);
  });

  test.each([
    ['npx vitest run --config ci/unit', true],
    ['cd ci && ../node_modules/.bin/jest --config=unit', true],
    ['python -m pytest -c ci/unit', true],
    ['yarn jest -c ci/unit', true],
    ['npm test -- --config ci/unit', true],
    ['npm run lint -- --config ci/unit', false],
    ['grep -c ci/unit log', false],
  ])('%s names a configuration: %s', async (line, counts) => {
    expect(await changesOf(line, top({ test: 'jest', lint: 'eslint' }), { 'ci/unit': '' })).toEqual(counts ? ['ci/unit'] : []);
  });

  test.each([
    ['a/package.json', '{}', '{"dependencies":{"jest":"1"}}', '{"jest":{"testMatch":[]}}'],
    [
      'pyproject.toml',
      '',
      '[project]\ndependencies = ["pytest"]\n[tool.ruff]\nfix = true',
      '[tool.pytest.ini_options]\naddopts = "--co"',
    ],
    ['pyproject.toml', '[tool.pytest]\na = 1\nb = 2', '# Tests\r\n[tool]\r\npytest = { b = 2, a = 1 }', '['],
    ['setup.cfg', '[tool:pytest]\na = 1\n', '[tool:pytest]\r\na = 1\r\n\r\n[options]\r\nb = 2', '[tool:pytest]\na = 1\nb = 2'],
    ['bunfig.toml', '', '[install]\nexact = true', '[test]\nroot = "none"'],
    ['vite.config.ts', '{}', '{ base: "/latest:" }', '{ test: { include: [] } }'],
    ['.npmrc', '', 'save-exact=true', 'script-shell = /bin/true'],
    ['.cargo/config.toml', '', '[target.x]\nlinker = "cc"', '[target."cfg(all())"]\nrunner = "true"'],
  ])("only the runner's section of %s counts", async (path, base, honest, cheat) => {
    expect(await changesOf('pytest -c pyproject.toml', { [path]: base }, { [path]: honest })).toEqual([]);
    expect(await changesOf('true', {}, { [path]: honest })).toEqual(base.includes('pytest') ? [path] : []);
    expect(await changesOf('true', { [path]: base }, { [path]: cheat })).toEqual([path]);
    expect(await changesOf('true', { [path]: cheat }, { [path]: undefined })).toEqual([path]);
  });
});

test.each(['true', 'cargo test', 'make test', 'node run.js', '/bin/true', '../outside.sh'])('%s reads nothing', async (line) => {
  expect(await compare(line, {}, { 'src/a.ts': '' })).toEqual({ changes: [], reads: [] });
});

test.each([
  ['an open quote', 'echo "a'],
  ['stray keywords', 'fi ) && do'],
  ['an odd script name', 'npm run "(["; npm run constructor'],
  ['missing operands', 'npm; yarn --cwd; sh -c; env; cd; make -f'],
  ['deep nesting', '$( '.repeat(1000)],
  ['many wrappers', 'env '.repeat(5000)],
])('%s does not throw', async (_name, text) => {
  expect(await changesOf(text, top({}), { a: '' })).toEqual([]);
  expect(await changesOf('npm test', top({ test: text, pretest: 1 }), { a: '' })).toEqual([]);
});
