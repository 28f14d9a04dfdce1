import { describe, expect } from 'vitest';
import { taskNamed } from '../support/plans.ts';
import { Repository } from '../support/repository.ts';
import { test } from '../support/world.ts';
import { AGENTS } from './agents.ts';
import { CHARGE } from './model-apis.ts';
import { killFamily, PLACES, staged } from './stage.ts';

const HEADLESS = ['--background'];
const TASK = { task: 'Paint the shed', worktree: true };
const REPORT = { outcome: 'succeeded', summary: 'Painted' };

const chargedBy = ({ answered }) => Object.fromEntries(Object.entries(CHARGE).map(([kind, count]) => [kind, count * answered]));
const usageIn = async (coordinator) => (await coordinator.call('results')).results[0].usage;

/** Each has a subagent make one request, and returns the main agent's next. */
const DELEGATE = {
  async claude(stage, turn) {
    const errand = { description: 'Review', prompt: 'Review it', subagent_type: 'general-purpose', run_in_background: false };
    (await stage.act(turn, [/ Agent$/, errand])).say('Reviewed.');
    return stage.model.next();
  },
  async codex(stage, turn) {
    const turns = [await stage.act(turn, [/ spawn_agent$/, { message: 'Review it' }]), await stage.model.next()];
    const main = turns.find(({ news }) => news.includes('function_call_output'));
    turns.find((each) => each !== main).say('Reviewed.');
    return stage.act(main, [/ wait_agent$/, { targets: [/agent_id\W+([\w-]+)/.exec(main.news)[1]], timeout_ms: 60_000 }]);
  },
  async gemini(stage, turn) {
    const errand = await stage.act(turn, [/ invoke_agent$/, { agent_name: 'generalist', prompt: 'Review it' }]);
    return stage.act(errand, [/ complete_task$/, { result: { response: 'Reviewed.' } }]);
  },
};

describe.for(Object.keys(AGENTS))('%s', (agent) => {
  for (const [where, place] of PLACES) {
    test(
      `is counted what the model charged ${where}, across a subagent and a resumed session`,
      staged(agent, async (stage, world) => {
        const { coordinator, model } = stage;
        new Repository(world, stage.project).commit({ 'shed.txt': 'bare\n' });
        await stage.plan({ tasks: { api: { ...TASK, retries: 1 } } }, place);
        const turn = await DELEGATE[agent](stage, await model.next());
        await stage.use(turn, 'heartbeat');
        await expect.poll(() => usageIn(coordinator), { timeout: 15_000 }).toMatchObject(chargedBy(model));

        await killFamily((await coordinator.call('status')).workers[0].pid);
        const resumed = await model.next();
        expect(resumed.history).toContain('Reviewed.');
        resumed.call(/saidso.*[_ ]worker_done$/, REPORT);
        model.onTurn = (last) => last.say('Done.');
        await coordinator.saidso('results', '--wait');
        await expect.poll(async () => (await coordinator.call('status')).workers[0].presence).toBe('closed');
        const costUsd = agent === 'claude' ? expect.toSatisfy((cost) => cost > 0) : null;
        await expect.poll(() => usageIn(coordinator), { timeout: 15_000 }).toEqual({ ...chargedBy(model), costUsd });
      }),
    );
  }
});

for (const [agent, versions] of [
  ['opencode', 'current'],
  ['opencode', 'earlier'],
  ['pi', 'current'],
  ['pi', 'earlier'],
]) {
  test(
    `the ${versions} ${agent} is counted what the model charged, when headless`,
    staged(
      agent,
      async (stage) => {
        const { coordinator, model } = stage;
        await stage.plan({ tasks: { api: { task: 'Paint the shed' } } }, HEADLESS);
        const run = (turn, command) => stage.act(turn, [/ (bash|shell)$/, { command, description: 'saidso' }]);
        (await run(await run(await model.next(), 'true'), 'saidso done Painted')).say('Done.');
        await coordinator.saidso('results', '--wait');
        await expect.poll(() => usageIn(coordinator), { timeout: 15_000 }).toEqual({ ...chargedBy(model), costUsd: null });
      },
      versions,
    ),
  );
}

const REFUSALS = {
  claude: (turn, resetsAt) =>
    turn.fail(
      429,
      { type: 'rate_limit_error', message: 'Not now' },
      {
        'x-should-retry': 'false',
        'anthropic-ratelimit-unified-status': 'rejected',
        'anthropic-ratelimit-unified-reset': resetsAt,
        'anthropic-ratelimit-unified-representative-claim': 'five_hour',
      },
    ),
  codex: (turn, resetsAt) =>
    turn.fail(
      429,
      { type: 'usage_limit_reached', message: 'Not now', resets_at: resetsAt },
      {
        'x-codex-primary-used-percent': 100,
        'x-codex-primary-window-minutes': 300,
        'x-codex-primary-reset-at': resetsAt,
        'x-codex-secondary-used-percent': 40,
        'x-codex-secondary-window-minutes': 10_080,
        'x-codex-secondary-reset-at': resetsAt + 86_400,
      },
    ),
};

describe.for(Object.keys(REFUSALS))('%s', (agent) => {
  for (const [where, place] of PLACES) {
    test(
      `meets a usage limit ${where}, waits for its reset, and finishes in its session with no retry`,
      staged(agent, async (stage, world) => {
        const { coordinator, model } = stage;
        // Only a subscription has limits that reset.
        const { ANTHROPIC_API_KEY: key } = world.env;
        if (key) Object.assign(world.env, { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: key });
        new Repository(world, stage.project).commit({ 'shed.txt': 'bare\n' });
        await stage.plan({ tasks: { api: { ...TASK, retries: 0 } } }, place);
        const turn = await stage.use(await model.next(), 'heartbeat', { phase: 'sanding' });
        const resetsAt = Math.ceil(Date.now() / 1000) + 15;
        REFUSALS[agent](turn, resetsAt);
        await expect.poll(() => taskNamed(coordinator, 'api')).toMatchObject({ state: 'queued', cause: 'usage_limit' });

        const resumed = await model.next();
        // With no time from the agent, the wait would be a minute.
        expect(Date.now() / 1000 - resetsAt).toSatisfy((late) => late >= 0 && late < 40);
        expect(resumed.history).toContain('sanding');
        resumed.call(/saidso.*[_ ]worker_done$/, REPORT);
        model.onTurn = (last) => last.say('Done.');
        expect((await coordinator.saidso('results', '--wait')).results).toMatchObject([{ state: 'succeeded' }]);
      }),
    );
  }
});

test(
  "Gemini CLI's task waits when its quota has run out",
  staged('gemini', async (stage) => {
    await stage.plan({ tasks: { api: { task: 'Paint the shed', retries: 0 } } }, HEADLESS);
    const details = [{ '@type': 'type.googleapis.com/google.rpc.QuotaFailure', violations: [{ quotaId: 'RequestsPerDay' }] }];
    (await stage.model.next()).fail(429, { code: 429, status: 'RESOURCE_EXHAUSTED', message: 'Not now', details });
    await expect.poll(() => taskNamed(stage.coordinator, 'api')).toMatchObject({ state: 'queued', cause: 'usage_limit' });
  }),
);
