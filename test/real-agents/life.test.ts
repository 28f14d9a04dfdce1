import { describe, expect } from 'vitest';
import { until } from '../support/processes.ts';
import { test } from '../support/world.ts';
import { AGENTS, ASKS } from './agents.ts';
import { becomes, chatter, killFamily, staged, trustHooks, typeAtPrompt } from './stage.ts';

describe.for(Object.keys(AGENTS))('%s', (agent) => {
  test(
    'shows as idle after one reminder, gets its next task, and shows as waiting for permission',
    staged(agent, async (stage) => {
      const { coordinator, model } = stage;
      const api = await stage.start('api', '--task', 'Paint the shed', '--', ...ASKS[agent]);
      (await model.next()).say('Painted.');
      (await model.next()).say('I said so.');
      expect(await coordinator.event('worker_idle')).toMatchObject({
        dispatch: api.dispatch,
        cause: 'no_report',
        lastMessage: expect.stringMatching(/I said so\.$/),
      });

      await coordinator.saidso('abandon', 'api');
      const next = ['dispatch', 'api', 'Creosote the fence'];
      // Only Claude Code lets a hook wake it.
      if (agent === 'claude') await coordinator.saidso(...next);
      else await expect.poll(async () => (await coordinator.plain(...next, '--inject')).stderr, { timeout: 30_000 }).toBe('');
      const turn = await model.next();
      expect(turn.news).toContain('Creosote the fence');

      const [tool, input] = AGENTS[agent].shell('touch ../outside');
      turn.call(tool, {
        ...input,
        ...(agent === 'codex' && { sandbox_permissions: 'require_escalated', justification: 'May I?' }),
      });
      expect(await coordinator.event('permission_needed')).toMatchObject({
        tool: expect.any(String),
        command: 'touch ../outside',
      });
      expect((await coordinator.plain('status')).stdout).toMatch(/waiting for permission.*touch ..\/outside/);
    }),
  );

  test(
    "with the coordinator's tools, reads its brief unasked, and asks a person before it starts a process",
    staged(agent, async (stage) => {
      await stage.start('lead', '--coordinator', '--task', 'Paint the shed vermilion', '--', ...ASKS[agent]);
      const turn = await stage.use(await stage.model.next(), 'brief');
      expect(turn.news).toContain('Paint the shed vermilion');
      turn.call(/saidso.*[_ ]start$/, { name: 'hand', background: true, command: ['true'] });
      await stage.coordinator.event('permission_needed');
      expect((await stage.coordinator.call('run_list')).runs).toHaveLength(1);
    }),
  );

  test(
    'gets its brief again after a compaction',
    staged(agent, async (stage, world) => {
      const { model } = stage;
      const api = await stage.start('api', '--task', 'Paint the shed vermilion');
      (await model.next()).say(chatter('plank'));
      (await model.next()).say(chatter('nail'));
      await becomes(stage, 'api', 'idle');
      await typeAtPrompt(world, api.pane, agent === 'gemini' ? '/compress' : '/compact');
      // Claude Code leaves its tools in the request for a summary.
      if (agent === 'claude') (await model.next()).say('<summary>A summary.</summary>');
      await until('the compaction', () => /compacted|compress(ed|ion)/i.test(world.screen(api.pane)));
      await typeAtPrompt(world, api.pane, 'Carry on');
      expect((await model.next()).news).toContain('Paint the shed vermilion');
    }),
  );

  test(
    'started by hand after setup, is adopted, and keeps its dispatch when its session is resumed',
    staged(agent, async (stage, world) => {
      const { coordinator, model } = stage;
      await coordinator.saidso('setup', agent);
      const pane = stage.openShell();
      world.type(pane, agent === 'gemini' ? 'gemini -i Hello' : `${agent} Hello`);
      if (agent === 'codex') await trustHooks(world, pane);
      let turn = await model.next();
      expect(turn.history).not.toContain('You are worker');
      const { worker } = await coordinator.saidso('adopt', 'api', '--pane', pane, '--tmux-socket', world.tmuxSocket());
      const { dispatch } = await coordinator.saidso('dispatch', 'api', 'Paint the shed vermilion');
      turn = await stage.use(turn, 'whoami');
      expect(turn.history).toContain('Paint the shed vermilion');
      turn.say('Painted.');
      (await model.next()).say('I said so.');
      await becomes(stage, 'api', 'idle');
      const { session } = await stage.agentOf('api');
      if (agent === 'claude') await until('the session to be saved', () => AGENTS.claude.hasSaved(world, session));

      await killFamily(worker.pid);
      await coordinator.event('worker_exited');
      world.tmux('send-keys', '-t', pane, 'C-c');
      world.type(pane, AGENTS[agent].resume(session));
      turn = await model.next();
      expect(await coordinator.events('rebound')).toHaveLength(1);
      await stage.use(turn, 'worker_done', { outcome: 'succeeded', summary: 'After the resume' });
      expect(await coordinator.dispatchOf({ dispatch: dispatch.id })).toMatchObject({ report: { summary: 'After the resume' } });

      // A launch must not run the hooks of the set-up as well as its own.
      await stage.start('docs', '--task', 'Oil the gate');
      turn = await model.next();
      expect(turn.history.split('Oil the gate')).toHaveLength(2);
    }),
  );
});

test(
  'an idle Claude Code is woken for the events of the run that it coordinates',
  staged('claude', async (stage, world) => {
    const { model } = stage;
    await stage.start('lead', '--coordinator', '--', '--allowedTools', 'mcp__saidso__start', 'mcp__saidso__wait');
    let turn = await model.next();
    turn = await stage.use(turn, 'start', { name: 'hand', task: 'Sweep', background: true, command: world.standIn('hand') });
    turn.say('Started.');
    await becomes(stage, 'lead', 'idle');
    await (await world.player('hand')).saidso('done', 'Swept clean');
    turn = await model.next();
    expect(turn.news).toContain('worker_done from hand');
    expect((await stage.use(turn, 'wait')).news).toContain('Swept clean');
  }),
);
