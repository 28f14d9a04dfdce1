import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ERRORS } from '../../protocol/errors.ts';
import { event } from '../../protocol/events.ts';
import { METHODS } from '../../protocol/methods.ts';
import { ALL_VERBS } from '../../src/cli/all-verbs.ts';
import { ACTIONS } from '../../src/cli/page/actions.ts';
import { DEFAULT_TESTS } from '../../src/conventions/tests.ts';
import { SHARED_HOSTS } from '../../src/rules/shared-hosts.ts';
import { ROOT } from '../support/world.ts';

const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const PAGES = [
  'README.md',
  'SECURITY.md',
  ...readdirSync(join(ROOT, 'docs')).flatMap((file) => (file.endsWith('.md') ? `docs/${file}` : [])),
];

test.for([
  ['errors', 'error code', Object.entries(ERRORS).map(([code, { rpc }]) => `| \`${code}\` | ${rpc} |`)],

  ['protocol', 'method', Object.keys(METHODS).map((name) => `\`${name.replace(/^relay_.*/, 'relay_')}\``)],
  ['checks', 'pattern of tests', DEFAULT_TESTS],
  ['concepts', 'event', event.options.map(({ shape }) => `\`${shape.type.value}\``)],
  ['concepts', 'shared host', SHARED_HOSTS.map(({ name }) => `\`${name}\``)],
])('docs/%s.md lists every %s', ([page, , entries]) => {
  expect(entries.filter((entry) => !read(`docs/${page}.md`).includes(entry))).toEqual([]);
});

/** The verbs that begin a command in the first column of a table of verbs. A verb that is only mentioned does not count. */
function verbsListedIn(page) {
  const rows = [...page.matchAll(/^\| Verb \|.*\n((?:\|.*\n)+)/gm)].flatMap(([, table]) => table.split('\n'));
  const commands = rows.flatMap((row) => row.split(/(?<!\\)\|/)[1]?.match(/`[^`]+`/g) ?? []);
  return [...new Set(commands.map((command) => /^`([a-z]+(?: [a-z]+)?)/.exec(command)[1]))].sort();
}

test('docs/command-line.md lists every verb, and no other', () => {
  expect(verbsListedIn(read('docs/command-line.md'))).toEqual(ALL_VERBS.map(({ name }) => name).sort());
});

test('a verb is missed when its row is gone, wherever else it is mentioned', () => {
  const page = read('docs/command-line.md');
  for (const { name } of ALL_VERBS) {
    const without = page.replace(new RegExp(`^\\| (\`[^\`]+\`, )*\`${name}[ \`].*\\n`, 'gm'), '');
    expect(verbsListedIn(`${without}\nSee \`${name}\`.\n`), name).not.toContain(name);
  }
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

test('docs/page.md lists every key', () => {
  expect(ACTIONS.filter(({ key }) => !new RegExp(`^\\| \`?${key}\`? \\|`, 'm').test(read('docs/page.md')))).toEqual([]);
});
