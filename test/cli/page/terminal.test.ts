import { execFileSync, spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import stringWidth from 'string-width';
import { expect } from 'vitest';
import { planFile } from '../../support/plans.ts';
import { gone, kill } from '../../support/processes.ts';
import { BIN, test } from '../../support/world.ts';
import { openPage } from './support.ts';

const pidOf = (page) => Number(execFileSync('pgrep', ['-P', page.format('#{pane_pid}')], { encoding: 'utf8' }));
const notified = (world) =>
  existsSync(world.path('told')) ? readFileSync(world.path('told'), 'utf8').trim().split('\n').map(JSON.parse) : [];

test('it holds 1,000 lines and wide characters, through resizing', async ({ world }) => {
  const [coordinator] = await world.team();
  const tasks = Object.fromEntries(Array.from({ length: 999 }, (_, n) => [`t${n}`, 'Wait']));
  await coordinator.saidso(
    'plan',
    planFile(world, JSON.stringify({ jobs: 0, defaults: { background: true, command: ['true'] }, tasks })),
  );
  const wide = await world.start(coordinator, '作業者🚀');
  await wide.call('heartbeat', { phase: '試験中'.repeat(60) });
  const page = await openPage(world);
  page.keys('End');
  for (const [width, height] of [
    [80, 24],
    [180, 40],
    [100, 12],
    [40, 10],
    [80, 24],
  ]) {
    world.tmux('resize-window', '-t', page.pane, '-x', width, '-y', height);
    const lines = await page.shows(
      new RegExp(`^run-1.*1001 of 1001\\n[\\s\\S]*^> 作業[\\s\\S]*^─{${width}}\\n[^─]*q quit$`, 'm'),
    );
    expect(lines).toHaveLength(height - 1);
    expect(Math.max(...lines.map((line) => stringWidth(line)))).toBe(width);
    const [heading, row] = [/^ {2}NAME/, /^> 作業/].map((start) => lines.find((line) => start.test(line)));
    expect(stringWidth(row.slice(0, row.indexOf('running')))).toBe(heading.indexOf('STATE'));
    expect(heading.includes('│')).toBe(width >= 140);
  }
  page.keys('Tab');
  await page.shows(/^> ! this run is paused/m);
});

test("workers' text drives nothing, and NO_COLOR leaves no colour", async ({ world }) => {
  const coordinator = await world.script('coordinator');
  const evil = '\u001b]2;owned\u0007\u001b[?1049l\u001b[31m\u009b2J\r\u202eEND';
  const { worker } = await coordinator.call('start', {
    name: 'api',
    task: evil,
    background: true,
    command: world.standIn('api'),
  });
  const api = await world.player('api');
  await api.evaluate((text) => console.log(text), `${evil}\u0008\u0007`);
  await api.call('heartbeat', { phase: evil });
  await api.call('decision_gate', { question: evil, options: [evil] });
  const page = await openPage(world, { prefix: 'NO_COLOR=1 CI=true ', width: 120 });
  for (const [keys, shown] of [
    [[], /\\x1b\]2;owned[\s\S]*output:\n│ \\u202eEND\\x08\\x07/],
    [['1'], /Answer api.*\n\\x1b\]2;owned/],
    [['C-c', 'v'], /task:\n {2}\\x1b/],
  ]) {
    if (keys.length > 0) page.keys(...keys);
    await page.shows(shown);
    expect(world.tmux('capture-pane', '-ep', '-t', page.pane)).not.toContain('\u001b');
    expect(page.format('#{alternate_on} #{window_bell_flag} #{==:#{pane_title},owned}'), worker.name).toBe('1 0 0');
  }
});

test.for(['q', 'C-c', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'C-z'])('after %s the terminal is as it was', async (ending, { world }) => {
  await world.team('api');
  const page = await openPage(world, { prefix: 'stty -g > before; ' });
  if (ending.startsWith('SIG')) process.kill(pidOf(page), ending);
  else page.keys(ending);
  await page.shows(/joined[\s\S]*left with \d+\n/);
  page.type('stty -g | cmp - before && echo same as before');
  await page.shows(/^same as before/m);
  expect(page.format('#{alternate_on} #{cursor_flag} #{wrap_flag}')).toBe('0 1 1');
  if (ending !== 'C-z') return;
  page.type('fg');
  await page.shows(/q quit/);
  page.keys('t');
  await page.shows(/Tell api/);
});

test('it ends with its terminal, and a run that does not exist is a plain error', async ({ world }) => {
  await world.team('api');
  const page = await openPage(world);
  const [pid, other] = [pidOf(page), world.shell()];
  world.tmux('kill-pane', '-t', page.pane);
  await gone(pid);
  world.type(other, 'saidso status --watch --run nope');
  await expect.poll(() => world.screen(other)).toMatch(/not_found.*nope/);
});

test('it rings and notifies once for each new need, also across a restart of the daemon', async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  await api.saidso('escalate', 'Old news');
  const page = await openPage(world, {
    flags: ['--notify', 'cat >> told; ! grep -q Rain told || { echo No pager >&2; exit 9; }'],
    isReader: true,
  });
  const stranger = await world.script('stranger');
  await docs.saidso('done');
  await page.shows(/docs +succeeded/);
  expect(page.format('#{window_bell_flag}')).toBe('0');

  const question = `$(touch owned) ${'long '.repeat(200)}`;
  await api.call('decision_gate', { question });
  await expect.poll(() => notified(world)).toMatchObject([{ type: 'question', worker: 'api', question: { text: question } }]);
  expect(page.format('#{window_bell_flag}')).toBe('1');
  await world.killDaemon();
  await stranger.saidso('run', 'list');
  await api.saidso('escalate', 'Rain');
  await page.shows(/escalated.*Rain[\s\S]*--notify failed with status 9\. No pager/);
  expect(notified(world).map(({ type }) => type)).toEqual(['question', 'escalation']);
  expect(notified(world)[0]).toMatchObject(await coordinator.event('question'));
  expect(existsSync(world.path('owned'))).toBe(false);
  await kill(coordinator.pid);
  await expect.poll(() => notified(world).slice(2)).toMatchObject([{ type: 'coordinator_lost' }]);
});

test('with no terminal it prints the plain status at each change, and still notifies', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const args = [BIN, 'status', '--watch', '--run', 'run-1', '--notify', 'cat >> told'];
  const child = spawn(process.execPath, args, { env: world.env, cwd: world.directory });
  world.defer(() => child.kill());
  let printed = '';
  child.stdout.on('data', (bytes) => (printed += bytes));
  await expect.poll(() => printed).toMatch(/^run-1: 1 worker, 1 active\nWORKER/);
  await api.saidso('done', 'No paint', '--outcome', 'failed');
  await expect.poll(() => notified(world)).toMatchObject([{ type: 'worker_done', report: { summary: 'No paint' } }]);
  child.kill();
  expect(printed).toMatch(/\n\nrun-1: 1 worker, 0 active\n! api failed/);
  expect(printed).not.toMatch(/[^\n\P{Cc}]/u);
  await coordinator.refused('usage', 'status', '--notify', 'true');
});

test('a long list gets the room that the details leave empty', async ({ world }) => {
  const [coordinator] = await world.team();
  const tasks = Array.from({ length: 40 }, (_, at) => ({ name: `t${at}`, task: 'x', background: true, command: ['true'] }));
  await coordinator.call('plan', { tasks, jobs: 0 });
  const page = await openPage(world, { height: 40 });
  await page.select('t1');
  const lines = await page.shows(/^queued:\n│ The run is paused\.\n─+$/m);
  expect(lines.filter((line) => /^[> ] t\d+ /.test(line)).length).toBeGreaterThanOrEqual(28);
});
