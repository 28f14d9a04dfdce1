/** The files that count as tests unless a task names its own, in gitignore syntax. */
export const DEFAULT_TESTS: readonly string[] = [
  ...['test/', 'tests/', 'Tests/', '*.Tests/', '__tests__/', 'spec/', 'e2e/', 'testdata/', '__mocks__/'],
  ...['__snapshots__/', '*.snap', '*.golden'],
  ...['*.test.*', '*.spec.[jt]s', '*.spec.[jt]sx', '*.spec.[cm][jt]s', '*.cy.[jt]s', '*.cy.[jt]sx'],
  ...['test.[jt]s', 'test.[cm][jt]s', 'test-*.[jt]s', 'test-*.[cm][jt]s', '*-test.[jt]s', '*-test.[cm][jt]s'],
  ...['*_test.*', '*_unittest.*', '*_spec.rb', '*.bats', 'test.py', 'tests.py', 'tests.rs'],
  ...['test_*.py', 'test_*.rb', 'test_*.c', 'test_*.cc', 'test_*.cpp', 'test_*.sh'],
  ...['*Test.java', '*Tests.java', '*Test.kt', '*Tests.kt', '*Test.cs', '*Tests.cs', '*Test.php', '*Tests.swift'],
];
