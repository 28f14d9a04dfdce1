import { describe, expect } from 'vitest';
import { test } from '../support/world.ts';
import { staged } from './stage.ts';

async function settleByMcp(stage, flags) {
  const api = await stage.start('api', '--task', 'Paint the shed vermilion', ...flags);
  let turn = await stage.model.next();
  expect(turn.history).toContain(`brief with dispatch ${api.dispatch}`);
  turn = await stage.use(turn, 'brief', { dispatch: api.dispatch });
  expect(turn.news).toContain('Paint the shed vermilion');
  await stage.use(turn, 'worker_done', { outcome: 'succeeded', summary: 'Two coats' });
  expect((await stage.coordinator.dispatchOf(api)).report.summary).toBe('Two coats');
}

async function settleByCommand(stage, flags) {
  const api = await stage.start('api', '--task', 'Paint the shed vermilion', ...flags);
  const run = (turn, command) => {
    turn.call(/ (bash|shell)$/, { command, description: 'saidso' });
    return stage.model.next();
  };
  const first = await stage.model.next();
  const turn = await run(first, /saidso brief [^"\\]*/.exec(first.history)[0]);
  expect(turn.news).toContain('Paint the shed vermilion');
  await run(turn, 'saidso done "Two coats"');
  expect((await stage.coordinator.dispatchOf(api)).report.summary).toBe('Two coats');
}

describe.for([
  ['in a window', []],
  ['headless', ['--background']],
])('%s', ([, flags]) => {
  for (const [agent, versions, way, settle] of [
    ['opencode', 'current', 'MCP', settleByMcp],
    ['opencode', 'current', 'command', settleByCommand],
    ['opencode', 'earlier', 'MCP', settleByMcp],
    ['pi', 'current', 'MCP', settleByMcp],
    ['pi', 'earlier', 'command', settleByCommand],
  ]) {
    test(
      `the ${versions} ${agent} reads its brief and settles by ${way}`,
      staged(agent, (stage) => settle(stage, flags), versions),
    );
  }
});

for (const [agent, line] of [
  ['opencode', 'opencode --standalone --prompt Hello'],
  ['pi', 'pi Hello'],
]) {
  test(
    `${agent}, started by hand after setup, is adopted and settles by MCP`,
    staged(agent, async (stage, world) => {
      const { coordinator } = stage;
      await coordinator.saidso('setup', agent);
      const pane = stage.openShell();
      world.type(pane, line);
      const turn = await stage.model.next();
      await coordinator.saidso('adopt', 'api', '--pane', pane, '--tmux-socket', world.tmuxSocket());
      const { dispatch } = await coordinator.saidso('dispatch', 'api', 'Paint the shed');
      await stage.use(turn, 'worker_done', { outcome: 'succeeded', summary: 'Two coats' });
      expect((await coordinator.dispatchOf({ dispatch: dispatch.id })).report.summary).toBe('Two coats');
    }),
  );
}

test(
  'pi resumes its session at a restart',
  staged('pi', async (stage) => {
    const api = await stage.start('api', '--task', 'Paint the shed vermilion', '--background');
    (await stage.model.next()).say('I have mixed the paint.');
    await stage.coordinator.sees(api, 'exited');
    await stage.coordinator.saidso('restart', 'api');
    expect((await stage.model.next()).history).toContain('I have mixed the paint.');
  }),
);
