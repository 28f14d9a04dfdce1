import { describe, expect } from 'vitest';
import { test } from '../support/world.ts';
import { AGENTS, HOOKLESS, MAY_WRITE } from './agents.ts';
import { PLACES, staged } from './stage.ts';

const MODELS = {
  claude: 'claude-other',
  codex: 'other',
  gemini: 'gemini-other',
  opencode: 'anthropic/other',
  pi: 'scripted/other',
};

describe.for(Object.keys({ ...AGENTS, ...HOOKLESS }))('%s', (agent) => {
  test(
    "shows its tool calls while it works headless, and leaves the provider's refusal as its last words",
    staged(agent, async (stage) => {
      const { coordinator, model } = stage;
      await stage.start('api', '--task', 'Paint the shed', '--background', '--', ...(MAY_WRITE[agent] ?? []));
      const command = 'echo sanding';
      const call = AGENTS[agent]?.shell(command) ?? [/ (bash|shell)$/, { command, description: 'Sand' }];
      const turn = await stage.act(await model.next(), call);
      const output = async () => (await coordinator.plain('output', 'api')).stdout;
      await expect.poll(output).toMatch(/^> \w+: .*echo sanding/m);

      const refuse = (each) => each.fail(400, { type: 'invalid_request_error', message: 'No paint' });
      model.onTurn = refuse;
      refuse(turn);
      const { tail } = await coordinator.event('worker_exited');
      expect(tail.split('\n').at(-1)).toContain('No paint');
      expect(await output()).not.toMatch(/^\{"/m);
    }),
  );

  for (const [where, place] of PLACES) {
    test(
      `uses the model that it is given ${where}`,
      staged(agent, async (stage) => {
        await stage.start('api', '--task', 'Paint the shed', '--model', MODELS[agent], ...place, '--', '--model', 'replaced');
        expect((await stage.model.next()).model).toBe(MODELS[agent].split('/').at(-1));
      }),
    );
  }
});
