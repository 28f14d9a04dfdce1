// The daemon's operations, with no socket and nobody connected.
import { mkdirSync } from 'node:fs';
import { expect } from 'vitest';
import { assemble } from '../../../src/daemon/assemble.ts';
import { DAEMON } from '../../../src/daemon/context.ts';
import { sendMail } from '../../../src/daemon/dispatches/mail.ts';
import { commit } from '../../../src/daemon/ledger/transactions.ts';
import { beginAttempt, orderFor } from '../../../src/daemon/tasks/attempt.ts';
import { queueRetries } from '../../../src/daemon/tasks/retry.ts';
import { askToStop } from '../../../src/daemon/workers/ending.ts';
import { createWorker } from '../../../src/daemon/workers/roster.ts';
import { resolveHome } from '../../../src/home/paths.ts';
import { Processes } from '../../../src/identity/processes.ts';
import { selectKernel } from '../../../src/identity/select.ts';
import { background } from '../../../src/panes/background.ts';
import { newId } from '../../../src/store/ids.ts';
import { openStore } from '../../../src/store/store.ts';
import { add, isClosed, read } from '../../support/plans.ts';
import { isRunning, kill, until } from '../../support/processes.ts';
import { appears } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

async function daemonIn(directory) {
  const home = resolveHome(directory);
  const store = openStore(home.database);
  const log = { info() {}, warn() {}, error: ({ err }) => expect.unreachable(err) };
  const processes = new Processes(await selectKernel());
  const { ctx, begin } = assemble({ home, store, log, processes, terminals: { windows: background, background } });
  await begin();
  return { ctx, store };
}

test('the daemon launches, tasks, mails and stops a worker by itself, and the audit trail names it', async ({ world }) => {
  mkdirSync(world.path('alone'), { mode: 0o700 });
  const { ctx, store } = await daemonIn(world.path('alone'));
  const runId = newId();
  await commit(ctx, () => store.runs.add({ id: runId, name: 'alone' }));

  const caller = { cwd: world.directory, env: world.env, chain: [] };
  const placement = { launch: { command: ['sh', '-c', 'touch ran; exec sleep 60'], background: true } };
  const [order, named] = [orderFor('a task', {}), { id: newId(), name: 'api' }];
  await beginAttempt(ctx, { worker: named, readCaller: () => caller, placement, order }, (write) =>
    commit(ctx, () => write(DAEMON, createWorker(ctx, DAEMON, named, runId))),
  );
  const worker = store.workers.get(named.id);
  await appears(world, 'ran');
  await commit(ctx, () => sendMail(ctx, DAEMON, worker.id, 'hurry'));
  await commit(ctx, () => askToStop(ctx, DAEMON, store.dispatches.get(order.dispatch), 1000));
  await until('the stop', () => store.dispatches.get(order.dispatch).state === 'stopped');

  expect(isRunning(worker.pid)).toBe(false);
  expect(store.journal.entries(runId, 0, 'whole').map(({ action, by }) => `${action} by ${by}`)).toEqual(
    ['started', 'dispatched', 'told', 'told', 'stop_asked', 'stopped'].map((action) => `${action} by daemon`),
  );
});

test('the daemon sends back a task that has succeeded by itself, in the environment that the task was given', async ({
  world,
}) => {
  const coordinator = await world.script('coordinator', ['env', 'TOKEN=s3cret']);
  await add(coordinator, 'a', 'test -e ran || { touch ran; exec saidso done; }; echo $TOKEN > part; mv part seen');
  await isClosed(coordinator, 'a');
  const { run } = await coordinator.call('status');
  await kill(coordinator.pid);
  world.saidso(['daemon', 'stop']);

  const { ctx, store } = await daemonIn(world.home);
  await commit(ctx, () => queueRetries(ctx, DAEMON, [store.tasks.named('a', run.id)], { note: 'It clashes.' }));
  await appears(world, 'seen');
  const { dispatchId, workerId } = store.tasks.named('a', run.id);
  const { attempt, note } = store.dispatches.get(dispatchId);
  expect([read(world, 'seen'), attempt, store.texts.read(note)]).toEqual(['s3cret\n', 2, 'It clashes.']);
  await until('its worker to exit', () => store.workers.get(workerId).presence === 'exited');
});
