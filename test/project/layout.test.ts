import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect } from 'vitest';
import { openRpcDocument, traitsDocument } from '../../protocol/openrpc.ts';
import { VERSION } from '../../protocol/version.ts';
import { ROOT, test } from '../support/world.ts';

test.for([
  ['src/client/a.ts', 'src/store/b.ts', 'client-imports'],
  ['src/cli/verbs/a.ts', 'src/daemon/context.ts', 'cli-imports'],
  ['src/home/a.ts', 'src/profiles/b.ts', 'home-imports'],
  ['protocol/a.ts', 'src/text/b.ts', 'protocol-stands-alone'],
  ['src/daemon/ledger/a.ts', 'src/daemon/workers/b.ts', 'daemon-layers'],
  ['src/daemon/workers/a.ts', 'src/daemon/rpc/b.ts', 'daemon-layers'],
  ['src/daemon/loose.ts', 'src/text/b.ts', 'every-daemon-layer-is-listed'],
  ['src/daemon/links/far/a.ts', 'src/daemon/links/home/b.ts', 'link-ends-stand-apart'],
  ['src/daemon/workers/a.ts', 'src/panes/tmux/b.ts', 'tmux-is-behind-terminal'],
  ['src/unheard-of/a.ts', 'src/text/b.ts', 'every-folder-is-listed'],
  ['src/store/a.ts', 'src/store/a.ts', 'no-cycle'],
  ['src/client/a.ts', 'node_modules/koffi/index.ts', 'native-code-stays-in-the-daemon'],
  ['src/rules/a.ts', 'node:fs', 'rules-are-pure'],
  ['src/client/a.ts', 'src/transport/b.ts', null],
  ['src/daemon/rpc/a.ts', 'src/daemon/workers/b.ts', null],
])('%s importing a type from %s breaks the rule %s', ([file, imported, broken], { world }) => {
  const isFile = imported.endsWith('.ts');
  const specifier = isFile ? `./${relative(dirname(file), imported)}` : imported;
  const files = { ...(isFile && { [imported]: 'export type B = 1;' }), [file]: `import type { B } from '${specifier}';` };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(world.path(path)), { recursive: true });
    writeFileSync(world.path(path), text);
  }
  const { status, stdout } = spawnSync(
    join(ROOT, 'node_modules/.bin/depcruise'),
    ['--config', join(ROOT, '.build/layers.cjs'), file],
    {
      cwd: world.directory,
      encoding: 'utf8',
    },
  );
  expect([status === 0, /error (\S+):/.exec(stdout)?.[1] ?? null]).toEqual([broken === null, broken]);
});

test('each topic of the protocol has its handlers and its verbs under the same name', () => {
  const topics = readdirSync(join(ROOT, 'protocol/methods')).filter((file) => file !== 'declare.ts');
  expect(readdirSync(join(ROOT, 'src/daemon/methods')).filter((file) => file !== 'index.ts')).toEqual(topics);
  // The verb `relay` serves both of a link's topics.
  const withVerbs = topics.filter((file) => file !== 'relay-code.ts');
  expect(readdirSync(join(ROOT, 'src/cli/verbs'))).toEqual(expect.arrayContaining(withVerbs));
});

const sourcesIn = (folder) => readdirSync(join(ROOT, folder), { recursive: true }).filter((file) => file.endsWith('.ts'));

test('the daemon words its errors in one folder', () => {
  const wording = sourcesIn('src/daemon').filter((file) =>
    readFileSync(join(ROOT, 'src/daemon', file), 'utf8').includes('new SaidsoError('),
  );
  expect([...new Set(wording.map(dirname))]).toEqual(['wording']);
});

test('each folder of tests mirrors one of the source, or is one of the few beside it', () => {
  const beside = /^(bench|fixtures|guarantees|install|project|protocol|real-agents|support|temporal)\//;
  const folders = sourcesIn('test')
    .filter((file) => !beside.test(file))
    .map(dirname);
  expect(folders.filter((folder) => !existsSync(join(ROOT, 'src', folder)))).toEqual([]);
});

test('the committed traits are current (npm run generate)', () => {
  expect(JSON.parse(readFileSync(join(ROOT, 'protocol/traits.json'), 'utf8'))).toEqual(traitsDocument());
});

test('the committed OpenRPC document is current (npm run generate)', () => {
  expect(JSON.parse(readFileSync(join(ROOT, 'protocol/openrpc.json'), 'utf8'))).toEqual(openRpcDocument());
});

test("the daemon's version is the package's", () => {
  expect(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version).toBe(VERSION);
});
