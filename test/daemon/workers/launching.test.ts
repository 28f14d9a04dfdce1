import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { BIN, test } from '../../support/world.ts';

const AWKWARD = ['$(touch pwned)', '#{pane_id}', '#(touch pwned)', ';', 'a;', "it's", '', '--json', '完了\n'];

test.for([['--background'], []])('names, paths, arguments and variables arrive as data (%j)', async (flags, { world }) => {
  const [coordinator] = await world.tmuxTeam();
  const cwd = world.path("#(touch pwned) it's;");
  const name = '#{pane_id}#(id);';
  mkdirSync(cwd);
  symlinkSync(cwd, world.path('link'));
  world.tmux('set-environment', '-g', 'OF_THE_SERVER', 'yes');
  const env = { ...coordinator.env, 'ODD.NAME': AWKWARD.join(' '), LONG: 'x'.repeat(50_000) };
  const command = world.standIn('odd', ...AWKWARD);
  const { worker } = await coordinator.saidso('start', name, '--cwd', 'link', ...flags, '--', ...command, { env });

  const odd = await world.player('odd');
  expect(odd).toMatchObject({ pid: worker.pid, argv: AWKWARD, cwd, env: { 'ODD.NAME': env['ODD.NAME'], LONG: env.LONG } });
  expect(odd.env.OF_THE_SERVER).toBeUndefined();
  if (worker.pane) expect(odd.env.TMUX_PANE).toBe(worker.pane);
  expect((await odd.saidso('whoami')).worker).toBe(name);
  expect(readdirSync(world.directory, { recursive: true }).filter((file) => /(^|\/)pwned$|launching\/./.test(file))).toEqual([]);
});

test('a background worker has a log, default signals and none of our descriptors', async ({ world }) => {
  const [coordinator] = await world.team();
  writeFileSync(world.path('no-shebang'), 'grep -E "^Sig(Ign|Blk)" /proc/self/status; ls /proc/self/fd >&2\n', { mode: 0o755 });
  const { worker } = await coordinator.saidso('start', 'w', '--task', 't', '--background', '--', './no-shebang');
  await coordinator.event('worker_exited');
  expect(readFileSync(worker.logFile, 'utf8').replace(/\t0+/g, ' none')).toBe('SigBlk: none\nSigIgn: none\n0\n1\n2\n3\n');
});

test('a worker finds saidso even when its launcher has none on the PATH', async ({ world }) => {
  const [coordinator] = await world.team();
  const env = { ...world.env, PATH: `${dirname(process.execPath)}:/bin` };
  await coordinator.run([process.execPath, BIN, 'start', 'w', '--task', 't', '--background', '--', 'sh', '-c', 'saidso done'], {
    env,
  });
  expect(await coordinator.event('worker_done')).toMatchObject({ worker: 'w' });
});

test('a start that cannot work creates nothing, and names the cause', async ({ world }) => {
  const [script] = await world.team();
  const outside = await script.refused('launch_failed', 'start', 'w', '--', 'true');
  expect(outside.next).toMatch(/--background.*--tmux-session/);
  expect((await script.refused('not_found', 'start', 'w', '--background', '--', 'sleep 5')).next).toContain('separate words');
  await script.refused('invalid_params', 'start', 'w', '--background', '--cwd', 'missing', '--', 'true');
  await script.refused('invalid_params', 'start', 'a b', '--background', '--', 'true');
  await script.refused('invalid_params', 'start', 'w', '--background', '--task', ' ', '--', 'true');
  await script.refused('not_found', 'start', 'w', '--host', 'nowhere', '--', 'true');
  expect((await script.saidso('run', 'list')).runs).toEqual([]);
  expect(existsSync(join(world.home, 'logs'))).toBe(false);
});

test("the brief's commands work as they stand, and their text is never run", async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const { text } = await api.saidso('brief');
  const summary = '`touch pwned` $(touch pwned) "quoted" \\n';
  const command = /^saidso done.*\n(.*)\nSAIDSO_END$/m.exec(text);
  await api.run(['sh', '-c', command[0].replace(command[1], () => summary)], { env: { PATH: world.env.PATH } });
  expect((await coordinator.dispatchOf(api)).report.summary).toBe(`${summary}\n`);
  expect(existsSync(world.path('pwned'))).toBe(false);
});
