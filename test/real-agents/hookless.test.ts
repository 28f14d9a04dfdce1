import { describe, expect } from 'vitest';
import { test } from '../support/world.ts';
import { staged } from './stage.ts';

describe.for([
  ['in a window', []],
  ['headless', ['--background']],
])('%s', ([, flags]) => {
  test(
    'opencode reads its brief and settles by MCP',
    staged('opencode', async (stage) => {
      const api = await stage.start('api', '--task', 'Paint the shed vermilion', ...flags);
      let turn = await stage.model.next();
      expect(turn.history).toContain(`brief with dispatch ${api.dispatch}`);
      turn = await stage.use(turn, 'brief', { dispatch: api.dispatch });
      expect(turn.news).toContain('Paint the shed vermilion');
      await stage.use(turn, 'worker_done', { outcome: 'succeeded', summary: 'Two coats' });
      expect((await stage.coordinator.dispatchOf(api)).report.summary).toBe('Two coats');
    }),
  );

  test(
    'pi reads its brief and settles by command',
    staged('pi', async (stage) => {
      const api = await stage.start('api', '--task', 'Paint the shed vermilion', ...flags);
      let turn = await stage.model.next();
      turn.call(/ bash$/, { command: /saidso brief [^"]*/.exec(turn.history)[0] });
      turn = await stage.model.next();
      expect(turn.news).toContain('Paint the shed vermilion');
      turn.call(/ bash$/, { command: 'saidso done "Two coats"' });
      await stage.model.next();
      expect((await stage.coordinator.dispatchOf(api)).report.summary).toBe('Two coats');
    }),
  );
});
