import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { fillReference } from '../../.build/reference.mjs';
import { ALL_VERBS } from '../../src/cli/all-verbs.ts';
import { ACTIONS } from '../../src/cli/page/actions.ts';
import { ROOT } from '../support/world.ts';

const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const MANUAL = readdirSync(join(ROOT, 'docs')).flatMap((file) => (file.endsWith('.md') ? `docs/${file}` : []));
const PAGES = ['README.md', 'SECURITY.md', 'test/guarantees/README.md', 'docs/examples/temporal/README.md', ...MANUAL];

test("the reference's tables are current (npm run generate)", () => {
  expect(read('docs/reference.md')).toBe(fillReference(read('docs/reference.md')));
});

test('the README leads to every page', () => {
  expect(MANUAL.filter((page) => !read('README.md').includes(`](${page}`))).toEqual([]);
});

test.for(PAGES)('every command in the text of %s has a verb and flags that exist', (page) => {
  const wrong = [...read(page).matchAll(/`saidso ([a-z][^`]*)`/g)].filter(([, line]) => {
    const verb = ALL_VERBS.find(({ name }) => `${line} `.startsWith(`${name} `));
    return !verb || (line.match(/(?<= --)[a-z-]+/g) ?? []).some((flag) => !(flag in verb.options));
  });
  expect(wrong.map(([command]) => command)).toEqual([]);
});

test.for(PAGES)('every link in %s leads somewhere', (page) => {
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(join(ROOT, target))) return true;
    const anchors = () =>
      read(target)
        .match(/^#+ .*/gm)
        .map((heading) =>
          heading
            .replace(/^#+ |[^\w\s-]/g, '')
            .replaceAll(' ', '-')
            .toLowerCase(),
        );
    return anchor !== '' && !anchors().includes(anchor);
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the reference lists every key', () => {
  expect(
    ACTIONS.filter(({ key }) => !new RegExp(`^\\| (\`.\`, )*\`?${key}\`?[ ,]`, 'm').test(read('docs/reference.md'))),
  ).toEqual([]);
});
