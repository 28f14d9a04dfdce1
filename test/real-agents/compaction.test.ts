import { expect } from 'vitest';
import { test } from '../support/world.ts';
import { staged } from './stage.ts';

test(
  'Gemini gets its brief again when its context has shrunk, and not after every tool call',
  staged('gemini', async (stage) => {
    await stage.start('api', '--task', 'Paint the shed vermilion', '--background');
    let turn = await stage.model.next();
    const isBriefedAt = async (tokens) => {
      turn.call(/saidso.*heartbeat$/, { phase: `at ${tokens}` }, { tokens });
      turn = await stage.model.next();
      return turn.news.includes('Paint the shed vermilion');
    };
    const briefings = [];
    for (const tokens of [5000, 6000, 7000, 2000, 3000]) briefings.push(await isBriefedAt(tokens));
    expect(briefings).toEqual([false, false, false, true, false]);
  }),
);
