import { drain, elapsedMs, interleave, ROUNDS } from './bench.ts';
import { Fleet, newId, TEXT } from './fleet.ts';
import { rate, rpc } from './line.ts';
import { echoServer, redisServer, temporalServer, xadd } from './peers.ts';

const CONNECTIONS = 64;

export const escalation = () =>
  `{"jsonrpc":"2.0","id":1,"method":"escalation","params":{"text":"${TEXT}","requestId":"${newId()}"}}\n`;

async function readyFleet(bench, workers, env) {
  return (await (await Fleet.start(bench, 'home', env)).hire(workers)).ready();
}

export async function heartbeats(bench) {
  const [{ lines }, echoes] = [await readyFleet(bench, CONNECTIONS), await echoServer(bench, CONNECTIONS)];
  const beat = rpc('heartbeat', { phase: 'testing' });
  const { saidso, echo } = await interleave({
    saidso: () => rate(lines, 100_000, () => beat),
    echo: () => rate(echoes, 100_000, () => beat),
  });
  return [['Heartbeats a second', saidso, 'Node echo server', echo]];
}

async function durableMessages(bench, title, env) {
  const [{ lines }, streams] = [await readyFleet(bench, CONNECTIONS, env), await redisServer(bench, 'redis', CONNECTIONS, env)];
  const { saidso, redis } = await interleave({
    saidso: () => rate(lines, 30_000, escalation),
    redis: () => rate(streams, 30_000, xadd),
  });
  return [[title, saidso, 'Redis XADD', redis]];
}

export const durable = (bench) => durableMessages(bench, 'Durable messages a second');
export const slowDisk = (bench) => durableMessages(bench, 'The same, with 2 ms added to every fsync', bench.slowDisk());

export async function latency(bench) {
  const [fleet, [stream]] = [await readyFleet(bench, 1), await redisServer(bench, 'redis', 1)];
  const { saidso, redis } = await interleave(
    { saidso: () => fleet.doneToWaitMs(fleet.workers[0]), redis: () => elapsedMs(() => stream.send(xadd())) },
    ROUNDS * 500,
  );
  return [['`done` sent until `wait` returns, ms', saidso, 'one Redis XADD', redis]];
}

export async function completions(bench) {
  const [fleet, completeActivities] = [await readyFleet(bench, 1024), await temporalServer(bench)];
  const { saidso, temporal } = await interleave({
    saidso: () => fleet.ready().then(() => drain(fleet.workers, CONNECTIONS, (worker) => fleet.report(worker))),
    temporal: () => completeActivities(256, CONNECTIONS),
  });
  return [['Completions a second', saidso, "Temporal's dev server", temporal]];
}
