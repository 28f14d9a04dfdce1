import { execFileSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { until } from '../support/processes.ts';
import { test } from '../support/world.ts';
import { AGENTS } from './agents.ts';
import { becomes, chatter, killFamily, staged, trustHooks, typeAtPrompt } from './stage.ts';

const MAY_START = {
  claude: ['--allowedTools', 'mcp__saidso__start', 'mcp__saidso__wait'],
  codex: ['start', 'wait'].flatMap((tool) => ['-c', `mcp_servers.saidso.tools.${tool}.approval_mode="approve"`]),
  gemini: ['--allowed-tools', 'mcp_saidso_start,mcp_saidso_wait'],
};

/** Has the agent start a worker, and read that worker's question. */
async function hearQuestion(stage, world, first) {
  const start = { name: 'hand', task: 'Sweep', background: true, command: world.standIn('hand') };
  const started = await stage.use(first, 'start', start);
  const hand = await world.player('hand');
  await hand.exits(4, 'ask', 'Which broom?', '--timeout', '0');
  const turn = await stage.use(started, 'wait');
  expect(turn.news).toContain('Which broom?');
  return { hand, turn };
}

describe.for(Object.keys(AGENTS))('%s', (agent) => {
  test(
    'as a coordinator, hands its whole environment to a worker, and gets its run back after a compaction',
    staged(agent, async (stage, world) => {
      const { model } = stage;
      const env = { ...world.env, SHED_API_KEY: 'secret' };
      const lead = await stage.start('lead', '--coordinator', '--task', 'Lead', '--', ...MAY_START[agent], { env });
      const { hand, turn } = await hearQuestion(stage, world, await model.next());
      expect(hand.env.SHED_API_KEY).toBe('secret');
      turn.say(chatter('plank'));
      (await model.next()).say(chatter('nail'));
      await becomes(stage, 'lead', 'idle');
      await typeAtPrompt(world, lead.pane, agent === 'gemini' ? '/compress' : '/compact');
      if (agent === 'claude') (await model.next()).say('<summary>A summary.</summary>');
      await until('the compaction', () => /compacted|compress(ed|ion)/i.test(world.screen(lead.pane)));
      await typeAtPrompt(world, lead.pane, 'Carry on');
      expect((await model.next()).news).toMatch(/You coordinate.*hand asks.*Which broom/);
    }),
  );
});

test(
  'Codex reads a set-up that the user has extended, and its resumed session is given the run that it coordinated',
  staged('codex', async (stage, world) => {
    const { coordinator, model } = stage;
    await coordinator.saidso('setup', 'codex', '--coordinator');
    for (const tool of ['start', 'wait', 'reply'])
      appendFileSync(world.path('.codex/config.toml'), `\n[mcp_servers.saidso.tools.${tool}]\napproval_mode = "approve"\n`);
    const pane = stage.openShell();
    world.type(pane, 'codex Hello');
    await trustHooks(world, pane);
    const { hand, turn } = await hearQuestion(stage, world, await model.next());
    turn.say('I will think about it.');
    await until('the turn to end', () => world.screen(pane).includes('I will think about it.'));
    const shell = world.tmux('display', '-p', '-t', pane, '#{pane_pid}');
    await killFamily(Number(execFileSync('pgrep', ['-P', shell], { encoding: 'utf8' })));
    world.tmux('send-keys', '-t', pane, 'C-c');
    world.type(pane, "codex resume --last 'Carry on'");
    const resumed = await model.next();
    expect(resumed.news).toMatch(/You coordinate.*Which broom/);
    await stage.use(resumed, 'reply', { question: 'hand', answer: 'The old one' });
    const { dispatch } = await hand.call('brief');
    expect((await coordinator.dispatchOf({ dispatch: dispatch.id })).questions).toMatchObject([{ answer: 'The old one' }]);
  }),
);
