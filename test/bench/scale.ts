import { connect } from '../../dist/client.js';
import { quote } from '../../protocol/commands.ts';
import { gone } from '../support/processes.ts';
import { startSshd } from '../support/sshd.ts';
import { BIN, cpuPercent, drain, elapsedMs, interleave, median, ROUNDS, residentMib } from './bench.ts';
import { Fleet } from './fleet.ts';
import { rate, rpc } from './line.ts';
import { escalation } from './throughput.ts';

async function fleetOf(bench, name, workers) {
  return (await (await Fleet.start(bench, name)).hire(workers)).ready();
}

function inTurn(fleet) {
  let turn = 0;
  return () => fleet.doneToWaitMs(fleet.workers[turn++ % fleet.workers.length]);
}

export async function scale(bench) {
  const idleNode = bench.spawn([process.execPath, '-e', 'setInterval(() => {}, 1e6)']);
  const [small, large] = [await fleetOf(bench, 'small', 10), await fleetOf(bench, 'large', 1000)];
  const memory = [
    'Daemon memory with 1,000 connected workers, MiB',
    residentMib(large.pid),
    'idle Node',
    residentMib(idleNode.pid),
  ];
  await rate(large.lines.slice(0, 64), 1_000_000, escalation);
  await large.catchUp();
  const loaded = ['The same, just after 1,000,000 events, MiB', residentMib(large.pid), 'idle Node', residentMib(idleNode.pid)];
  const ms = await interleave({ large: inTurn(large), small: inTurn(small) }, ROUNDS * 500);
  return [
    ['`done` to `wait` with 1,000 workers and 1,000,000 events, ms', ms.large, '10 workers and no history', ms.small],
    memory,
    loaded,
    ['Idle CPU with 1,000 workers, % of a core', await cpuPercent(large.pid)],
  ];
}

export async function history(bench) {
  const withHistory = async (name, dispatches) => {
    const fleet = await (await Fleet.start(bench, name)).hire(50);
    for (let done = 0; done < dispatches; done += fleet.workers.length) {
      await drain(fleet.workers, 50, (worker) => fleet.give(worker).then(() => fleet.report(worker)));
    }
    await fleet.catchUp();
    await fleet.client.call('wait_ack', { cursor: fleet.cursor });
    return fleet.ready();
  };
  const [young, old] = [await withHistory('young', 100), await withHistory('old', 100_000)];
  const rows = [];
  for (const [method, params] of Object.entries({ status: {}, wait: { timeoutMs: 0 } })) {
    const time = (fleet) => () => elapsedMs(() => fleet.waiter.send(rpc(method, params)));
    const ms = await interleave({ old: time(old), young: time(young) }, ROUNDS * 50);
    rows.push([`\`${method}\` with 100,000 old dispatches, ms`, ms.old, '100 old dispatches', ms.young]);
  }
  return rows;
}

export async function links(bench) {
  const fleet = await Fleet.start(bench, 'home');
  const ssh = await startSshd(bench);
  for (let n = 0; n < 50; n++) {
    const far = { name: `host${n}`, home: bench.path(`host${n}`) };
    const relay = [process.execPath, BIN, 'relay', '--home', far.home].map(quote).join(' ');
    await fleet.client.call('link_add', { name: far.name, command: [...ssh, '-T', 'box', relay] });
    const farClient = await connect({ home: far.home, start: false });
    bench.defer(async () => {
      // First the home, or it would start the far daemon again.
      if (fleet.pid) await gone((await fleet.client.call('daemon_stop')).pid);
      fleet.pid = undefined;
      await farClient.call('daemon_stop');
    });
    await fleet.hire(10, far);
  }
  await fleet.ready();
  const samples = [];
  for (const worker of [...fleet.workers, ...fleet.workers]) samples.push(await fleet.doneToWaitMs(worker));
  await fleet.ready();
  return [
    ["Remote `done` until the coordinator's `wait` returns, ms", median(samples)],
    ["Memory of the home's daemon with 50 links and 500 workers, MiB", residentMib(fleet.pid)],
    ['Its idle CPU, % of a core', await cpuPercent(fleet.pid)],
  ];
}
