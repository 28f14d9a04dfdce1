import { existsSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { pathsIn, Repository } from '../support/repository.ts';
import { awaiting, touch } from '../support/scenes.ts';
import { test } from '../support/world.ts';
import { AGENTS, MAY_WRITE } from './agents.ts';
import { staged } from './stage.ts';

describe.for(Object.keys(AGENTS))('%s', (agent) => {
  describe.for([
    ['in a window', []],
    ['headless', ['--background']],
  ])('%s', ([, flags]) => {
    test(
      'works in a worktree with no question of trust, fails a slow check, is held to it, fixes it and settles',
      staged(agent, async (stage, world) => {
        const { coordinator, model, project } = stage;
        const repo = new Repository(world, project);
        repo.commit({ 'shed.txt': 'bare\n' });
        const check = `${awaiting(world, 'go')}; grep -q vermilion shed.txt || { echo "the shed is $(cat shed.txt)"; exit 1; }`;
        // A confined check would not see the file that it waits for.
        const where = ['--worktree', '--no-confine', '--check', check, ...flags, '--', ...MAY_WRITE[agent]];
        const api = await stage.start('api', '--task', 'Paint the shed', ...where);
        const report = {
          outcome: 'succeeded',
          summary: 'Painted',
          files: ['shed.txt'],
          data: { coats: 2 },
          dispatch: api.dispatch,
        };

        let turn = await model.next();
        expect(turn.history).toContain('grep -q vermilion');
        turn = await stage.act(turn, AGENTS[agent].shell('sed -i s/bare/primed/ shed.txt'));
        // In a window the MCP server's own wait runs out, which must come before the agent's.
        turn = await stage.use(turn, 'worker_done', api.pane ? report : { ...report, timeoutMs: 500 });
        expect(turn.news).toContain('still running');
        const resumed = stage.use(turn, 'worker_done', report);
        await expect.poll(async () => (await coordinator.dispatchOf(api)).checks).toHaveLength(1);
        touch(world, 'go');
        turn = await resumed;
        expect(turn.news).toContain('the shed is primed');

        turn.say('All done.');
        turn = await model.next();
        expect(turn.news).toContain('your report did not count');
        turn.call(...AGENTS[agent].shell('sed -i s/primed/vermilion/ shed.txt'));
        await stage.use(await model.next(), 'worker_done', report);

        const dispatch = await coordinator.dispatchOf(api);
        expect(dispatch).toMatchObject({
          settledBy: 'worker',
          checks: [{ state: 'failed' }, { state: 'passed' }],
          report: { data: { coats: 2 } },
        });
        expect([pathsIn(dispatch), repo.read('shed.txt')]).toEqual([['shed.txt'], 'bare\n']);
        await coordinator.saidso('merge', 'api', { cwd: project });
        await coordinator.saidso('close', 'api');
        expect([repo.read('shed.txt'), existsSync(api.worktree.path)]).toEqual(['vermilion\n', false]);
      }),
    );
  });
});
