import { expect } from 'vitest';
import { PROFILES } from '../../src/profiles/index.ts';
import { test } from '../support/world.ts';
import { save } from './scene.ts';

const timestamp = '2026-01-02T03:04:05.000Z';
const at = Date.parse(timestamp);
const COUNTS = { inputTokens: 110, cachedTokens: 1000, outputTokens: 7 };
const PI_USAGE = { input: 10, output: 7, cacheRead: 1000, cacheWrite: 100, cost: { total: 0.5 } };

/** As the daemon reads a line: only if it has a mark. */
function read(agent, line) {
  const { marks, read: readLine } = PROFILES[agent].meter;
  return marks.some((mark) => JSON.stringify(line).includes(mark)) ? readLine(line) : undefined;
}

test.for([
  [
    'claude',
    {
      type: 'assistant',
      timestamp,
      message: {
        id: 'a',
        usage: { input_tokens: 10, cache_creation_input_tokens: 100, cache_read_input_tokens: 1000, output_tokens: 7 },
      },
    },
    null,
  ],
  [
    'codex',
    {
      type: 'token_usage_record',
      timestamp,
      payload: { response_id: 'a', usage: { input_tokens: 1110, cached_input_tokens: 1000, output_tokens: 7 } },
    },
    null,
  ],
  ['gemini', { type: 'gemini', id: 'a', timestamp, tokens: { input: 1110, cached: 1000, output: 5, thoughts: 2 } }, null],
  [
    'opencode',
    {
      type: 'step_finish',
      timestamp: at,
      part: { id: 'a', cost: 0.5, tokens: { input: 10, output: 5, reasoning: 2, cache: { read: 1000, write: 100 } } },
    },
    0.5,
  ],
  ['pi', { type: 'message_end', message: { role: 'assistant', timestamp: at, usage: PI_USAGE } }, 0.5],
  ['pi', { type: 'entry_appended', entry: { type: 'usage', id: 'a', timestamp, usage: PI_USAGE } }, 0.5],
])('a request of %s is read with its cached tokens apart (%#)', ([agent, line, costUsd]) => {
  expect(read(agent, line)).toEqual({ at, used: { id: expect.any(String), ...COUNTS, costUsd } });
});

test("Claude Code's cost replaces that of the same session, and pi's compaction counts", () => {
  const [first, later] = [0.25, 0.75].map((totalCostUSD) => read('claude', { type: 'cost-state', sessionId: 's', totalCostUSD }));
  expect(later.used).toEqual({ ...first.used, inputTokens: 0, costUsd: 0.75 });
  expect(read('pi', { type: 'compaction_end', result: { firstKeptEntryId: 'a', usage: PI_USAGE } }).used).toMatchObject(COUNTS);
  expect(read('pi', { type: 'turn_end', message: { timestamp: at, usage: PI_USAGE } })).toBeUndefined();
});

const window = (used_percent, resets_at) => ({ used_percent, resets_at });
const limits = (primary, secondary) => ({ payload: { type: 'token_count', rate_limits: { primary, secondary } } });
const QUOTA = '[API Error: You have exhausted your daily quota on this model.]';

test.for([
  [
    'claude',
    { type: 'assistant', apiError: 'usage_limit_reached', quotaLimits: { resetsAt: 9 } },
    { isLimited: true, resetsAt: 9000 },
  ],
  ['claude', { type: 'assistant', error: 'rate_limit' }, { isLimited: true }],
  ['codex', limits(window(100, 9), window(40, 99)), { resetsAt: 9000 }],
  ['codex', limits(window(100, 9), window(100, 99)), { resetsAt: 99_000 }],
  ['codex', limits(null, null), {}],
  ['codex', { payload: { type: 'task_complete', error: { codex_error_info: 'usage_limit_exceeded' } } }, { isLimited: true }],
  ['gemini', { type: 'error', content: QUOTA }, { isLimited: true }],
  ['gemini', { type: 'result', status: 'error', error: { message: QUOTA } }, { isLimited: true }],
  ['gemini', { type: 'error', content: '[API Error: Bad request]' }, {}],
  ['gemini', { type: 'gemini', content: QUOTA }, {}],
])('the line of %s %j says %j of a usage limit', ([agent, line, expected]) => {
  expect(read(agent, line) ?? {}).toEqual(expected);
});

function filesOf(world, agent, files, log = null) {
  save(world, files);
  const found = PROFILES[agent].meter.files({ transcript: world.path(Object.keys(files)[0]), log });
  return found.map((path) => path.replace(`${world.directory}/`, ''));
}

test("the files of Claude Code's and Gemini CLI's subagents are found, and no other session's", ({ world }) => {
  const claude = ['p/s.jsonl', 'p/s/subagents/agent-a.jsonl', 'p/s/subagents/agent-a.meta.json', 'p/t/subagents/agent-b.jsonl'];
  const gemini = ['c/session-2026-01-02T03-04-1234abcd.jsonl', 'c/1234abcd-0000/a.jsonl', 'c/9999abcd-0000/b.jsonl'];
  const empty = (names) => Object.fromEntries(names.map((name) => [name, '']));
  expect(filesOf(world, 'claude', empty(claude))).toEqual(claude.slice(0, 2));
  expect(filesOf(world, 'gemini', empty(gemini), 'log')).toEqual([...gemini.slice(0, 2), 'log']);
});

test("a subagent of Codex is found by its file's first line, also on a later day and once that is written", ({ world }) => {
  const id = (digit) => `${digit.repeat(8)}-0000-0000-0000-000000000000`;
  const day = (back) => new Date(Date.now() - back * 86_400_000).toISOString().slice(0, 10).replaceAll('-', '/');
  const [main, own, other, late] = [2, 2, 2, 0].map((back, nth) => `sessions/${day(back)}/rollout-T-${id(String(nth))}.jsonl`);
  const of = (digit) => `${JSON.stringify({ type: 'session_meta', payload: { session_id: id(digit) } })}\n`;
  expect(filesOf(world, 'codex', { [main]: of('0'), [own]: of('0'), [other]: of('2'), [late]: '' })).toEqual([main, own]);
  expect(filesOf(world, 'codex', { [main]: of('0'), [late]: of('0') }).sort()).toEqual([main, own, late]);
});
