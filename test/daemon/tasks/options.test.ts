import { expect } from 'vitest';
import { FarHost } from '../../support/hosts.ts';
import { add, filesWith, planFile, read, script } from '../../support/plans.ts';
import { startShell } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

const VALUE = `a=b 'c' "$HOME" \\ é\n`;
const save = (name) => `printf '%s|%s|%s' "$ODD" "\${EMPTY-unset}" "$LANG" > ${name}`;
const BODY = `${save('worker')}; saidso done`;
const FLAGS = ['--env', `ODD=${VALUE}`, '--env=EMPTY=', '--setup', save('setup'), '--check', save('check')];
const PARAMS = { setup: save('setup'), check: save('check') };

const WAYS = {
  start: (_world, coordinator) => startShell(coordinator, 'a', BODY, '--background', ...FLAGS),
  'task add': (_world, coordinator) => add(coordinator, 'a', BODY, ...FLAGS),
  'a plan': (world, coordinator) =>
    coordinator.saidso(
      'plan',
      planFile(world, { defaults: { env: { ODD: VALUE } }, tasks: { a: script(BODY, { ...PARAMS, env: { EMPTY: '' } }) } }),
    ),
  'the typed client': (_world, coordinator) =>
    coordinator.call('start', { name: 'a', ...script(BODY, PARAMS), extraEnv: { ODD: VALUE, EMPTY: '' } }),
  'start on another host': async (world, coordinator) => {
    await new FarHost(world, coordinator, 'far').link();
    return startShell(coordinator, 'a', BODY, '--host', 'far', '--cwd', world.directory, ...FLAGS);
  },
};

test.for(Object.keys(WAYS))(
  '--env through %s reaches the set-up, the worker and the check, beside the rest',
  async (way, { world }) => {
    const [coordinator] = await world.team();
    await WAYS[way](world, coordinator);
    await coordinator.saidso('results', '--wait');
    expect(['setup', 'worker', 'check'].map((name) => read(world, name))).toEqual(Array(3).fill(`${VALUE}||C.UTF-8`));
  },
);

test('a value of --env is shown to no reader, and is in no log', async ({ world }) => {
  const [coordinator] = await world.team();
  await startShell(coordinator, 'a', 'saidso brief; saidso done', '--background', '--env', 'TOKEN=s3cret');
  await add(coordinator, 'b', 'saidso brief; saidso done', '--env', 'TOKEN=s3cret');
  await coordinator.saidso('results', '--wait');
  for (const words of [['status'], ['log'], ['show', 'a'], ['show', 'b'], ['task', 'list'], ['results'], ['wait']])
    expect(JSON.stringify(await coordinator.saidso(...words))).not.toContain('s3cret');
  expect(filesWith(world.home, 's3cret').filter((file) => !/^(saidso\.db.*|environments) 600$/.test(file))).toEqual([]);
});

test('--env cannot take a worker away from its home, and one that is malformed starts nothing', async ({ world }) => {
  const [coordinator] = await world.team();
  for (const given of ['NAME', '=value'])
    await coordinator.refused('usage', 'start', 'a', '--background', '--env', given, '--', 'true');
  for (const extraEnv of [{ 'A=B': 'c' }, { A: 'b\0' }, { A: 1 }])
    await expect(coordinator.call('start', { name: 'a', ...script('true'), extraEnv })).rejects.toMatchObject({
      code: 'invalid_params',
    });
  expect((await coordinator.call('run_list')).runs).toEqual([]);
  await startShell(
    coordinator,
    'a',
    'saidso done',
    '--background',
    '--env',
    `SAIDSO_HOME=${world.path('other')}`,
    '--env',
    'PATH=/usr/bin:/bin',
  );
  await coordinator.saidso('results', '--wait');
});
