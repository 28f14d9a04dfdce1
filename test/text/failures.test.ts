import { expect, test } from 'vitest';
import { findFirstFailure } from '../../src/text/failures.ts';

// The wanted line is marked with >>.
test.for(
  Object.entries({
    'node:test as TAP': `TAP version 13\n# Subtest: throws Error: bad input\nok 1 - throws Error: bad input\nnot ok 2 - later # TODO\n>>not ok 3 - adds\nnot ok 4 - doubles\n# fail 2\n# duration_ms 80`,
    'node:test': `Error: logged by a test that passes\nERROR: db unreachable\n✔ fails politely (1ms)\n>>✖ adds (2ms)\nℹ fail 1\nℹ duration_ms 80`,
    Vitest: ` ❯ sum.test.js (2 tests | 1 failed) 5ms\n>>   × adds 3ms\n FAIL  sum.test.js > adds\n   Duration  210ms`,
    Jest: `PASS ./error.test.js\n>>FAIL ./sum.test.js\n  ● adds\nRan all test suites.`,
    Mocha: `  sum\n    ✔ doubles\n>>    1) adds\n  1 failing\n      at process.processImmediate`,
    pytest: `test_sum.py .F [100%]\n=== FAILURES ===\nE   AssertionError: 1\n>>FAILED test_sum.py::test_add - assert 1 == 5\n=== 1 failed, 1 passed in 0.02s ===`,
    unittest: `>>FAIL: test_add (test_sum.Sum)\nRan 2 tests in 0.001s\nFAILED (failures=1)`,
    Go: `>>--- FAIL: TestAdd (0.00s)\nFAIL\nFAIL\tsum\t0.002s\nFAIL`,
    Cargo: `test doubles ... ok\n>>test adds ... FAILED\ntest result: FAILED. 1 passed; 1 failed\nerror: test failed, to rerun pass --lib`,
    tsc: `> tsc\n>>src/a.ts(1,7): error TS2322: Type 'string' is not assignable\nnpm error Lifecycle script \`build\` failed with error:`,
    ESLint: `src/a.js\n>>  1:7  error  'a' is never used  no-unused-vars\n\n✖ 1 problem (1 error, 0 warnings)`,
    'an exception': `/app/a.js:1\n>>TypeError: add is not a function\n    at main (a.js:1:1)\nNode.js v20.20.2`,
    'a missing program': `0 failed so far\n>>sh: 1: vitest: not found\nbye`,
    'no sign at all': `expected 5\nfail 0\ngot 4`,
  }),
)('the first failure of %s', ([, output]) => {
  const lines = output.split('\n');
  expect(findFirstFailure(lines.map((line) => line.replace(/^>>/, '')))).toBe(lines.findIndex((line) => line.startsWith('>>')));
});
