import { describe, expect } from 'vitest';
import { test } from '../support/world.ts';
import { AGENTS } from './agents.ts';
import { staged } from './stage.ts';

describe.for(Object.keys(AGENTS))('%s', (agent) => {
  describe.for([
    ['in a window', []],
    ['headless', ['--background']],
  ])('%s', ([, flags]) => {
    test(
      'is briefed, asks, hears mail, is fenced from a sibling, is reminded and settles',
      staged(agent, async (stage, world) => {
        const { coordinator, model } = stage;
        const sibling = await world.start(coordinator, 'sibling');
        const api = await stage.start('api', '--task', 'Paint the shed vermilion', ...flags);

        let turn = await model.next();
        expect(turn.history).toContain('Paint the shed vermilion');
        expect(turn.tools.filter(({ name }) => /saidso.*start$/.test(name))).toEqual([]);
        const known = await stage.agentOf('api');
        expect(known).toMatchObject({ name: agent, sessionVerified: true, activity: 'working' });
        if (AGENTS[agent].takesSessionId) expect(api.agent).toMatchObject({ session: known.session, sessionVerified: false });

        const asking = stage.use(turn, 'ask', { question: 'Gloss or matt?' });
        const { question } = await coordinator.event('question');
        await coordinator.saidso('tell', 'api', 'Mind the roses');
        await coordinator.saidso('reply', question.id, 'Eggshell');
        turn = await asking;
        expect(turn.news).toContain('Eggshell');
        expect(turn.news).toContain('Mind the roses');
        expect(turn.news).not.toContain('vermilion');
        expect((await coordinator.dispatchOf(api)).lastHeartbeatAt).not.toBeNull();

        turn = await stage.use(turn, 'worker_done', { outcome: 'succeeded', dispatch: sibling.dispatch });
        expect(turn.news).toContain('consumer_fenced');
        expect(await coordinator.dispatchOf(sibling)).toMatchObject({ report: null, refusals: [{ caller: { worker: 'api' } }] });

        turn.say('All painted.');
        turn = await model.next();
        expect(turn.news).toContain('have not reported');
        turn = await stage.use(turn, 'worker_done', { outcome: 'succeeded', summary: 'Two coats', dispatch: api.dispatch });
        expect(await coordinator.dispatchOf(api)).toMatchObject({
          settledBy: 'worker',
          report: { summary: 'Two coats' },
          unreadAtReport: 0,
        });

        turn.say('Reported.');
        if (api.pane) await expect.poll(() => stage.agentOf('api')).toMatchObject({ activity: 'idle' });
        else await expect.poll(async () => (await coordinator.call('status')).workers.at(-1).liveness).toBe('exited');
        expect((await coordinator.events()).map(({ type }) => type)).toEqual(['question', 'worker_done']);
      }),
    );
  });
});
