import { expect } from 'vitest';
import { matchSharedHost, SHARED_HOSTS } from '../../src/rules/shared-hosts.ts';
import { disguised, hook } from '../support/agents.ts';
import { test } from '../support/world.ts';

test.for([
  [['/opt/claude-code/bin/claude.exe', 'daemon', 'run'], 'claude daemon'],
  [['/home/u/.local/share/claude/versions/2.1.358', 'daemon', 'run'], 'claude daemon'],
  [['claude bg-pty-host', '--bg-pty-host', '/tmp/pty.sock'], 'claude bg-pty-host'],
  [['claude bg-spare'], 'claude bg-spare'],
  [['claude', '--bg-spare', '/tmp/claim.sock'], 'claude --bg-spare'],
  [['node', '/usr/lib/node_modules/@openai/codex/bin/codex.js', 'app-server'], 'codex app-server'],
  [['codex', '-c', 'a=b', '--enable=hooks', '--strict-config', 'app-server'], 'codex app-server'],
  [['opencode', '--print-logs', '--port', '4096', 'serve'], 'opencode serve'],
  [['opencode', 'serve', '--service'], 'opencode serve'],
  [['opencode2', 'serve', '--service', '--stdio'], 'opencode serve'],
  [['opencode', 'serve', '--stdio', '--port', '0'], undefined],
  [['claude', 'daemon is down, fix it'], undefined],
  [['claude', '-p', 'daemon'], undefined],
  [['claude', 'why does claude daemon start bg-spare?'], undefined],
  [['codex', 'exec', 'app-server'], undefined],
  [['codex', '-m', 'app-server'], undefined],
  [['codex', '--', 'app-server'], undefined],
  [['opencode', '--prompt', 'serve'], undefined],
  [['gemini', '-i', 'codex', 'app-server'], undefined],
])('%j is the shared host %s', ([argv, name]) => {
  expect(matchSharedHost({ argv, name: '' }, SHARED_HOSTS)?.name).toBe(name);
});

test.for([
  ['claude', 'daemon', 'CLAUDE_CODE_DISABLE_AGENT_VIEW=1'],
  ['codex', 'app-server', '--no-daemon'],
  ['opencode', 'serve', '--standalone'],
])("%s %s, as a worker's child, is neither walked through nor pinned", async ([program, subcommand, flag], { world }) => {
  const [coordinator, api] = await world.team('api');
  const host = await disguised(world, api, 'host', program, subcommand);
  expect((await host.refused('caller_unverified', 'done')).next).toContain(flag);
  expect((await coordinator.refused('conflict', 'adopt', 'host', '--pid', host.pid)).next).toContain(flag);
  expect(await hook(host, 'SessionStart')).toBeUndefined();
  expect(await coordinator.dispatchOf(api)).toMatchObject({ state: 'starting' });
});
