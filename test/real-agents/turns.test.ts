import { describe, expect } from 'vitest';
import { until } from '../support/processes.ts';
import { test } from '../support/world.ts';
import { AGENTS, ASKS, MAY_WRITE } from './agents.ts';
import { becomes, staged } from './stage.ts';

/** Runs what `wait` advises for an idle worker, once. */
async function followAdvice(coordinator, text) {
  const [, advice] = /saidso (tell .*)/.exec((await coordinator.plain('wait')).stdout);
  const words = advice.split(' ').map((word) => (word === 'TEXT' ? text : word));
  expect(await coordinator.plain(...words)).toMatchObject({ status: 0, stderr: '' });
}

describe.for(['claude', 'codex'])('%s', (agent) => {
  test(
    'beats and hears mail with no command run for its tool calls, also after a restart of the daemon',
    staged(agent, async (stage, world) => {
      const { coordinator, model } = stage;
      const api = await stage.start('api', '--task', 'Paint the shed', '--background', '--', ...MAY_WRITE[agent]);
      let turn = await model.next();
      const { stdout: commandLine } = await coordinator.run(['cat', `/proc/${api.pid}/cmdline`]);
      expect(commandLine).toMatch(/PostToolUse[^\]]*mcp_tool/);
      for (const text of ['Mind the roses', 'Mind the cat']) {
        await coordinator.saidso('tell', 'api', text);
        turn.call(...AGENTS[agent].shell('true'));
        turn = await model.next();
        expect(turn.history.split(text)).toHaveLength(2);
        expect((await coordinator.dispatchOf(api)).lastHeartbeatAt).not.toBeNull();
        await expect.poll(async () => (await coordinator.call('status')).workers[0].unread).toBe(0);
        await world.killDaemon();
      }
      expect(turn.tools.filter(({ name }) => /hook/.test(name))).toEqual([]);
    }),
  );
});

test(
  'Codex gets long Chinese messages whole: one with each hook, and a longer one in pages',
  staged('codex', async (stage) => {
    const { coordinator, model } = stage;
    await stage.start('api', '--task', 'Paint the shed', '--background');
    const turn = await model.next();
    const [first, second] = ['棚'.repeat(2800), '漆'.repeat(2800)];
    for (const text of [first, second]) await coordinator.saidso('tell', 'api', text);
    turn.call(...AGENTS.codex.shell('true'));
    const next = await model.next();
    expect(next.news).toContain(first);
    expect(next.news).toContain('1 unread message');
    const later = await stage.use(next, 'heartbeat');
    expect(later.news).toContain(second);
    await coordinator.saidso('tell', 'api', `${'棚'.repeat(2500)}MIDDLE${'漆'.repeat(2500)}END`);
    const { history } = await stage.use(await stage.use(later, 'inbox'), 'more');
    expect(history).toMatch(/MIDDLE.*END/);
    expect(history).not.toContain('truncated');
  }),
);

for (const agent of Object.keys(AGENTS)) {
  test(
    `the advice for an idle ${agent} wakes it`,
    staged(agent, async (stage) => {
      await stage.start('api', '--task', 'Paint the shed');
      (await stage.model.next()).say('Painted.');
      (await stage.model.next()).say('Gloss or matt?');
      await stage.coordinator.event('worker_idle');
      await followAdvice(stage.coordinator, 'Eggshell');
      expect((await stage.model.next()).news).toContain('Eggshell');
    }),
  );
}

for (const [agent, status, type, cause] of [
  ['claude', 429, 'rate_limit_error', 'rate_limit'],
  ['claude', 500, 'api_error', 'server_error'],
  ['codex', 429, 'usage_limit_reached', 'usage_limit_exceeded'],
  ['codex', 400, 'invalid_request_error', 'error'],
  ['gemini', 400, 'INVALID_ARGUMENT', 'error'],
]) {
  test(
    `${agent} is idle after an error ${status}, with its cause and words, and the advice wakes it`,
    staged(agent, async (stage) => {
      const { coordinator, model } = stage;
      model.onTurn = (turn) => turn.fail(status, { type, message: 'Not now' }, { 'x-should-retry': 'false' });
      await stage.start('api', '--task', 'Paint the shed');
      const lastMessage = expect.stringMatching(/Not now|usage limit/);
      expect(await coordinator.event('worker_idle')).toMatchObject({ cause, lastMessage });
      model.onTurn = null;
      await followAdvice(coordinator, 'Try again');
      expect((await model.next()).history).toContain('Try again');
    }),
  );
}

for (const [agent, prompt] of [
  ['claude', /Do you want to proceed/],
  ['codex', /Would you like to run/],
  ['gemini', /Allow once/],
]) {
  test(
    `${agent} is idle after Esc at a permission prompt, and after Esc while it thinks, and the advice wakes it`,
    staged(agent, async (stage, world) => {
      const { coordinator, model } = stage;
      const api = await stage.start('api', '--task', 'Paint the shed', '--', ...ASKS[agent]);
      const pressEscape = () => world.tmux('send-keys', '-t', api.pane, 'Escape');
      const wake = async (nth, advice) => {
        expect(await coordinator.event('worker_idle', nth)).toMatchObject({ cause: 'interrupted' });
        await followAdvice(coordinator, advice);
        const turn = await model.next();
        expect(turn.history).toContain(advice);
        return turn;
      };
      const [tool, input] = AGENTS[agent].shell('touch ../outside');
      const escalated = agent === 'codex' && { sandbox_permissions: 'require_escalated', justification: 'May I?' };
      (await model.next()).call(tool, { ...input, ...escalated });
      await coordinator.event('permission_needed');
      await until('the prompt', () => prompt.test(world.screen(api.pane)));
      // Codex may drop a key that comes as its prompt opens, so Esc is pressed until the prompt has gone.
      const dismiss = () => {
        const screen = world.screen(api.pane);
        if (prompt.test(screen)) pressEscape();
        return screen;
      };
      await expect.poll(dismiss, { interval: 2000, timeout: 60_000 }).not.toMatch(prompt);
      await stage.use(await wake(1, 'Stay inside'), 'heartbeat');
      pressEscape();
      await wake(2, 'Think faster');
    }),
  );
}

describe('Claude Code', () => {
  test(
    'with a server left running, is reminded, and takes its next task with no false alarm',
    staged('claude', async (stage) => {
      const { coordinator, model } = stage;
      await stage.start('api', '--task', 'Paint the shed', '--', ...MAY_WRITE.claude);
      (await model.next()).call(/ Bash$/, { command: 'sleep 1000', run_in_background: true });
      (await model.next()).say('Painted.');
      const reminded = await model.next();
      expect(reminded.news).toContain('have not reported');
      (await stage.use(reminded, 'worker_done', { outcome: 'succeeded' })).say('Reported.');
      await becomes(stage, 'api', 'idle');
      await coordinator.saidso('dispatch', 'api', 'Creosote the fence');
      expect((await model.next()).news).toContain('Creosote the fence');
      expect(await coordinator.events('worker_idle')).toEqual([]);
    }),
  );

  test(
    'when headless, is said to be denied, and not to wait',
    staged('claude', async (stage) => {
      const { coordinator, model } = stage;
      await stage.start('api', '--task', 'Paint the shed', '--background');
      (await model.next()).call(...AGENTS.claude.shell('touch ../outside'));
      await model.next();
      expect(await coordinator.event('permission_needed')).toMatchObject({ denied: true, command: 'touch ../outside' });
      expect(await stage.agentOf('api')).toMatchObject({ activity: 'working' });
    }),
  );
});
