// Finds the line of a check's output that says what failed first. The last line is mostly a total, a duration or a hint.

/** In order of trust, because passing tests print errors too: a runner's own verdict, then an error, then a mere word. */
const FAILURE_PATTERNS = [
  // TAP; node:test, Vitest, Jest, AVA and Bun; pytest, unittest, Go and Gradle; Cargo; Mocha and RSpec.
  /^\s*not ok\b(?!.*# (?:TODO|SKIP))|^\s*(?:[✖✗✘×✕]|\(fail\)) (?!\d+ problem)|^\s*(?:--- )?FAIL(?:ED)?\b:? *\S|^ERROR: test\w* \(|\bFAILED(?: +\[ *\d+%\])?$|^ +\d+\) \S/,
  // Compilers, linters and exceptions.
  /\berror(?: TS\d+|\[\w+\])?:|^\s*\d+:\d+ +error |^\[ERROR\] \S|\b\w*(?:Error|Exception)(?: \[\w+\])?: |^(?:panic|fatal|ERROR): /,
  /(?<!\b0 |\bno )\b(?:fail(?:s|ed|ure)?|error|not found)\b(?!:? +0\b)/i,
];

/** Lines to skip: a passing test's name may match those patterns, and npm ends every failed script with the same lines. */
const NO_FAILURE =
  /^\s*(?:[✓✔√]|ok\b|PASS\b|# Subtest|npm (?:error|ERR!) (?:Lifecycle|code|path|workspace|location|command|A complete))/;
const READ_CHARACTERS = 500;

/** The line's index, or -1 if no line looks like a failure. */
export function findFirstFailure(lines: string[]): number {
  const starts = lines.map((line) => line.slice(0, READ_CHARACTERS).trimEnd());
  const found = FAILURE_PATTERNS.map((pattern) => starts.findIndex((line) => pattern.test(line) && !NO_FAILURE.test(line)));
  return found.find((at) => at >= 0) ?? -1;
}
