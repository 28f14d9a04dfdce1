import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { until } from '../support/processes.ts';
import { test } from '../support/world.ts';
import { AGENTS } from './agents.ts';
import { killFamily, staged } from './stage.ts';

const REMARK = 'The ladder is behind the water butt';

/** Each agent writes its transcript a moment after it has spoken. */
function hasSaved(world, text) {
  const files = readdirSync(world.directory, { recursive: true }).filter((path) => /\.jsonl?$/.test(path));
  return files.some((path) => readFileSync(world.path(path), 'utf8').includes(text));
}

describe.for(Object.keys(AGENTS))('%s', (agent) => {
  describe.for([
    ['in a window', []],
    ['headless', ['--background']],
  ])('%s', ([, flags]) => {
    test(
      'is restarted into its session, and with --fresh into a new one that gets the brief',
      staged(agent, async (stage, world) => {
        const { coordinator, model } = stage;
        const api = await stage.start('api', '--task', 'Paint the shed vermilion', ...flags);
        (await model.next()).say(REMARK);
        // The reminder to report. It is left unanswered, so the agent dies in mid-turn.
        await model.next();
        await until('its transcript', () => hasSaved(world, REMARK));
        const { session } = await stage.agentOf('api');
        await killFamily(api.pid);

        const [resumed] = (await coordinator.saidso('restart', 'api')).workers;
        expect(resumed.restart).toEqual({ resumed: true, reason: null });
        expect((await model.next()).history).toContain(REMARK);
        expect(await stage.agentOf('api')).toMatchObject({ session, sessionVerified: true });
        await killFamily(resumed.pid);

        const [fresh] = (await coordinator.saidso('restart', 'api', '--fresh')).workers;
        const turn = await model.next();
        expect([fresh.restart.resumed, turn.history.includes(REMARK), turn.history.includes('vermilion')]).toEqual([
          false,
          false,
          true,
        ]);
        await stage.use(turn, 'worker_done', { outcome: 'succeeded', summary: 'Painted' });
        await coordinator.sees(api, 'succeeded');

        await coordinator.saidso('close', 'api');
        const left = stage.inhabitants().map((pid) => readFileSync(`/proc/${pid}/comm`, 'utf8').trim());
        expect(left.filter((name) => /claude|codex|gemini/.test(name))).toEqual([]);
      }),
    );
  });
});
