import { expect, test } from 'vitest';
import { alsoFrom, matcherFor } from '../../src/conventions/patterns.ts';
import { DEFAULT_TESTS } from '../../src/conventions/tests.ts';

test.each([
  [['src/'], 'lib/src/a.ts', true],
  [['./src/'], 'src/a.ts', true],
  [['./src/'], 'lib/src/a.ts', false],
  [['*.ts', '!./a.ts'], 'a.ts', false],
  [['*.ts', '!./a.ts'], 'lib/a.ts', true],
  [['.'], 'a/b/.c', true],
  [['./'], 'a', true],
  [['.', '!a.ts'], 'a.ts', false],
  [['.env'], 'a/.env', true],
  [['\uFEFF ./src/ \r'], 'src/a.ts', true],
  [['a\\ '], 'a ', true],
  [['README.md'], 'readme.md', false],
  [['caf\u00e9/'], 'cafe\u0301/a', true],
  [['cafe\u0301/'], 'caf\u00e9/a', true],
  [['', ' '], 'a', false],
  [[], 'a', false],
])('%j against %j is %s', (patterns, path, expected) => {
  expect(matcherFor(patterns)(path)).toBe(expected);
});

test.each([
  [['./a.py'], 'svc[1]/a.py', true],
  [['pkg/a.py'], 'svc[1]/pkg/a.py', true],
  [['pkg/a.py'], 'pkg/a.py', true],
  [['/a.py'], 'svc[1]/a.py', false],
  [['*.py', '!pkg/a.py'], 'svc[1]/pkg/a.py', false],
  [['pkg/a.py'], 'other/pkg/a.py', false],
])('%j, given in the folder svc[1], against %j is %s', (patterns, path, expected) => {
  expect(matcherFor(alsoFrom('svc[1]', patterns))(path)).toBe(expected);
});

test.each(['...', '.../a', '..a', 'a\\b', '\\', 'a\nb', 'a\nb/c', ' ', '__proto__', 'C:/a', '#', '!'])(
  'matches the name %j',
  (name) => {
    for (const pattern of ['.', 'src/', 'src/**', '**/*.ts', '*.ts']) {
      expect(matcherFor([pattern])(`src/${name}/${name}.ts`), pattern).toBe(true);
    }
    expect(matcherFor(['.'])(name)).toBe(true);
    expect(matcherFor(['**/*.ts'])(`${name}/a.ts`)).toBe(true);
    expect(matcherFor(['src/'])(name)).toBe(false);
  },
);

test.each(['[', '[z-a]', '\\', '(', '!', 'a[/]b', '***'])('takes the malformed pattern %j', (pattern) => {
  expect(matcherFor([pattern, 'a'])('a')).toBe(true);
});

const TESTS = `test/a.js pkg/tests/a.rs src/__tests__/a.tsx src/a.test.ts src/a.spec.tsx a.spec.mjs src/__snapshots__/a.snap
  a_test.go pkg/testdata/in.txt app/test_a.py app/tests.py spec/a_spec.rb src/test/java/A.java ATest.kt App.Tests/A.cs ATest.php
  Tests/AppTests/A.swift a_test.exs a_unittest.cc test_a.c cli.bats e2e/login.ts test.js src/a-test.mjs test-a.js test.py`;
const OTHERS = `api.spec.yaml latest.py contest.go src/Latest.java docs/testing.md docs/test_plan.md docs/spec.md src/attest/a.ts
  test.sh src/testing.ts unit-test.yml package.json`;

test.each(TESTS.split(/\s+/))('%s is a test by default', (path) => {
  expect(matcherFor(DEFAULT_TESTS)(path)).toBe(true);
});

test.each(OTHERS.split(/\s+/))('%s is not a test by default', (path) => {
  expect(matcherFor(DEFAULT_TESTS)(path)).toBe(false);
});
