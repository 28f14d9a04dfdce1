import {
  chmodSync,
  cpSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { parse as parseToml } from 'smol-toml';
import { expect } from 'vitest';
import { AGENTS } from '../../protocol/agents.ts';
import { parseJson } from '../../src/profiles/config/json-edit.ts';
import { mergeJson, unmergeJson } from '../../src/profiles/config/json-merge.ts';
import { addToml, removeToml } from '../../src/profiles/config/toml-edit.ts';
import { installPackage } from '../support/agents.ts';
import { test } from '../support/world.ts';

const SETTINGS = '.claude/settings.json';

function save(world, name, content) {
  mkdirSync(dirname(world.path(name)), { recursive: true });
  writeFileSync(world.path(name), content);
}

function snapshot(world) {
  const entries = readdirSync(world.directory, { recursive: true }).map((name) => {
    const stats = lstatSync(world.path(name));
    const content = stats.isFile()
      ? readFileSync(world.path(name), 'latin1')
      : stats.isSymbolicLink() && readlinkSync(world.path(name));
    return [name, [stats.mode, content]];
  });
  return Object.fromEntries(entries);
}

function setup(world, ...args) {
  const { status, stdout } = world.saidso(['setup', '--json', ...args]);
  return { status, ...JSON.parse(stdout) };
}

test.for(AGENTS)('%s: a dry run changes nothing, a second run changes nothing, and undo leaves no trace', (agent, { world }) => {
  const before = snapshot(world);
  const planned = setup(world, agent, '--dry-run');
  expect(snapshot(world)).toEqual(before);
  expect(setup(world, agent).changes).toEqual(planned.changes);
  const installed = snapshot(world);
  expect(Object.keys(installed).filter((name) => name.endsWith('SKILL.md'))).toHaveLength(2);
  expect(setup(world, agent).changes).toEqual([]);
  expect(setup(world, agent, '--undo', '--dry-run').changes).toHaveLength(planned.changes.length);
  expect(snapshot(world)).toEqual(installed);
  expect(setup(world, agent, '--coordinator').status).toBe(0);
  expect(setup(world, agent, '--undo').status).toBe(0);
  expect(snapshot(world)).toEqual(before);
  expect(setup(world, agent, '--undo')).toMatchObject({ status: 0, changes: [] });
});

test('undo also clears a file that the agent has moved on from, though set-up ran again since', ({ world }) => {
  const [former, current] = ['.config/opencode/opencode.json', '.config/opencode/opencode.jsonc'];
  save(world, former, '{ "model": "big" }');
  setup(world, 'opencode');
  save(world, current, '{}');
  setup(world, 'opencode');
  const texts = () => [former, current].map((name) => readFileSync(world.path(name), 'utf8'));
  for (const text of texts()) expect(text).toContain('saidso');
  setup(world, 'opencode', '--undo');
  expect(texts()).toEqual(['{ "model": "big" }', '{}']);
});

test.for([
  ['set up again and undone', [[], ['--undo']]],
  ['undone', [['--undo']]],
])("a copy of an agent's folder can be %s, and the original stays as it is", ([, runs], { world }) => {
  save(world, SETTINGS, '{ "model": "big" }');
  setup(world, 'claude');
  const original = snapshot(world);
  cpSync(world.path('.claude'), world.path('copy'), { recursive: true });
  world.env.CLAUDE_CONFIG_DIR = world.path('copy');
  for (const flags of runs) {
    setup(world, 'claude', ...flags);
    expect(readFileSync(world.path('copy/settings.json'), 'utf8')).not.toContain('.claude/saidso');
  }
  expect(snapshot(world)).toMatchObject(original);
  expect(readdirSync(world.path('copy'))).toEqual(['settings.json']);
  expect(readFileSync(world.path('copy/settings.json'), 'utf8')).toBe('{ "model": "big" }');
});

test('undo in a folder that was moved also clears the file that stayed outside it', ({ world }) => {
  save(world, '.claude.json', '{ "theme": "dark" }');
  setup(world, 'claude');
  renameSync(world.path('.claude'), world.path('moved'));
  world.env.CLAUDE_CONFIG_DIR = world.path('moved');
  setup(world, 'claude', '--undo');
  expect(readFileSync(world.path('.claude.json'), 'utf8')).toBe('{ "theme": "dark" }');
});

test.for([
  ['claude', 'CLAUDE_CONFIG_DIR', 'settings.json'],
  ['codex', 'CODEX_HOME', 'hooks.json'],
])('%s: a folder that was moved and left a symlink is set up once, and undone whole', ([agent, variable, file], { world }) => {
  setup(world, agent);
  const hooks = (folder) => readFileSync(world.path(`${folder}/${file}`), 'utf8').split(`hook ${agent}`).length;
  const count = hooks(`.${agent}`);
  renameSync(world.path(`.${agent}`), world.path('moved'));
  symlinkSync('moved', world.path(`.${agent}`));
  world.env[variable] = world.path('moved');
  setup(world, agent);
  expect(hooks('moved')).toBe(count);
  setup(world, agent, '--undo');
  expect(readdirSync(world.path('moved'))).toEqual([]);
});

test('undo clears a copy of a folder that had been moved to a shorter path than the home', ({ world }) => {
  world.env.HOME = world.path('a-long-name-for-a-home');
  save(world, `a-long-name-for-a-home/${SETTINGS}`, '{ "model": "big" }');
  setup(world, 'claude');
  renameSync(world.path('a-long-name-for-a-home/.claude'), world.path('moved'));
  world.env.CLAUDE_CONFIG_DIR = world.path('moved');
  setup(world, 'claude');
  cpSync(world.path('moved'), world.path('copy'), { recursive: true });
  world.env.CLAUDE_CONFIG_DIR = world.path('copy');
  setup(world, 'claude', '--undo');
  expect(readFileSync(world.path('copy/settings.json'), 'utf8')).toBe('{ "model": "big" }');
});

test.for(['claude', 'codex'])('%s: a copy of a home that cannot be reached is set up and undone', (agent, { world }) => {
  world.env.HOME = world.path('theirs');
  mkdirSync(world.env.HOME);
  setup(world, agent);
  renameSync(world.path('theirs'), world.path('ours'));
  // A loop stops root too, which a mode would not.
  symlinkSync('theirs', world.path('theirs'));
  world.env.HOME = world.path('ours');
  for (const flags of [[], ['--undo']]) expect(setup(world, agent, ...flags).status).toBe(0);
  expect(readdirSync(world.path(`ours/.${agent}`))).toEqual([]);
});

const MINE = '// mine\n{\n\t"model": "big", // why\n\t"hooks": { "Stop": [{ "hooks": [{ "command": "beep é" }] }] } /* end */\n}';

test.for([
  ['comments and tabs', Buffer.from(MINE)],
  ['CRLF and a byte-order mark', Buffer.from(`\ufeff${MINE.replaceAll('\n', '\r\n')}`)],
  ['UTF-16', Buffer.from(`\ufeff${MINE}`, 'utf16le')],
])('a linked file with %s keeps all that it had', ([form, bytes], { world }) => {
  save(world, 'dotfiles/claude.json', bytes);
  chmodSync(world.path('dotfiles/claude.json'), 0o640);
  mkdirSync(world.path('.claude'));
  symlinkSync('../dotfiles/claude.json', world.path(SETTINGS));
  const before = snapshot(world);
  expect(setup(world, 'claude').status).toBe(0);
  const text = readFileSync(world.path('dotfiles/claude.json'), form === 'UTF-16' ? 'utf16le' : 'utf8');
  expect(text).toMatch(/\/\/ mine.*"big", \/\/ why.*beep é.*hook claude.*\/\* end \*\//s);
  if (form.startsWith('CRLF')) expect(text).toMatch(/^\ufeff(.*\r\n)*.*$/);
  expect(parseJson(text.replace('\ufeff', ''), 'it').hooks.Stop).toHaveLength(3);
  setup(world, 'claude', '--undo');
  expect(snapshot(world)).toEqual(before);
});

test('undo keeps what was added or edited since', ({ world }) => {
  setup(world, 'claude');
  const settings = JSON.parse(readFileSync(world.path(SETTINGS), 'utf8'));
  settings.hooks.Stop.push({ hooks: [{ command: 'beep' }] });
  save(world, SETTINGS, JSON.stringify({ ...settings, model: 'big' }));
  save(world, '.claude/skills/saidso-worker/SKILL.md', 'My own words');
  expect(setup(world, 'claude', '--undo').notes).toEqual([expect.stringContaining('has been edited')]);
  expect(readFileSync(world.path(SETTINGS), 'utf8')).toBe('{"hooks":{"Stop":[{"hooks":[{"command":"beep"}]}]},"model":"big"}');
  expect(readdirSync(world.path('.claude/skills'))).toEqual(['saidso-worker']);
});

test.for([
  ['{\n"model": \n}', /line 3/],
  ['[]', /JSON object/],
  ['{"mcpServers": []}', /mcpServers, which is not an object/],
  ['{"mcpServers": {}, "mcpServers": {}}', /twice/],
  [Buffer.from('{"name": "caf\xe9"}', 'latin1'), /UTF-8/],
])('one bad file, %s, is named and nothing is changed', ([content, why], { world }) => {
  save(world, '.claude.json', content);
  const before = snapshot(world);
  const { status, error } = setup(world, 'claude');
  expect([status, error.message]).toEqual([1, expect.stringMatching(why)]);
  expect(error.message).toContain('.claude.json');
  expect(snapshot(world)).toEqual(before);
});

test("Codex's config keeps its comments and its own settings", ({ world }) => {
  const own = '# mine\nnotes = """\n[features]\n"""\nlist = [\n  ["features"],\n]\n\n[features] # flags\nhooks = true';
  save(world, '.codex/config.toml', own);
  setup(world, 'codex');
  const text = readFileSync(world.path('.codex/config.toml'), 'utf8');
  expect(text).toMatch(/# flags\ndaemon_auto_start = false.*\nhooks = true\n\[mcp_servers.saidso\]/);
  save(world, '.codex/config.toml', `${text}\n[tui]\nanimations = false`);
  setup(world, 'codex', '--undo');
  expect(readFileSync(world.path('.codex/config.toml'), 'utf8')).toBe(`${own}\n[tui]\nanimations = false`);
});

test("a user can add to Codex's table of tools, also to one from an earlier release, and keeps that through a set-up", ({
  world,
}) => {
  const read = () => readFileSync(world.path('.codex/config.toml'), 'utf8');
  setup(world, 'codex', '--coordinator');
  const [mark] = /#.*saidso.*/.exec(read());
  const inline = read().replace(/(^tools\..*\n)+/m, `tools = { brief = { approval_mode = "approve" } } ${mark}\n`);
  save(world, '.codex/config.toml', inline);
  setup(world, 'codex', '--coordinator');
  save(world, '.codex/config.toml', `${read()}\n[mcp_servers.saidso.tools.start]\napproval_mode = "approve"\n`);
  const approved = { approval_mode: 'approve' };
  expect(parseToml(read()).mcp_servers.saidso.tools).toMatchObject({ start: approved, worker_done: approved });
  expect(setup(world, 'codex', '--coordinator').changes).toEqual([]);
  setup(world, 'codex');
  expect(parseToml(read()).mcp_servers.saidso.tools).toEqual({ start: approved });
});

test("hooks go through MCP, but not to a server that is the user's own", ({ world }) => {
  installPackage(world, 'codex', '@openai/codex', '0.177.3');
  const hooks = () => setup(world, 'codex') && readFileSync(world.path('.codex/hooks.json'), 'utf8');
  expect(hooks()).toContain('mcp_tool');
  save(world, '.codex/config.toml', '[mcp_servers.saidso]\ncommand = "mine"\n');
  expect(hooks()).not.toContain('mcp_tool');
});

test.for([
  '[mcp_servers."saidso"]\ncommand = "x"\n',
  'mcp_servers = {}\n',
  '[mcp_servers]\nsaidso.command = "x"\n',
  '[[mcp_servers]]\n',
  '[mcp_servers."\\u0073aidso"]\n',
])('a table that TOML would not let us add is left alone: %j', (text) => {
  const addition = { table: 'mcp_servers.saidso', entries: { command: 'saidso' }, isOurs: true };
  expect(addToml(text, addition, 'it')).toBeUndefined();
  expect(removeToml(text, [addition], 'it')).toBe(text);
});

test.for(['a = 1\rb = 2\r', 'a = 1\nno setting\n', 'a = [\n', '[features\n', 'a = 1\na = 2\n', 'a = nope\n', '[a]\n[a]\n'])(
  'a config that is no TOML is refused: %j',
  (text, { world }) => {
    save(world, '.codex/config.toml', text);
    const before = snapshot(world);
    expect(setup(world, 'codex').error.message).toMatch(/config.toml is not valid TOML/);
    expect(snapshot(world)).toEqual(before);
  },
);

test('for any layout of a JSON file, merging adds only our values and unmerging restores every byte', () => {
  const gap = fc
    .array(fc.constantFrom(' ', '\n', '\r\n', '\t', '// a, b\n', '/* c, */'), { maxLength: 3 })
    .map((parts) => parts.join(''));
  const container = (open, close, members) =>
    fc
      .tuple(members, fc.array(gap, { minLength: 9, maxLength: 9 }), fc.boolean())
      .map(
        ([all, gaps, comma]) =>
          `${open}${all.map((each, at) => gaps[2 * at] + each + gaps[2 * at + 1]).join(',')}${comma && all.length ? ',' : ''}${gaps[8]}${close}`,
      );
  const object = (entries) =>
    container(
      '{',
      '}',
      fc
        .subarray(Object.keys(entries))
        .chain((keys) => fc.tuple(...keys.map((key) => entries[key].map((value) => `"${key}":${value}`)))),
    );
  const url = fc.constant('"http://x"');
  const root = object({
    url,
    hooks: object({ Stop: container('[', ']', fc.array(url, { maxLength: 2 })), url }),
    env: object({ url }),
  });
  const additions = [
    { path: ['hooks', 'Stop'], value: { ours: 1 }, isItem: true },
    { path: ['hooks', 'Start'], value: 'ours', isItem: true },
    { path: ['env', 'OURS'], value: '1' },
  ];
  fc.assert(
    fc.property(
      fc.oneof(
        gap,
        root,
        fc.tuple(gap, root, gap).map((parts) => parts.join('')),
      ),
      (original) => {
        const { text, trace } = mergeJson(original, additions, 'it');
        const was = parseJson(original, 'it');
        const hooks = { ...was.hooks, Stop: [...(was.hooks?.Stop ?? []), { ours: 1 }], Start: ['ours'] };
        expect(parseJson(text, 'it')).toEqual({ ...was, hooks, env: { ...was.env, OURS: '1' } });
        expect(unmergeJson(text, trace, 'it')).toBe(original);
      },
    ),
    { numRuns: 1000 },
  );
});
