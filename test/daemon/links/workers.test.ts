import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { linkedOverSsh } from '../../support/hosts.ts';
import { gone, isRunning, until } from '../../support/processes.ts';
import { panes, pidFrom, startShell, workerNamed } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

const TWO_LIVES = `[ -e ran ] || { touch ran; echo crashed; exit 4; }; setsid sh -c 'echo $$ > child; exec sleep 60' & echo again; saidso done >/dev/null; wait`;

test.for([[[]], [['--tmux-session', 'fleet']]])(
  'a far worker with %j crashes, is read, restarted, closed and pruned',
  async ([flags], { world }) => {
    const { coordinator, far } = await linkedOverSsh(world);
    world.shell('-s', 'fleet');
    const place = flags.length > 0 ? [...flags, '--tmux-socket', world.tmuxSocket()] : [];
    const before = panes(world);
    const worker = await startShell(coordinator, 'w', TWO_LIVES, '--host', 'far', '--cwd', world.directory, ...place);
    expect(await coordinator.event('worker_exited')).toMatchObject({ exit: { code: 4 }, tail: 'crashed' });
    expect((await coordinator.plain('output', 'w', '--follow')).stdout).toBe('crashed\n');
    expect((await coordinator.saidso('restart', '--all')).workers).toMatchObject([{ liveness: 'alive', host: 'far' }]);
    await coordinator.sees(worker, 'succeeded');
    expect((await coordinator.saidso('attach', 'w')).focused).toBe(flags.length > 0);
    const child = await pidFrom(world, 'child');
    expect((await coordinator.saidso('close', 'w')).workers).toMatchObject([{ presence: 'closed' }]);
    expect([isRunning(child), panes(world), (await coordinator.saidso('output', 'w', '--lines', 1)).text]).toEqual([
      false,
      before,
      'again',
    ]);
    await coordinator.saidso('wait');
    await coordinator.saidso('prune', '--older-than', 0);
    await until('the far host to prune', () => readdirSync(join(far.home, 'logs')).length === 0);
  },
);

test('with the link down a close is queued, and output and restart fail', async ({ world }) => {
  const { coordinator, far } = await linkedOverSsh(world);
  const api = await far.start('api');
  await startShell(coordinator, 'dead', 'exit 1', '--host', 'far');
  await coordinator.event('worker_exited');
  await far.cut();
  await coordinator.refused('link_down', 'output', 'api');
  await coordinator.refused('link_down', 'restart', 'dead');
  expect((await coordinator.saidso('close', '--all', '--force')).warning).toContain('queued for far');
  await far.fix();
  await gone(api.pid);
  await until('both', async () => (await coordinator.call('status')).workers.every(({ presence }) => presence === 'closed'));
});

test("a far host closes on done, and takes an operator's orders", async ({ world }) => {
  const { coordinator, far } = await linkedOverSsh(world);
  const api = await far.start('api', '--close-on-done');
  const person = await world.script('person');
  await person.saidso('run', 'join', 'run-1');
  await person.saidso('tell', 'api', 'hurry');
  const { entries } = JSON.parse(world.saidso(['log', '--all', '--json', '--home', far.home]).stdout);

  expect(entries.find(({ action }) => action === 'told').by).toBe('operator');
  await api.saidso('done');
  await until('the close', async () => (await workerNamed(coordinator, 'api')).presence === 'closed');
});
