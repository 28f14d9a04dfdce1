import { existsSync } from 'node:fs';
import { expect } from 'vitest';
import { agentOf, hook } from '../../support/agents.ts';
import { FarHost } from '../../support/hosts.ts';
import { becomes, planFile } from '../../support/plans.ts';
import { gone, isRunning, kill } from '../../support/processes.ts';
import { Repository } from '../../support/repository.ts';
import { test } from '../../support/world.ts';
import { openPage } from './support.ts';

test('questions come first, and are answered in words or by an option, and no cursor moves', async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  const page = await openPage(world);
  const long = `${'Postgres, '.repeat(60)}\nand\tno other`;
  const first = api.call('ask', { question: `${'Some context. '.repeat(30)}Which database?`, options: ['SQLite', long] });
  await page.shows(/^> ! api asks[\s\S]*Which database\?\n\[1\] SQLite/m);
  const second = docs.call('ask', { question: 'Which title?' });
  await page.shows(/2 need you/);
  page.keys('3');
  await page.shows(/no option 3/);
  page.keys('2', 'Enter');
  expect((await first).question.answer).toBe(long);

  await page.shows(/^> api/m);
  page.keys('Tab');
  await page.shows(/^> ! docs asks/m);
  page.keys('a', 'Enter', 'n', 'o');
  await page.shows(/^no▏? *$/m);
  // A key that follows Escape at once is read as that key with Alt, so the dialog must be seen to close.
  page.keys('Escape');
  await page.shows(/q quit/);
  page.keys('a', '-q 棚👍🏽x', 'BSpace', 'BSpace', 'Home', 'DC', 'End');
  world.tmux('set-buffer', ' one\ntwo');
  world.tmux('paste-buffer', '-p', '-t', page.pane);
  await page.shows(/q 棚 one\\ntwo/);
  page.keys('Enter');
  expect((await second).question.answer).toBe('q 棚 one\ntwo');
  expect((await coordinator.saidso('wait')).events).toHaveLength(2);
});

test('in another pane it reads every run, changes nothing, and offers to join', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.call('decision_gate', { question: 'Which port?' });
  const page = await openPage(world, { isReader: true });
  await page.shows(/Which port\?[\s\S]*Press J to join/);
  page.keys('s', 'y', 't');
  await page.shows(/You only read this run\. Press J to join it\./);
  expect((await coordinator.call('status')).run.operators).toEqual([]);
  page.keys('J');
  await page.shows(/joined run-1/);
  await expect.poll(page.screen).not.toContain('J join');
  page.keys('t');
  page.type('Mind the roses');
  await page.shows(/told api/);
  expect((await api.saidso('inbox')).messages).toMatchObject([{ text: 'Mind the roses' }]);
});

test('stop and close ask first, and neither pasted nor stray text is taken for keys', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const page = await openPage(world);
  world.tmux('set-buffer', 'sy\n');
  world.tmux('paste-buffer', '-p', '-t', page.pane);
  page.keys('a', 'sy', 'Enter', 's', 'yellow', 'Enter');
  for (const [key, question] of [
    ['s', /Stop api/],
    ['x', /api has not finished/],
  ]) {
    page.keys(key);
    await page.shows(question);
    page.keys('Enter');
    await page.shows(/q quit/);
  }
  expect(isRunning(api.pid)).toBe(true);
  page.keys('s', 'y', 'Enter');
  await coordinator.sees(api, 'stopped');
  await gone(api.pid);
  await page.shows(/api stopped/);
  page.keys('x', 'y', 'Enter');
  await page.shows(/closed api/);
});

test('a worker that has exited shows its last words, and is restarted', async ({ world }) => {
  const coordinator = await world.script('coordinator');
  const script = '[ -e tried ] && exec saidso done Mended; touch tried; echo Boom; exit 3';
  await coordinator.saidso('start', 'api', '--task', 'Paint', '--background', '--', 'sh', '-c', script);
  const page = await openPage(world);
  await page.shows(/! api exited[\s\S]*│ Boom/);
  page.keys('R');
  await page.shows(/api +succeeded[\s\S]*│ Mended/);
});

test('a plan is carried from a gate, through a failed check, a retry and a diff, to a merge', async ({ world }) => {
  const repo = Repository.create(world);
  const coordinator = await world.script('coordinator');
  const script = 'saidso brief | grep -o "Use [a-z]*$" | sort | tail -n 1 > colour.txt; saidso done Painted';
  const paint = {
    task: 'Paint',
    gate: 'Is it dry?',
    command: ['sh', '-c', script],
    check: 'cat colour.txt; grep -q red colour.txt',
  };
  const plan = {
    defaults: { background: true, worktree: true, cwd: repo.path },
    tasks: { paint, oil: { task: 'Oil', after: 'paint', command: ['saidso', 'done'] } },
  };
  await coordinator.saidso('plan', planFile(world, JSON.stringify(plan)));
  const page = await openPage(world, { prefix: `cd ${repo.path} && `, height: 30 });
  await page.shows(/> ! paint waits at its gate[\s\S]*oil +waiting/);
  page.keys('g');
  page.type('Use blue');
  await page.shows(/> ! paint failed[\s\S]*Press r to retry[\s\S]*check failed[^\n]*\n│ Use blue/);
  page.keys('r');
  page.type('Use red');
  await becomes(coordinator, 'oil', 'succeeded');
  await page.shows(/2 succeeded[\s\S]*Finished work is in paint/);
  await page.select('paint');
  await page.shows(/check passed, 1 file \+1 -0/);
  page.keys('d');
  await page.shows(/diff of paint[\s\S]*^\+Use red/m);
  page.keys('q', 'v');
  await page.shows(/sent back with the note/);
  page.keys('q', 'Down', 'm');
  await page.shows(/Merge oil into the checkout/);
  expect(existsSync(`${repo.path}/colour.txt`)).toBe(false);
  page.keys('y', 'Enter');
  await page.shows(/merged paint, oil/);
  expect(repo.read('colour.txt')).toBe('Use red\n');
});

test('a task that ended too long ago for status to list can still be viewed and merged', async ({ world }) => {
  const repo = Repository.create(world);
  const coordinator = await world.script('coordinator');
  const paint = { task: 'Paint', worktree: true, command: ['sh', '-c', 'echo red > colour.txt; saidso done Painted'] };
  const tasks = { paint, tidy: { task: 'Tidy', after: 'paint', command: ['saidso', 'done'] } };
  const plan = JSON.stringify({ defaults: { background: true, cwd: repo.path }, tasks });
  await coordinator.saidso('plan', planFile(world, plan), '--wait');
  const listed = async () => (await coordinator.saidso('status', '--finished', '1')).dispatches.map(({ worker }) => worker);
  await expect.poll(listed).toEqual(['tidy']);
  const page = await openPage(world, { prefix: `cd ${repo.path} && `, flags: ['--finished', '1'] });
  await page.select('paint');
  page.keys('v');
  await page.shows(/Painted/);
  page.keys('q', 'd');
  await page.shows(/diff of paint[\s\S]*^\+red/m);
  page.keys('q', 'm');
  await page.shows(/Merge paint into the checkout/);
  page.keys('y', 'Enter');
  await page.shows(/merged paint/);
  expect(repo.read('colour.txt')).toBe('red\n');
});

test('it says what a key did, and of a task only what still holds', async ({ world }) => {
  const repo = Repository.create(world);
  const coordinator = await world.script('coordinator');
  const paint = { task: 'Paint', gate: 'Is it dry?', command: ['saidso', 'done', '--outcome', 'failed'], check: 'true' };
  const plan = { defaults: { background: true, worktree: true, cwd: repo.path }, tasks: { paint } };
  await coordinator.saidso('plan', planFile(world, JSON.stringify(plan)));
  const page = await openPage(world);
  await page.shows(/> ! paint waits at its gate/);
  page.keys('d');
  await page.shows(/^paint has not been launched\./m);
  page.keys('g', 'Enter');
  await page.shows(/^opened the gate of paint/m);
  await page.shows(/> ! paint failed[\s\S]*^not checked,/m);
  page.keys('r', 'Enter');
  await page.shows(/^retried paint/m);
});

test('Enter brings a pane forward, or follows a log; and telling an idle agent wakes it', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  const script = 'while :; do cat words; sleep 0.1; done 2>/dev/null';
  const { worker } = await coordinator.saidso('start', 'docs', '--background', '--', 'sh', '-c', script);
  world.defer(() => kill(worker.pid));
  await hook(api, 'Interrupt', {}, 'codex');
  expect(await agentOf(coordinator, 'api')).toMatchObject({ activity: 'idle' });
  const page = await openPage(world);
  await page.shows(/> ! api has been idle/);
  page.keys('t');
  page.type('Carry on');
  await expect.poll(() => api.typed()).toContain('You have a message');
  page.keys('Enter');
  await page.shows(/api is in front/);
  expect(world.tmux('display', '-p', '-t', api.pane, '#{window_active}')).toBe('1');

  await page.select('docs');
  page.keys('Enter');
  await page.shows(/output of docs/);
  await coordinator.run(['sh', '-c', 'echo Fresh words > words']);
  await page.shows(/^Fresh words$/m);
});

test('from outside its tmux server, Enter attaches, and the page comes back after a detach', async ({ world }) => {
  const coordinator = await world.script('coordinator');
  const socket = world.tmuxSocket('other');
  await coordinator.saidso(
    'start',
    'api',
    '--tmux-session',
    'fleet',
    '--tmux-socket',
    socket,
    '--',
    'sh',
    '-c',
    'echo Inside; cat',
  );
  const page = await openPage(world, { flags: ['--notify', 'cat > told'] });
  page.keys('Enter');
  await page.shows(/^Inside[\s\S]*\[fleet\]/);
  await coordinator.saidso('start', 'docs', '--task', 'Ask', '--background', '--', 'saidso', 'escalate', 'Rain');
  await expect.poll(() => existsSync(world.path('told'))).toBe(true);
  page.keys('C-b', 'd');
  await page.shows(/q quit/);
  page.keys('q');
  await page.shows(/left with 0/);
});

test("when a question is answered elsewhere, the next key is not taken for another worker's", async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  for (const worker of [api, docs]) await worker.call('decision_gate', { question: 'Go on?', options: ['yes', 'no'] });
  const page = await openPage(world);
  await page.shows(/^> ! api asks/m);
  await coordinator.saidso('reply', 'api', 'no');
  await page.shows(/^> api/m);
  page.keys('1');
  await page.shows(/api has no open question/);
});

test("an old worker's failure does not act on a new worker of its name, and can be hidden", async ({ world }) => {
  const coordinator = await world.script('coordinator');
  await coordinator.saidso(
    'start',
    'api',
    '--task',
    'Paint',
    '--background',
    '--',
    'saidso',
    'done',
    'Broke',
    '--outcome',
    'failed',
  );
  await coordinator.event('worker_done');
  await coordinator.saidso('close', 'api');
  const api = await world.start(coordinator, 'api');
  const page = await openPage(world);
  await page.shows(/^> ! api failed/m);
  page.keys('x');
  await page.shows(/api is now the name of a newer worker/);
  page.keys('h');
  await page.shows(/^run-1 · 1 at work/);
  expect(isRunning(api.pid)).toBe(true);
  expect((await coordinator.saidso('wait')).events).toHaveLength(1);
});

test('work on another host is merged into the checkout that the page was opened in', async ({ world }) => {
  const repo = Repository.create(world);
  const coordinator = await world.script('coordinator');
  await new FarHost(world, coordinator, 'far').link();
  repo.git('clone', '-q', '.', world.path('far-repo'));
  const paint = ['sh', '-c', 'echo red > colour.txt; saidso done'];
  await coordinator.saidso(
    'start',
    'api',
    '--task',
    'Paint',
    '--host',
    'far',
    '--worktree',
    '--cwd',
    world.path('far-repo'),
    '--',
    ...paint,
  );
  const page = await openPage(world, { prefix: `cd ${repo.path} && ` });
  await page.shows(/api +succeeded +far/);
  page.keys('m', 'y', 'Enter');
  await page.shows(/merged api/);
  expect(repo.read('colour.txt')).toBe('red\n');
});
