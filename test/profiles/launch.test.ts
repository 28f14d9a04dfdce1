import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { agentOf, eventText, hook, installAgent, installPackage } from '../support/agents.ts';
import { FarHost } from '../support/hosts.ts';
import { test } from '../support/world.ts';

async function launch(world, agent, ...flags) {
  installAgent(world, agent);
  const coordinator = await world.inPane('coordinator');
  const started = await coordinator.saidso('start', 'api', '--agent', agent, '--task', 'A secret task', ...flags);
  const player = await world.player(agent);
  return { coordinator, player, ...started, after: (option) => player.argv[player.argv.indexOf(option) + 1] };
}

test.for([
  ['claude', '--session-id', ['-p']],
  ['codex', '--no-daemon', ['exec']],
  ['gemini', '-i', ['-p']],
  ['opencode', '--standalone', ['run', '--standalone']],
  ['pi', '--model', ['-p']],
])(
  '%s gets a prompt that points to its task, its own flags and further arguments',
  async ([agent, flag, headless], { world }) => {
    const { coordinator, player, dispatch, worker, after } = await launch(world, agent, '--', '--model', 'big one');
    expect(player.pid).toBe(worker.pid);
    expect(player.argv).toContain(flag);
    expect(after('--model')).toBe('big one');
    expect(player.argv.join(' ')).toContain(`saidso brief --dispatch ${dispatch.id}`);
    expect(player.argv.join(' ')).not.toMatch(/secret|dangerously|yolo|bypass|--coordinator/);
    expect(readdirSync(world.directory).filter((name) => name.startsWith('.'))).toEqual([]);

    await coordinator.saidso('start', 'quiet', '--agent', agent, '--background', { env: { ...world.env, PLAYER: 'quiet' } });
    const { argv } = await world.player('quiet');
    expect(argv).toEqual(expect.arrayContaining([...headless, expect.stringContaining('brief --wait')]));
  },
);

test("Claude Code's assigned session is verified by the hook that the launch wired", async ({ world }) => {
  const { coordinator, player, worker, after } = await launch(world, 'claude');
  const session = after('--session-id');
  expect(player.env.CLAUDE_CODE_DISABLE_AGENT_VIEW).toBe('1');
  expect(worker.agent).toMatchObject({ name: 'claude', session, sessionVerified: false });
  expect(JSON.parse(after('--mcp-config')).mcpServers.saidso.args).toEqual(expect.arrayContaining(['mcp', '--home', world.home]));
  const { command } = JSON.parse(after('--settings')).hooks.SessionStart[0].hooks[0];
  const { stdout } = await player.run(['/bin/sh', '-c', command], {
    input: eventText('SessionStart', { session_id: session }),
    env: {},
  });
  expect(stdout).toContain('A secret task');
  expect(await agentOf(coordinator, 'api')).toMatchObject({ session, sessionVerified: true });
});

test("a session on the command line is not taken for the worker's, and the user's settings are kept", async ({ world }) => {
  writeFileSync(world.path('mine.json'), '{"model": "big", "hooks": {"Stop": [{"hooks": []}]}}');
  const { coordinator, player, worker, after } = await launch(world, 'claude', '--', '--resume', 'typed', '--settings=mine.json');
  expect(player.argv).not.toContain('--session-id');
  expect(worker.agent.session).toBeNull();
  expect(JSON.parse(readFileSync(after('--settings'), 'utf8'))).toMatchObject({ model: 'big', hooks: { Stop: { length: 3 } } });
  await hook(player, 'SessionStart', { session_id: 'shown' });
  expect((await agentOf(coordinator, 'api')).session).toBe('shown');
});

test("Gemini runs with the user's own files, and with settings that have ours added", async ({ world }) => {
  const own = '{ "ui": { "theme": "dark" } } // mine';
  mkdirSync(world.path('.gemini'));
  writeFileSync(world.path('.gemini/settings.json'), own);
  writeFileSync(world.path('.gemini/GEMINI.md'), 'Be brief.');
  const { player } = await launch(world, 'gemini');
  const read = (name) => readFileSync(join(player.env.GEMINI_CLI_HOME, '.gemini', name), 'utf8');
  expect(read('GEMINI.md')).toBe('Be brief.');
  expect(read('settings.json')).toMatch(/"theme": "dark".*hook gemini.*"mcpServers"/s);
  expect(readFileSync(world.path('.gemini/settings.json'), 'utf8')).toBe(own);
});

test("Gemini finds what the user keeps under ~, and a policy's path does not depend on that", async ({ world }) => {
  mkdirSync(world.path('.gemini'));
  writeFileSync(world.path('notes.md'), 'Be brief.');
  writeFileSync(world.path('.gemini/settings.json'), '{"policyPaths": ["~/team", "/etc/~", "~x"], "adminPolicyPaths": ["~"]}');
  const { player } = await launch(world, 'gemini');
  const read = (name) => readFileSync(join(player.env.GEMINI_CLI_HOME, name), 'utf8');
  expect(read('notes.md')).toBe('Be brief.');
  expect(readdirSync(player.env.GEMINI_CLI_HOME)).not.toContain('home');
  expect(JSON.parse(read('.gemini/settings.json'))).toMatchObject({
    policyPaths: [world.path('team'), '/etc/~', '~x'],
    adminPolicyPaths: [world.directory],
  });
});

test.for([
  ['2.1.118', {}, 'mcp_tool'],
  ['2.1.99', {}, 'command'],
  ['unknown', {}, 'command'],
  ['3.0.0', { SAIDSO_HOOKS: 'command' }, 'command'],
])('Claude Code %s with %j gets the hooks around its tool calls as %s', async ([version, env, type], { world }) => {
  installPackage(world, 'claude', '@anthropic-ai/claude-code', version);
  const coordinator = await world.script('coordinator');
  await coordinator.saidso('start', 'api', '--agent', 'claude', '--background', { env: { ...world.env, ...env } });
  const { argv } = await world.player('claude');
  const { hooks } = JSON.parse(argv[argv.indexOf('--settings') + 1]);
  const types = ['PreToolUse', 'PostToolUse', 'SessionStart', 'Stop'].map((event) => hooks[event][0].hooks[0].type);
  expect(types).toEqual([type, type, 'command', 'command']);
  expect(JSON.parse(argv[argv.indexOf('--mcp-config') + 1]).mcpServers.saidso.args).toContain('--compact');
});

test('a launch adds only the hooks that an earlier set-up lacks', async ({ world }) => {
  world.saidso(['setup', 'claude']);
  const path = world.path('.claude/settings.json');
  const settings = JSON.parse(readFileSync(path, 'utf8'));
  delete settings.hooks.StopFailure;
  settings.hooks.PermissionRequest.pop();
  writeFileSync(path, JSON.stringify(settings));
  const { hooks } = JSON.parse((await launch(world, 'claude')).after('--settings'));
  expect(Object.entries(hooks).map(([event, groups]) => [event, groups.length])).toEqual([
    ['PermissionRequest', 1],
    ['StopFailure', 2],
  ]);
});

test.for([
  ["a tool's shell", { CLAUDECODE: '1' }, [], undefined],
  ["a tool's shell, for a headless agent", { CODEX_THREAD_ID: 't' }, ['--background'], '1'],
  ["a person's shell", {}, [], '1'],
])('CI and NO_COLOR from %s', async ([, marks, flags, expected], { world }) => {
  const env = { ...world.env, ...marks, CI: '1', NO_COLOR: '1' };
  const { player } = await launch(world, 'codex', ...flags, { env });
  expect([player.env.CI, player.env.NO_COLOR]).toEqual([expected, expected]);
});

test('behind a link, the agent is wired to the home of its own host', async ({ world }) => {
  installAgent(world, 'claude');
  const coordinator = await world.script('coordinator');
  const far = await new FarHost(world, coordinator, 'far').link(
    undefined,
    `HOME=${world.directory} SAIDSO_HOME=${world.path('far-home')} exec saidso relay`,
  );
  const { dispatch } = await coordinator.saidso('start', 'api', '--agent', 'claude', '--host', 'far', '--task', 'Paint');
  const line = (await world.player('claude')).argv.join(' ');
  expect(line).toContain(`brief --dispatch ${dispatch.id} --home ${far.home}`);
  expect(line).not.toContain(world.home);
  await expect.poll(() => agentOf(coordinator, 'api')).toMatchObject({ name: 'claude', session: expect.any(String) });
});

test('an agent that is unknown or not installed starts nothing', async ({ world }) => {
  const coordinator = await world.script('coordinator');
  expect((await coordinator.refused('usage', 'start', 'api', '--agent', 'clade')).message).toContain('Did you mean claude?');
  const start = (params) => coordinator.call('start', { name: 'api', background: true, ...params });
  await expect(start({ agent: 'codex', env: { PATH: world.path('bin') } })).rejects.toMatchObject({
    code: 'not_found',
    next: expect.stringContaining('Codex CLI'),
  });
  await expect(start({})).rejects.toMatchObject({ code: 'invalid_params' });
  expect((await coordinator.call('run_list')).runs).toEqual([]);
  expect(existsSync(join(world.home, 'logs'))).toBe(false);
});
