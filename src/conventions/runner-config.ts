// Test runners' configuration: whole files, and sections of files that other tools share.
import { parse as parseToml } from 'smol-toml';
import { matcherFor } from './patterns.ts';

const matchesConfig = matcherFor([
  ...['jest.config.*', 'vitest.config.*', 'vitest.*.config.*', 'vitest.workspace.*', 'playwright.config.*', 'cypress.config.*'],
  ...['cypress.json', 'karma.conf.*', 'wdio.conf.*', 'ava.config.*', 'jasmine.json', '.mocharc*', '.taprc'],
  ...['.nycrc*', 'nyc.config.*', '.c8rc*', 'pytest.ini', '.pytest.ini', 'pytest.toml', '.pytest.toml', 'conftest.py'],
  ...['tox.ini', 'tox.toml', 'noxfile.py', '.coveragerc', 'phpunit.xml*', 'phpunit.dist.xml', '.rspec', 'nextest.toml'],
  ...['junit-platform.properties', '*.runsettings'],
]);

/** Whether a file is by its name alone a test runner's configuration. */
export function isRunnerConfig(path: string): boolean {
  return matchesConfig(path.slice(path.lastIndexOf('/') + 1));
}

/** The entries of a parsed object. Anything else has none. */
export function entriesOf(value: unknown): [string, unknown][] {
  return typeof value === 'object' && value !== null ? Object.entries(value) : [];
}

/** The values whose dotted key, at most three deep, matches. */
function pick(value: unknown, keys: RegExp, above: string[] = []): Record<string, unknown> {
  const picked = entriesOf(value).flatMap(([key, inner]): [string, unknown][] => {
    const path = [...above, key];
    if (keys.test(path.join('.'))) return [[path.join('.'), inner]];
    return path.length < 3 ? entriesOf(pick(inner, keys, path)) : [];
  });
  return Object.fromEntries(picked);
}

/** An unparsable package.json counts as empty. */
export function parseManifest(text: string): Record<string, unknown> {
  try {
    return Object.fromEntries(entriesOf(JSON.parse(text)));
  } catch {
    return {};
  }
}

function tomlSection(text: string, keys: RegExp): unknown {
  try {
    return pick(parseToml(text, { integersAsBigInt: 'asNeeded' }), keys);
  } catch {
    // The runner's parser may accept what this one does not, so the whole file counts.
    return text;
  }
}

function settingLines(text: string): string[] {
  return text.split('\n').flatMap((line) => (/^\s*([#;]|$)/.test(line) ? [] : line.trim()));
}

function iniSections(text: string, header: RegExp): string[] {
  return text.split(/^(?=\[)/m).flatMap((section) => (header.test(section) ? settingLines(section) : []));
}

type Section = (text: string) => unknown;

const SHARED_FILES: readonly [name: RegExp, section: Section][] = [
  [/(^|\/)package\.json$/, (text) => pick(parseManifest(text), /^(jest|mocha|ava|tap|c8|nyc)$/)],
  [/(^|\/)pyproject\.toml$/, (text) => tomlSection(text, /^tool\.(pytest|coverage|tox)$/)],
  [/(^|\/)bunfig\.toml$/, (text) => tomlSection(text, /^test$/)],
  [/(^|\/)\.cargo\/config(\.toml)?$/, (text) => tomlSection(text, /^(alias|target\..+\.runner)$/)],
  [/(^|\/)setup\.cfg$/, (text) => iniSections(text, /^\[(tool:pytest\]|coverage:|tox:|testenv)/)],
  [
    /(^|\/)\.npmrc$/,
    (text) => settingLines(text).filter((line) => /^["']?(script.shell|node.options|ignore.scripts)/i.test(line)),
  ],
  // This file is code and has no sections, so all of it counts if it configures tests.
  [/(^|\/)vite\.config\.\w+$/, (text) => (/\btest["']?\s*:/.test(text) ? text : undefined)],
];

/** For a file that several tools share: a function that extracts the test runner's part, in a comparable form. */
export function runnerSectionOf(path: string): Section | undefined {
  return SHARED_FILES.find(([name]) => name.test(path))?.[1];
}
