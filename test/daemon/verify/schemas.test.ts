import { existsSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { test } from '../../support/world.ts';

const VERDICT = {
  type: 'object',
  required: ['verdict'],
  properties: { verdict: { enum: ['pass', 'fail'] }, lines: { items: { type: 'integer' } } },
  additionalProperties: false,
};

function schemaFile(world, schema) {
  writeFileSync(world.path('schema.json'), typeof schema === 'string' ? schema : JSON.stringify(schema));
  return ['--schema', world.path('schema.json')];
}

test.for(
  [
    'null',
    'false',
    '0',
    '""',
    '{"id":1234567890123456}',
    '[{"id":1234567890123456},{"id":{"digits":"x"}}]',
    '{"__proto__":{"a":[1.5,"naïve \\u0000 \\u001b"]}}',
    JSON.stringify(['\x01text:', 'x'.repeat(5000)]),
  ].map((json) => [json.slice(0, 30), json]),
)('data is kept as it is: %s', async ([, json], { world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done', '--data', '-', { input: json });
  const [{ dispatch }, { events }] = [await coordinator.saidso('show', 'api'), await coordinator.saidso('wait')];
  expect([dispatch.report.data, events[0].report.data].map((data) => JSON.stringify(data))).toEqual([json, json]);
});

test('data that is missing, misfits or is no JSON settles nothing, and is kept', async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.start(
    coordinator,
    'api',
    ...schemaFile(world, `\ufeff${JSON.stringify(VERDICT, null, 1).replaceAll('\n', '\r\n')}`),
    '--check',
    'touch checked',
  );
  expect((await api.saidso('brief')).text).toContain(JSON.stringify(VERDICT));
  await api.refused('invalid_params', 'done', 'none');
  const { message } = await api.refused(
    'invalid_params',
    'done',
    'wrong',
    '--data',
    '{"verdict":"fine","lines":[1,"2"],"extra":0}',
  );
  for (const place of ['data/verdict', '["pass","fail"]', 'data/lines/1', '"extra"']) expect(message).toContain(place);
  for (const data of ["{verdict: 'pass'}", '1e999']) await api.refused('invalid_params', 'done', 'broken', '--data', data);
  const { state, refusals } = await coordinator.dispatchOf(api);
  expect([state, existsSync(world.path('checked')), refusals]).toMatchObject([
    'ready',
    false,
    [{ text: 'none' }, { data: { verdict: 'fine' } }, { data: "{verdict: 'pass'}" }, { data: '1e999' }],
  ]);
  await api.saidso('done', 'right', '--data', '{"verdict":"pass"}');
  await api.refused('invalid_params', 'done', 'right', '--data', '{}');
  expect((await api.saidso('done', 'right', '--data', '{"verdict":"fail"}')).dispatch.amendments).toMatchObject([
    { data: { verdict: 'fail' } },
  ]);
});

test('a report of failure needs no data, and a retry keeps the schema, the check and the note', async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.start(coordinator, 'api', ...schemaFile(world, VERDICT), '--check', 'true', '--check-attempts', '5');
  await api.saidso('done', '--data', '{"verdict":"pass"}');
  await coordinator.refused('conflict', 'retry', 'api');
  const second = (await coordinator.saidso('retry', 'api', '--note', '-', { input: 'Use `cents`' })).dispatch;
  expect((await api.saidso('brief')).text).toContain('Use `cents`');
  await api.saidso('done', '--outcome', 'failed', '--dispatch', second.id);
  expect((await coordinator.saidso('retry', 'api')).dispatch).toMatchObject({
    attempt: 3,
    note: 'Use `cents`',
    schema: VERDICT,
    check: { command: 'true', attempts: 5 },
    taskDigest: second.taskDigest,
  });
  expect((await coordinator.dispatchOf(api)).state).toBe('succeeded');
});

test('each draft is read by its own rules, and no schema can pass everything by a trick or hold the daemon', async ({
  world,
}) => {
  const [coordinator, api] = await world.team('api');
  const cases = [
    [{ $schema: 'http://json-schema.org/draft-07/schema#', $id: 'same', items: [{ type: 'string' }] }, [1]],
    [{ $schema: 'https://json-schema.org/draft/2020-12/schema', $id: 'same', prefixItems: [{ type: 'string' }] }, [1]],
    [
      { $id: 'same', required: ['name'], properties: { child: { $ref: '#' } } },
      { name: 1, child: {} },
    ],
    [
      { required: ['name'], properties: { child: { $ref: '#' } } },
      { name: 1, child: {} },
    ],
    [{ $async: true, type: 'string' }, 1],
    [{ required: ['constructor'] }, {}],
    [false, 1],
    [{ pattern: '^(a+)+$' }, `${'a'.repeat(60)}b`],
  ];
  for (const [schema, data] of cases) {
    await coordinator.saidso('abandon', 'api');
    const { dispatch } = await coordinator.call('dispatch', { name: 'api', task: 't', schema });
    await api.refused('invalid_params', 'done', '--dispatch', dispatch.id, '--data', JSON.stringify(data));
  }
});

test('a schema that cannot be used starts nothing', async ({ world }) => {
  const [coordinator] = await world.team();
  for (const schema of [
    '',
    '{',
    '[]',
    'null',
    { type: 'text' },
    { pattern: '(' },
    { $ref: 'elsewhere.json' },
    { $schema: 'http://json-schema.org/draft-04/schema#' },
  ]) {
    await coordinator.refused(
      'invalid_params',
      'start',
      'w',
      '--background',
      '--task',
      't',
      ...schemaFile(world, schema),
      '--',
      'true',
    );
  }
  expect((await coordinator.call('run_list')).runs).toEqual([]);
});
