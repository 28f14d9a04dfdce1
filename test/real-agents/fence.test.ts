import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { readArgv } from '../../src/identity/procfs.ts';
import { matchSharedHost, SHARED_HOSTS } from '../../src/rules/shared-hosts.ts';
import { BIN, test } from '../support/world.ts';
import { AGENTS, amend, MAY_WRITE, save } from './agents.ts';
import { staged } from './stage.ts';

/** Codex runs commands in a login shell, which may reset the PATH. */
const report = (world) => `${process.execPath} ${BIN} done painted --home ${world.home}`;

/** Turns each agent's sandbox on, and returns the arguments with which it runs a command there unasked. */
const SANDBOXES = {
  claude(world) {
    for (const [program, name] of [
      ['bwrap', 'bubblewrap'],
      ['socat', 'socat'],
    ])
      world.need(program, `sudo apt-get install ${name}`);
    amend(world.path('.claude/settings.json'), { sandbox: { enabled: true, failIfUnavailable: true } });
    return ['--allowedTools', 'Bash'];
  },
  codex: () => ['--sandbox', 'workspace-write'],
  gemini(world) {
    world.need('bwrap', 'sudo apt-get install bubblewrap');
    amend(world.path('.gemini/settings.json'), { security: { auth: { selectedType: 'gemini-api-key' }, toolSandboxing: true } });
    return ['--allowed-tools', 'run_shell_command'];
  },
};

for (const [agent, enable] of Object.entries(SANDBOXES)) {
  test(
    `${agent}'s sandbox stops the command, and the MCP tool still settles`,
    staged(agent, async (stage, world) => {
      const api = await stage.start('api', '--task', 'Paint the shed', '--background', '--', ...enable(world));
      (await stage.model.next()).call(...AGENTS[agent].shell(report(world)));
      const turn = await stage.model.next();
      // Gemini's does not deny the socket, but hides the temporary folder that holds it.
      if (agent !== 'gemini') expect(turn.news).toMatch(/denied: .*sandbox/);
      expect((await stage.coordinator.dispatchOf(api)).report).toBeNull();
      await stage.use(turn, 'worker_done', { outcome: 'succeeded', summary: 'by MCP' });
      expect((await stage.coordinator.dispatchOf(api)).report.summary).toBe('by MCP');
    }),
  );
}

test(
  'a subagent of Claude Code is denied the report',
  staged('claude', async (stage) => {
    const { model, coordinator } = stage;
    const api = await stage.start('api', '--task', 'Paint the shed', '--background');
    const errand = {
      description: 'Review',
      prompt: 'Review the shed',
      subagent_type: 'general-purpose',
      run_in_background: false,
    };
    (await model.next()).call(/ Agent$/, errand);
    let turn = await model.next();
    expect(turn.history).not.toContain('Paint the shed');
    turn = await stage.use(turn, 'worker_done', { outcome: 'succeeded', summary: 'reviewed' });
    expect(turn.news).toContain('Only the main agent');
    turn.call(...AGENTS.claude.shell('saidso done reviewed'));
    expect((await model.next()).news).toContain('Only the main agent');
    expect((await coordinator.dispatchOf(api)).report).toBeNull();
  }),
);

test(
  'a subagent of Codex is denied the report, and gets no mail',
  staged('codex', async (stage) => {
    const { model, coordinator } = stage;
    const api = await stage.start('api', '--task', 'Paint the shed', '--background');
    (await model.next()).call(/ spawn_agent$/, { message: 'Review the roof', task_name: 'review' });
    const turns = [await model.next(), await model.next()];
    const isMain = ({ news }) => news.includes('function_call_output');
    await coordinator.saidso('tell', 'api', 'Mind the roses');
    let turn = await stage.use(
      turns.find((each) => !isMain(each)),
      'worker_done',
      { outcome: 'succeeded' },
    );
    expect(turn.news).toContain('Only the main agent');
    turn.call(...AGENTS.codex.shell('echo "$(saidso done reviewed)"'));
    turn = await model.next();
    expect(turn.news).toContain('Only the main agent');
    turn.call(...AGENTS.codex.shell('true'));
    expect((await model.next()).history).not.toContain('Mind the roses');
    expect((await coordinator.dispatchOf(api)).report).toBeNull();
    turn = await stage.use(turns.find(isMain), 'worker_done', { outcome: 'succeeded', summary: 'Painted' });
    expect(turn.news).toContain('Mind the roses');
    expect((await coordinator.dispatchOf(api)).report.summary).toBe('Painted');
  }),
);

test(
  "a policy of Gemini's whose path begins with ~ still denies",
  staged('gemini', async (stage, world) => {
    const rule = 'toolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "deny"\npriority = 900';
    save(world.path('team-policies/deny.toml'), `[[rule]]\n${rule}\n`);
    amend(world.path('.gemini/settings.json'), { policyPaths: ['~/team-policies'] });
    await stage.start('api', '--task', 'Paint the shed', '--background', '--', '--yolo');
    (await stage.model.next()).call(...AGENTS.gemini.shell('mkdir allowed'));
    (await stage.model.next()).call(...AGENTS.gemini.shell('touch forbidden'));
    expect((await stage.model.next()).news).toMatch(/denied by policy/i);
    expect(readdirSync(stage.project).sort()).toEqual(['.git', 'allowed']);
  }),
);

test(
  'a Claude Code that a worker runs as a command is neither briefed nor reminded',
  staged('claude', async (stage) => {
    const { model, coordinator } = stage;
    await coordinator.saidso('setup', 'claude');
    await stage.start('api', '--task', 'Paint the shed', '--background', '--', '--allowedTools', 'Bash');
    const turn = await model.next();
    const { session } = await stage.agentOf('api');
    turn.call(...AGENTS.claude.shell('claude -p "Name a colour"'));
    const nested = await model.next();
    expect(nested.history).toContain('Name a colour');
    expect(nested.history).not.toContain('Paint the shed');
    await coordinator.saidso('tell', 'api', 'Mind the roses');
    nested.call(...AGENTS.claude.shell('ls'));
    const later = await model.next();
    expect(later.history).not.toMatch(/Paint the shed|Mind the roses/);
    later.say('Taupe.');
    const outer = await model.next();
    expect(outer.news).toContain('Mind the roses');
    expect(outer.history).toContain('Paint the shed');
    expect(outer.news).toContain('Taupe');
    expect(await stage.agentOf('api')).toMatchObject({ session });
  }),
);

/** The names of the shared hosts that the agent has started. */
function sharedHosts(stage) {
  return stage.inhabitants().flatMap((pid) => matchSharedHost({ argv: readArgv(pid), name: '' }, SHARED_HOSTS)?.name ?? []);
}

test(
  'a Codex that runs its tools in the shared daemon is refused, and told of --no-daemon',
  staged('codex', async (stage, world) => {
    const { model, coordinator } = stage;
    await coordinator.saidso('setup', 'codex');
    const config = world.path('.codex/config.toml');
    writeFileSync(config, readFileSync(config, 'utf8').replace('daemon_auto_start = false', 'daemon_auto_start = true'));
    rmSync(world.path('.codex/hooks.json'));
    const pane = stage.openShell();
    world.type(pane, 'codex Hello');
    const turn = await model.next();
    await coordinator.saidso('adopt', 'api', '--pane', pane, '--tmux-socket', world.tmuxSocket());
    await coordinator.saidso('dispatch', 'api', 'Paint the shed');
    expect(sharedHosts(stage)).toContain('codex app-server');
    expect((await stage.use(turn, 'worker_done', { outcome: 'succeeded' })).news).toMatch(/caller_unverified.*--no-daemon/);
  }),
);

test(
  'a backgrounded Claude Code is refused, and told how to turn its daemon off',
  staged('claude', async (stage, world) => {
    await stage.coordinator.run(['claude', '--bg', 'Hello', ...MAY_WRITE.claude], { cwd: stage.project });
    const turn = await stage.model.next();
    expect(sharedHosts(stage)).toEqual(expect.arrayContaining(['claude daemon', 'claude bg-pty-host']));
    turn.call(...AGENTS.claude.shell(report(world)));
    expect((await stage.model.next()).news).toMatch(/caller_unverified.*CLAUDE_CODE_DISABLE_AGENT_VIEW/);
  }),
);
