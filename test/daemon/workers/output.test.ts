import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { LIMITS } from '../../../protocol/limits.ts';
import { cursorAtEnd, linesAfter } from '../../../src/panes/screen-cursor.ts';
import { plainLines } from '../../../src/process/plain-text.ts';
import { gone, kill, until } from '../../support/processes.ts';
import { awaiting, touch } from '../../support/scenes.ts';
import { hasExited, PLACES, panes, startShell, workerNamed } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => String(from + at));
const logsOf = (world) => readdirSync(join(world.home, 'logs'));

describe.for(Object.entries(PLACES))('in a %s', ([, flags]) => {
  test.for([
    ['exit 0', { code: 0, signal: null }],
    ['exit 3', { code: 3, signal: null }],
    ['exit 137', { code: 137, signal: null }],
    ['kill -KILL $$', { code: null, signal: 'SIGKILL' }],
  ])('a worker that ends at once with `%s` leaves that and its last words', async ([ending, exit], { world }) => {
    const [coordinator] = await world.tmuxTeam();
    await startShell(coordinator, 'w', `echo "no such model" > /dev/stderr; ${ending}`, ...flags);
    expect(await coordinator.event('worker_exited')).toMatchObject({ exit, tail: 'no such model' });
    expect((await workerNamed(coordinator, 'w')).exit).toEqual(exit);
    expect((await coordinator.plain('log')).stdout).toContain(exit.signal ? `signal=${exit.signal}` : `code=${exit.code}`);
    expect((await coordinator.plain('wait')).stdout).toMatch(
      /exited (with status \d+|on SIGKILL).*\n {2}no such model\nnext: saidso restart w/,
    );
  });

  test('the status is known without pidfds too', async ({ world }) => {
    world.env.SAIDSO_PIDFD = 'none';
    const [coordinator] = await world.tmuxTeam();
    await startShell(coordinator, 'w', 'exit 9', ...flags);
    expect((await coordinator.event('worker_exited')).exit).toEqual({ code: 9, signal: null });
  });

  test('output is the last 200 lines or N, as plain text, until the run is pruned', async ({ world }) => {
    const [coordinator] = await world.tmuxTeam();
    await startShell(
      coordinator,
      'w',
      `seq 300; printf '10%%\\r\\033[32mdone é\\033[0m\\n'; saidso done >/dev/null; exec sleep 60`,
      ...flags,
    );
    await coordinator.event('worker_done');
    const text = async (...more) => (await coordinator.saidso('output', 'w', ...more)).text;
    await expect.poll(text).toBe([...numbers(102, 300), 'done é'].join('\n'));
    await coordinator.saidso('close', 'w');
    await world.killDaemon();
    expect(await text('--lines', 2)).toBe('300\ndone é');
    await coordinator.saidso('wait');
    await coordinator.saidso('prune', '--older-than', 0);
    expect(logsOf(world)).toEqual([]);
  });

  test('--follow prints each line once, and ends when the worker does', async ({ world }) => {
    const [coordinator] = await world.tmuxTeam();
    await startShell(
      coordinator,
      'w',
      `seq 3; ${awaiting(world, 'go')}; seq 4 90; sleep 0.3; printf 'same\\nsame\\nlast'`,
      ...flags,
    );
    const following = coordinator.run(['sh', '-c', 'saidso output w --follow | tee followed']);
    await until('the first lines', async () => (await coordinator.run(['cat', 'followed'])).stdout.includes('3'));
    touch(world, 'go');
    expect((await following).stdout).toBe(`${[...numbers(1, 90), 'same', 'same', 'last'].join('\n')}\n`);
  });
});

test('a pane that died while no daemon ran still tells how', async ({ world }) => {
  const [coordinator] = await world.tmuxTeam();
  const { pid } = await startShell(coordinator, 'w', `${awaiting(world, 'go')}; echo oops; exit 5`);
  await world.killDaemon();
  touch(world, 'go');
  await gone(pid);
  expect((await coordinator.saidso('wait')).events).toMatchObject([{ exit: { code: 5 }, tail: 'oops' }]);
});

test.for(['kill-pane', 'kill-server'])(
  'what a worker printed outlasts %s, in a home with an awkward name',
  async (verb, { world }) => {
    world.env.SAIDSO_HOME = world.path("it's #{pid} 100%d;");
    world.homes.push(world.env.SAIDSO_HOME);
    const [coordinator] = await world.team();
    world.shell('-s', 'fleet');
    const { pane, id } = await startShell(
      coordinator,
      'w',
      'echo half way; exec sleep 60',
      '--tmux-session',
      'fleet',
      '--tmux-socket',
      world.tmuxSocket(),
    );
    await until('its log', () => readFileSync(join(world.env.SAIDSO_HOME, 'logs', `${id}.log`), 'utf8').includes('half way'));
    world.tmux(verb, ...(verb === 'kill-pane' ? ['-t', pane] : []));
    expect([(await coordinator.event('worker_exited')).tail, (await coordinator.saidso('output', 'w')).text]).toEqual([
      'half way',
      'half way',
    ]);
  },
);

test('a background worker that died while no daemon ran keeps its words, and its status is null', async ({ world }) => {
  const [coordinator] = await world.team();
  const { pid } = await startShell(coordinator, 'w', `${awaiting(world, 'go')}; echo oops; exit 5`, '--background');
  await world.killDaemon();
  touch(world, 'go');
  await gone(pid);
  expect((await coordinator.saidso('wait')).events).toMatchObject([{ exit: null, tail: 'oops' }]);
});

test("an adopted worker's pane can be read, and its status is null", async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.adopt(coordinator, 'api');
  await api.evaluate(() => console.log('my last words'));
  await expect.poll(async () => (await coordinator.saidso('output', 'api')).text).toContain('my last words');
  await kill(api.pid);
  expect(await coordinator.event('worker_exited')).toMatchObject({ exit: null, tail: expect.stringContaining('my last words') });
});

test("a crashed worker's pane stays until it is dealt with, and that of one that ended well goes", async ({ world }) => {
  const [coordinator] = await world.tmuxTeam();
  const [crashed, fine] = [
    await startShell(coordinator, 'crashed', 'exit 1'),
    await startShell(coordinator, 'fine', 'saidso done'),
  ];
  await hasExited(coordinator, 'crashed');
  await until('its pane to go', () => !panes(world).includes(fine.pane));
  expect(panes(world)).toContain(crashed.pane);
  await coordinator.saidso('abandon', 'crashed');
  await until('the other to go', () => !panes(world).includes(crashed.pane));
});

test('a log keeps its newest part within the limit, with no daemon, and a reply is bounded', async ({ world }) => {
  const [coordinator] = await world.team();
  const flood = `${awaiting(world, 'go')}; head -c 300000000 /dev/zero | tr '\\0' x; echo; echo the end`;
  const { pid } = await startShell(coordinator, 'w', flood, '--background');
  await world.killDaemon();
  touch(world, 'go');
  let largest = 0;
  const sizeOf = (file) => statSync(join(world.home, 'logs', file), { throwIfNoEntry: false })?.size ?? 0;
  const watcher = setInterval(
    () =>
      (largest = Math.max(
        largest,
        logsOf(world).reduce((sum, file) => sum + sizeOf(file), 0),
      )),
    5,
  );
  await gone(pid).finally(() => clearInterval(watcher));
  expect(largest).toSatisfy((bytes) => bytes > LIMITS.workerLogBytes / 4 && bytes <= LIMITS.workerLogBytes);
  const { text, warning } = await coordinator.saidso('output', 'w');
  expect([text.length <= LIMITS.outputBytes, text.slice(-10), warning]).toEqual([
    true,
    'xx\nthe end',
    expect.stringContaining('Only the last'),
  ]);
});

test('a worker outlives the removal of its log and of the folder', async ({ world }) => {
  const [coordinator] = await world.team();
  const body = `rm -r "$SAIDSO_HOME/logs"; head -c 20000000 /dev/zero && saidso done >/dev/null`;
  await startShell(coordinator, 'w', body, '--background');
  await coordinator.event('worker_done');
  expect((await coordinator.saidso('output', 'w')).text).toBe('');
});

test('output cannot drive the terminal, and the log itself is byte for byte', async ({ world }) => {
  const [coordinator] = await world.team();
  const { logFile } = await startShell(
    coordinator,
    'w',
    `printf '\\033]0;title\\007a\\010\\302\\233b\\377\\033'`,
    '--background',
  );
  await coordinator.event('worker_exited');
  expect((await coordinator.plain('output', 'w')).stdout).toBe('a\\x08\\x9bb\ufffd\\x1b\n');
  expect(readFileSync(logFile, 'latin1')).toBe('\x1b]0;title\x07a\x08\xc2\x9bb\xff\x1b');
});

test('an unknown name is an error, and anyone may read by naming the run', async ({ world }) => {
  const [coordinator] = await world.team();
  const { run } = await startShell(coordinator, 'api', 'echo hi', '--background');
  await coordinator.event('worker_exited');
  expect((await coordinator.refused('not_found', 'output', 'apu')).message).toContain('Did you mean api?');
  expect(world.saidso(['output', 'api', '--run', run]).stdout).toBe('hi\n');
});

test('--split opens beside the launcher, and only attach moves the focus', async ({ world }) => {
  const [coordinator, far] = await world.tmuxTeam('far');
  const near = await world.start(coordinator, 'near', '--split');
  const where = (pane) => world.tmux('display', '-p', '-t', pane, '#{window_index} #{window_active} #{pane_active}');
  expect([coordinator, near, far].map(({ pane }) => where(pane))).toEqual(['0 1 1', '0 1 0', '1 0 1']);
  await far.refused('consumer_fenced', 'attach', 'near');
  expect(await coordinator.saidso('attach', 'far')).toMatchObject({ focused: true, command: null });
  expect(where(far.pane)).toBe('1 1 1');
  await coordinator.refused('usage', 'start', 'x', '--split', '--background', '--', 'true');
});

test("attach takes a person's terminal to the pane, from outside tmux and from another session", async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  const other = await world.start(coordinator, 'other', '--tmux-session', 'elsewhere');
  const { run } = await coordinator.call('status');
  // A second server stands in for the person's terminal.
  const outer = ['tmux', '-f', '/dev/null', '-S', world.tmuxSocket('outer')];
  await coordinator.run([...outer, 'new-session', '-d', `saidso attach api --run ${run.id}`], { env: world.env });
  const shown = () => world.tmux('list-clients', '-F', '#{pane_id}');
  await expect.poll(shown).toBe(api.pane);
  await coordinator.saidso('attach', 'other');
  expect(shown()).toBe(other.pane);
});

test('attach follows the log of a background worker', async ({ world }) => {
  const [coordinator] = await world.team();
  await startShell(coordinator, 'w', 'echo one; sleep 0.3; echo two', '--background');
  expect(await coordinator.plain('attach', 'w')).toMatchObject({ status: 0, stdout: 'one\ntwo\n' });
});

test('a screen is followed when it grows, scrolls, finishes its last line, is redrawn or floods', () => {
  const added = (lines, cursor) => linesAfter(lines, cursor).added;
  const cursor = cursorAtEnd([...numbers(1, 20), 'half']);
  expect(added([...numbers(1, 20), 'half'], cursor)).toEqual([]);
  expect(added([...numbers(10, 20), 'half', 'new'], cursor)).toEqual(['new']);
  expect(added([...numbers(1, 20), 'half and half'], cursor)).toEqual(['half and half']);
  expect(added(['all', 'new'], cursor)).toEqual(['all', 'new']);
  expect(linesAfter(numbers(500, 2500), cursor)).toEqual({ added: numbers(500, 2500), hasGap: true });
  expect(added(['first'], cursorAtEnd([]))).toEqual(['first']);
});

test('escape sequences that never end are left as text', () => {
  const endless = `\x1b[${'1;'.repeat(300_000)}\n`;
  expect(plainLines(endless)[0].length).toBeGreaterThan(599_000);
});
