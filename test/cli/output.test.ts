import { readdirSync } from 'node:fs';
import { expect } from 'vitest';
import { ALL_VERBS } from '../../src/cli/all-verbs.ts';
import { findVerb, parseArguments } from '../../src/cli/arguments.ts';
import { isRunning, until } from '../support/processes.ts';
import { test } from '../support/world.ts';

test('every verb has help, with an example that parses, and asking for it starts nothing', ({ world }) => {
  for (const { name, example } of ALL_VERBS) {
    expect(world.saidso([...name.split(' '), '--help'])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(`Example:\n  ${example}`),
    });
    const words = example.split(/ [|<>]/)[0].match(/'[^']*'|"[^"]*"|\S+/g);
    const { verb, rest } = findVerb(ALL_VERBS, words.slice(words.indexOf('saidso') + 1));
    expect(() => parseArguments(verb, rest)).not.toThrow();
  }
  expect(world.daemon().running).toBe(false);
});

test.for([
  [[], /Give a verb/],
  [['statsu'], /Did you mean status\?/],
  [['run', 'craete'], /Did you mean run create\?/],
  [['done', '--outcom', 'failed'], /Did you mean --outcome\?/],
  [['done', '--outcome', 'maybe'], /one of succeeded, failed/],
  [['done', 'two', 'words'], /in quotes/],
  [['wait', '--timeout', 'soon'], /such as 500ms/],
  [['wait', '--timeout'], /needs a value/],
  [['start', 'w', 'sleep', '5'], /goes after --/],
  [['reply', 'Q'], /needs TEXT/],
])('%j is a usage error', ([args, message], { world }) => {
  expect(world.saidso(args)).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(/^usage: .*\nnext: saidso .*\n$/),
  });
  const { error } = JSON.parse(world.saidso(['--json', ...args]).stdout);
  expect(error).toMatchObject({ code: 'usage', message: expect.stringMatching(message) });
  expect(world.daemon().running).toBe(false);
});

test("control characters in anyone's text are shown escaped", async ({ world }) => {
  const nasty = 'a\x1b]0;title\x07\x1b[2J\r\x9b\x7f\u202ez';
  const [coordinator, api] = await world.team('api');
  await api.call('heartbeat', { phase: nasty });
  await api.call('decision_gate', { question: nasty, options: [nasty] });
  await api.call('escalation', { text: nasty });
  await coordinator.call('tell', { name: 'api', text: nasty });
  const outputs = [
    await api.plain('inbox'),
    await api.plain('heartbeat', '--from', nasty),
    await coordinator.plain('show', nasty),
  ];
  for (const verb of [['status'], ['show', 'api'], ['wait'], ['log'], ['show', 'api', '--json']])
    outputs.push(await coordinator.plain(...verb));
  for (const { stdout, stderr } of outputs) {
    expect(stdout + stderr).toMatch(/a\\(x1b|u001b)/);
    expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  }
  expect((await coordinator.saidso('show', 'api')).dispatch.phase).toBe(nasty);
});

test('colour appears on a terminal only, and not under NO_COLOR', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const shown = (prefix) => {
    const pane = world.shell();
    world.type(pane, `${prefix} saidso show ${api.dispatch}`);
    return until(
      'the dispatch',
      () => world.screen(pane).includes('task of api') && world.tmux('capture-pane', '-ep', '-t', pane),
    );
  };
  expect(await shown('')).toContain('\x1b[2mdispatched');
  expect(await shown('NO_COLOR=1')).not.toContain('\x1b');
  expect((await coordinator.plain('show', 'api')).stdout).not.toContain('\x1b');
});

test('the demo plays every step without tmux, and leaves nothing behind', ({ world }) => {
  const before = readdirSync(world.directory);
  const { status, stdout } = world.saidso(['demo'], { env: { TMPDIR: world.directory, PATH: '' } });
  expect(status).toBe(0);
  expect(stdout.match(/^consumer_fenced/gm)).toHaveLength(3);
  expect(stdout).toMatch(
    /api succeeded.*check_failed.*passes only with your edits.*check: passed at attempt 3.*only claimed.*merged sum.*docs exited/s,
  );
  const workers = [...stdout.matchAll(/^started \w+: pid (\d+)/gm)].map(([, pid]) => Number(pid));
  expect(readdirSync(world.directory)).toEqual(before);
  return expect.poll(() => workers.map(isRunning)).toEqual(Array(5).fill(false));
});
