import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { parse } from 'smol-toml';
import { describe, expect } from 'vitest';
import { commandsOf } from '../../src/profiles/check-commands.ts';
import { test } from '../support/world.ts';
import { argsOf, launchIn, save, untidy, valuesAfter } from './scene.ts';

test.for([
  [' npm test\n', []],
  ['npm run lint && npm test', ['npm run lint', 'npm test']],
  ['(cd web; CI=1 make a,b) | tee "x && y"', ['cd web', 'CI=1 make a,b', 'tee "x && y"']],
  ['make >log 2>&1', ['make']],
  ["sh -ec 'make; make test'", ['make; make test', 'make', 'make test']],
  ['pytest $(cat list)', ['cat list']],
])('the check %j is allowed whole, and as %j', ([check, parts]) => {
  expect(commandsOf(check).sort()).toEqual([check.trim(), ...parts].sort());
});

describe('Claude Code', () => {
  async function grantIn(...scene) {
    const [given] = valuesAfter(await argsOf('claude', launchIn(...scene)), '--settings').slice(-1);
    const { defaultMode, allow } = JSON.parse(given.startsWith('{') ? given : readFileSync(given, 'utf8')).permissions;
    return { mode: defaultMode, rules: allow.filter((rule) => !rule.startsWith('mcp__saidso__')) };
  }
  const inMode = (defaultMode) => ({ permissions: { defaultMode } });

  test.for([{}, { resume: 'earlier' }, { headless: false, env: { ANTHROPIC_BASE_URL: 'http://gateway.test' } }])(
    'may edit its worktree and run the check, with %j',
    async (more, { world }) => {
      const rules = [`Edit(/${world.path('tree')}/**)`, 'Bash(npm test)'];
      expect(await grantIn(world, {}, more)).toEqual({ mode: 'acceptEdits', rules });
    },
  );

  test.for([
    ['in a window, where it has auto mode', {}, { headless: false }, undefined],
    ['with a further directory', {}, { args: ['--add-dir', '/srv'] }, 'default'],
    [
      'with one in its settings',
      { '.claude/settings.json': { permissions: { additionalDirectories: ['/srv'] } } },
      {},
      'default',
    ],
  ])('gets the rule for edits without acceptEdits %s', async ([, files, more, mode], { world }) => {
    expect(await grantIn(world, files, more)).toEqual({ mode, rules: [expect.stringMatching(/^Edit/), 'Bash(npm test)'] });
  });

  test.for([
    [{}, ['--permission-mode=dontAsk']],
    [{}, ['--dangerously-skip-permissions']],
    [{ '.claude/settings.json': inMode('default') }, []],
    [{ '.claude/settings.json': untidy('//', JSON.stringify(inMode('default'), null, 2)) }, []],
    [{ '.claude/remote-settings.json': inMode('dontAsk') }, []],
    [{ 'tree/.claude/settings.json': inMode('auto') }, []],
    [{ 'shop/.claude/settings.local.json': inMode('default') }, []],
  ])('keeps the mode of %j and %j, and may run the check', async ([files, args], { world }) => {
    expect(await grantIn(world, files, { args })).toEqual({ mode: undefined, rules: ['Bash(npm test)'] });
  });

  test('keeps the mode of --settings, and ignores one in a source that is turned off', async ({ world }) => {
    const args = ['--settings', JSON.stringify(inMode('dontAsk'))];
    expect(await grantIn(world, {}, { args })).toEqual({ mode: 'dontAsk', rules: ['Bash(npm test)'] });
    const files = { '.claude/settings.json': inMode('plan') };
    expect((await grantIn(world, files, { args: ['--setting-sources', 'project'] })).mode).toBe('acceptEdits');
  });

  test.for([
    ['without a worktree', {}, { origin: undefined }],
    ['in plan mode', {}, { args: ['--permission-mode', 'plan'] }],
    ['if its settings are broken', { '.claude/settings.json': '{"permissions": ' }, {}],
  ])('is granted nothing %s', async ([, files, more], { world }) => {
    expect(await grantIn(world, files, more)).toEqual({ mode: undefined, rules: [] });
  });

  test("has a check's parentheses and stars escaped", async ({ world }) => {
    const { rules } = await grantIn(world, {}, { check: 'node -p "f(1,2)" && sh t/*.sh' });
    expect(rules).toEqual(expect.arrayContaining(['Bash(node -p "f\\(1,2\\)")', 'Bash(sh t/\\\\*.sh *)']));
  });

  test('is launched although a pipe lies where its settings would be', async ({ world }) => {
    save(world, { 'tree/.claude/other': '' });
    execFileSync('mkfifo', [world.path('tree/.claude/settings.json')]);
    expect((await grantIn(world)).mode).toBe('acceptEdits');
  });
});

describe('Codex', () => {
  const GRANT = 'sandbox_mode="workspace-write"';
  const READ_ONLY = 'sandbox_mode = "read-only"';

  test.for([{}, { headless: false }, { resume: 'earlier' }, { args: ['-c', 'model="big"', '-p', 'other'] }])(
    'may write in its worktree and must have the MCP server, with %j',
    async (more, { world }) => {
      const args = await argsOf('codex', launchIn(world, { '.codex/strict.config.toml': READ_ONLY }, more));
      expect(valuesAfter(args, '-c')).toEqual(expect.arrayContaining([GRANT, 'mcp_servers.saidso.required=true']));
    },
  );

  test.for([
    [{}, { origin: undefined }],
    [{}, { args: ['-s', 'read-only'] }],
    [{}, { args: ['-sread-only'] }],
    [{}, { args: ['--config=sandbox_mode=read-only'] }],
    [{}, { args: ['-c', "default_permissions = ':read-only'"] }],
    [{}, { args: ['--yolo'] }],
    [{ '.codex/config.toml': READ_ONLY }, {}],
    [{ '.codex/config.toml': untidy('#', READ_ONLY) }, {}],
    [{ '.codex/config.toml': 'sandbox_mode = ' }, {}],
    [{ '.codex/config.toml': `profile = "strict"\n[profiles.strict]\n${READ_ONLY}` }, {}],
    [{ '.codex/strict.config.toml': READ_ONLY }, { args: ['--profile', 'strict'] }],
    [{ 'tree/.codex/config.toml': 'default_permissions = "mine"' }, {}],
  ])('is granted nothing with %j and %j', async ([files, more], { world }) => {
    expect(await argsOf('codex', launchIn(world, files, more))).not.toContain(GRANT);
  });
});

describe('Gemini CLI', () => {
  async function policyIn(...scene) {
    const paths = valuesAfter(await argsOf('gemini', launchIn(...scene)), '--policy');
    const rules = paths.length > 0 ? parse(readFileSync(paths.at(-1), 'utf8')).rule : [];
    const allows = (tool, name, value) =>
      rules.some(
        ({ toolName, argsPattern, decision }) =>
          decision === 'allow' &&
          [toolName].flat().includes(tool) &&
          new RegExp(argsPattern).test(`{\0"${name}":${JSON.stringify(value)}\0}`),
      );
    return {
      others: paths.slice(0, -1),
      rules,
      edits: (path) => allows('write_file', 'file_path', path),
      runs: (command) => allows('run_shell_command', 'command', command),
    };
  }

  test('may edit in its worktree only, and run just the commands of the check', async ({ world }) => {
    const { edits, runs, rules } = await policyIn(world, {}, { check: 'node -p "f(1,2)" && sh t/*.sh' });
    const inside = ['a.txt', './src/a.ts', '.github/ci.yml', 'app/[...slug].tsx', world.path('tree/src/a.ts')];
    const outside = ['../a', './../a', 'src/../../a', '/etc/a', '~/a', world.path('tree/../shop/a'), world.path('tree2/a')];
    expect([...inside, ...outside].filter(edits)).toEqual(inside);
    const commands = ['node -p "f(1,2)"', 'sh t/*.sh'];
    expect([...commands, 'sh t/a.sh', 'sh t/*.sh more', 'node'].filter(runs)).toEqual(commands);
    expect(rules.filter(({ priority, modes }) => priority > 0 || modes.includes('plan'))).toEqual([]);
  });

  test("still loads the user's policies, wherever they are named", async ({ world }) => {
    expect((await policyIn(world)).others).toEqual([world.path('.gemini/policies')]);
    const files = {
      '.gemini/settings.json': untidy('//', '{"policyPaths": ["~/team", "$HOME/more"]}'),
      'tree/.gemini/settings.json': { policyPaths: ['rules'] },
    };
    expect((await policyIn(world, files)).rules).toEqual([]);
    save(world, { '.gemini/trustedFolders.json': { [world.path('shop')]: 'TRUST_FOLDER' } });
    expect((await policyIn(world, files)).others).toEqual(['tree/rules', 'team', 'more'].map((name) => world.path(name)));
    expect((await policyIn(world, files, { args: ['--policy', 'given'] })).others).toEqual(['given']);
  });

  test("repeats an extension's deny rule above its own, and none of its allow rules", async ({ world }) => {
    const rule = (decision) => `[[rule]]\ntoolName = "write_file"\ndecision = "${decision}"\npriority = 0\n`;
    const { rules } = await policyIn(world, { '.gemini/extensions/guard/policies/a.toml': rule('deny') + rule('allow') });
    expect(rules.filter(({ argsPattern }) => !argsPattern)).toEqual([{ toolName: 'write_file', decision: 'deny', priority: 2 }]);
  });

  test.for([
    [{}, ['--approval-mode', 'default']],
    [{ '.gemini/settings.json': { general: { defaultApprovalMode: 'plan' } } }, []],
    [{ 'system.json': { general: { defaultApprovalMode: 'default' } } }, []],
  ])('keeps the mode of %j and %j', async ([files, args], { world }) => {
    const { edits, runs } = await policyIn(world, files, { args });
    expect([edits('a.txt'), runs('npm test')]).toEqual([false, true]);
  });

  test('is granted nothing without a worktree, in a distrusted checkout, or at the cost of a policy', async ({ world }) => {
    expect((await policyIn(world, {}, { origin: undefined })).rules).toEqual([]);
    expect((await policyIn(world, { 'system.json': { policyPaths: ['/a,b'] } })).rules).toEqual([]);
    const distrust = { 'system.json': {}, '.gemini/trustedFolders.json': { [world.path('shop')]: 'DO_NOT_TRUST' } };
    expect((await policyIn(world, distrust)).rules).toEqual([]);
  });
});

test.for([
  [{ shop: true }, {}, ['--approve']],
  [{ '': true, shop: false }, {}, ['--no-approve']],
  [{ '': true, shop: null }, {}, ['--approve']],
  [{ tree: true }, {}, ['--no-approve']],
  [{}, {}, []],
  [{ shop: true }, { origin: undefined }, []],
  [{ shop: true }, { args: ['--no-approve'] }, ['--no-approve']],
])('pi, trusting %j and with %j, gets %j', async ([trust, more, expected], { world }) => {
  const decisions = Object.fromEntries(Object.entries(trust).map(([name, isTrusted]) => [world.path(name), isTrusted]));
  const args = await argsOf('pi', launchIn(world, { '.pi/agent/trust.json': `\ufeff${JSON.stringify(decisions)}\r\n` }, more));
  expect(args.filter((arg) => arg.endsWith('approve'))).toEqual(expected);
});
