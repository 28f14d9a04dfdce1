import { expect } from 'vitest';
import { AGENTS } from '../../protocol/agents.ts';
import { PROFILES } from '../../src/profiles/index.ts';
import { installPackage } from '../support/agents.ts';
import { test } from '../support/world.ts';
import { argsOf, launchIn, valuesAfter } from './scene.ts';

test.for(AGENTS)('%s is given the model once, in place of one in its arguments', async (agent, { world }) => {
  for (const given of [
    [],
    ['--model', 'small'],
    ['--model=small'],
    ...(['claude', 'pi'].includes(agent) ? [] : [['-m', 'small']]),
  ]) {
    const args = await argsOf(agent, launchIn(world, {}, { model: 'big', args: [...given, '--other'] }));
    expect([valuesAfter(args, '--model'), args.join(' ').includes('small'), args.includes('--other')]).toEqual([
      ['big'],
      false,
      true,
    ]);
  }
});

test('in a window, OpenCode is given the model in its settings', async ({ world }) => {
  const env = { OPENCODE_CONFIG_CONTENT: '{"model": "a/small", "theme": "dark"}' };
  const plan = await PROFILES.opencode.launch(launchIn(world, {}, { headless: false, model: 'a/big', env }));
  expect(plan.args).not.toContain('--model');
  expect(JSON.parse(plan.env.OPENCODE_CONFIG_CONTENT)).toMatchObject({ model: 'a/big', theme: 'dark', mcp: { saidso: {} } });
});

test.for([
  ['claude', '--output-format stream-json --verbose', ['--output-format=json']],
  ['codex', '--json', ['--color', 'never']],
  ['gemini', '--output-format stream-json', ['-o', 'text']],
  ['opencode', '--format json', ['--format', 'default']],
  ['pi', '--mode json', ['--mode', 'text']],
])('%s is asked for its events by %s, unless it is in a window or has %j', async ([agent, flags, own], { world }) => {
  const asks = async (more) => (await argsOf(agent, launchIn(world, {}, more))).join(' ').includes(flags);
  expect([await asks({}), await asks({ headless: false }), await asks({ args: own })]).toEqual([true, false, false]);
});

test.for([
  ['1.10.0', {}, 'fresh'],
  ['1.10.0', { resume: 'earlier' }, 'earlier'],
  ['1.10.0', { args: ['--continue'] }, undefined],
  ['0.74.2', {}, undefined],
])('pi %s with %j is assigned the session %s', async ([version, more, session], { world }) => {
  installPackage(world, 'pi', '@earendil-works/pi-coding-agent', version);
  const plan = await PROFILES.pi.launch(launchIn(world, {}, { ...more, env: { PATH: world.env.PATH } }));
  expect([plan.session, valuesAfter(plan.args, '--session-id')[0]]).toEqual([session, session]);
});
