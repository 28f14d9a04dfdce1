// What long texts and a long history cost.
import { execFile, execFileSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { gone } from '../support/processes.ts';
import { BIN, cpuPercent, drain, elapsedMs, interleave, residentMib } from './bench.ts';
import { Fleet, newId } from './fleet.ts';
import { Line, rate, rpc } from './line.ts';
import { escalation } from './throughput.ts';

const MIB = 2 ** 20;
const text = (label, bytes) => `${label} `.padEnd(bytes, 'and then some more ');
const commandMs = ({ bench, home }, ...args) =>
  elapsedMs(() => promisify(execFile)(process.execPath, [BIN, ...args, '--home', home], { env: bench.env, maxBuffer: 64 * MIB }));

function storedMib({ home }) {
  const files = readdirSync(home).filter((file) => file.startsWith('saidso.db'));
  return files.reduce((sum, file) => sum + statSync(join(home, file)).size, 0) / MIB;
}

async function withTasks(bench, workers, bytes) {
  const fleet = await (await Fleet.start(bench, `${workers}-${bytes}`)).hire(workers);
  for (const worker of fleet.workers) {
    worker.dispatch = (
      await fleet.client.call('dispatch', { name: worker.name, task: text(worker.name, bytes), short: true })
    ).dispatch.id;
  }
  return fleet;
}

async function longTasks(bench) {
  const [long, short] = [await withTasks(bench, 300, MIB), await withTasks(bench, 300, 2000)];
  const ms = await interleave({ long: () => commandMs(long, 'status'), short: () => commandMs(short, 'status') });
  return [
    ['`status`, 300 workers with tasks of 1 MiB, ms', ms.long, 'tasks of 2 KB', ms.short],
    ["Its daemon's memory, MiB", residentMib(long.pid), 'tasks of 2 KB', residentMib(short.pid)],
  ];
}

/** With a change every 100 ms, so that the page is redrawn as often as it can be. */
async function watched(fleet) {
  const watcher = fleet.bench.spawn([process.execPath, BIN, 'status', '--watch', '--home', fleet.home]);
  const changes = setInterval(() => fleet.lines[0].send(escalation()), 100);
  const cpu = await cpuPercent(fleet.pid, 10_000);
  const memory = residentMib(fleet.pid) + residentMib(watcher.pid);
  clearInterval(changes);
  watcher.kill();
  return { cpu, memory };
}

/** On a terminal, from a few seconds after it opens. Its workers have just called, so the ages that it shows keep changing. */
async function idlePage(fleet) {
  const { bench } = fleet;
  const tmux = (...args) =>
    execFileSync(bench.need('tmux'), ['-f', '/dev/null', '-S', bench.path('tmux'), ...args], {
      env: bench.env,
      encoding: 'utf8',
    });
  await Promise.all(fleet.lines.map((line) => line.send(rpc('heartbeat'))));
  const page = [process.execPath, BIN, 'status', '--watch', '--home', fleet.home];
  const pid = Number(tmux('new-session', '-dP', '-F', '#{pane_pid}', '-x', '160', '-y', '50', ...page));
  try {
    await sleep(10_000);
    if (!/1000 at work/.test(tmux('capture-pane', '-p'))) throw new Error('The page did not open.');
    return await Promise.all([cpuPercent(pid), cpuPercent(fleet.pid)]);
  } finally {
    tmux('kill-server');
  }
}

export async function page(bench) {
  const [own, daemon] = await idlePage(await withTasks(bench, 1000, 2000));
  return [
    ['The page at 160×50 with 1,000 workers, idle: % of a core', own],
    ['Its daemon meanwhile, % of a core', daemon],
  ];
}

async function watching(bench) {
  const [large, small] = [await withTasks(bench, 1000, 100_000), await withTasks(bench, 1000, 2000)];
  const [long, short] = [await watched(large), await watched(small)];
  await small.client.call('tell', { all: true, text: text('news', 100_000), short: true });
  return [
    ['`status --watch`, 1,000 workers with tasks of 100 KB: both processes, MiB', long.memory, 'tasks of 2 KB', short.memory],
    ["Its daemon's CPU, % of a core", long.cpu, 'tasks of 2 KB', short.cpu],
    ['Disk after one `tell --all` of 100 KB to 1,000, MiB', storedMib(small)],
  ];
}

async function amending(bench) {
  const fleet = await withTasks(bench, 1, 2000);
  const [line] = fleet.lines;
  const ask = (question) => line.send(rpc('decision_gate', { question }));
  const timeReaders = async () => (await commandMs(fleet, 'status')) + (await commandMs(fleet, 'log'));
  await ask(`a${' '.repeat(200_000)}b`);
  const spaces = (await interleave({ ms: timeReaders })).ms;
  for (let n = 0; n <= 100; n++)
    await line.send(rpc('worker_done', { outcome: 'succeeded', summary: text(n, 100_000), requestId: newId() }));
  return [
    ['`status` and `log` with 200,000 spaces in a question, ms', spaces],
    ['Disk after 10 MB of amendments, MiB', storedMib(fleet)],
  ];
}

async function pruning(bench) {
  const fleet = await Fleet.start(bench, 'pruned');
  for (let run = 0; run < 200; run++) {
    await fleet.client.call('run_create', { pin: process.pid });
    const worker = (await fleet.hire(1)).workers.at(-1);
    await fleet.ready([worker]);
    await rate([worker.line], 250, escalation);
    await fleet.report(worker);
    await fleet.catchUp();
    await fleet.client.call('wait_ack', { cursor: fleet.cursor });
  }
  await drain(fleet.workers, 200, ({ pid }) => process.kill(pid) && gone(pid));
  const [other, before] = [await Line.to(`${fleet.home}/saidso.sock`), storedMib(fleet)];
  let [longestMs, isOver] = [0, false];
  const pruned = fleet.client.call('prune', { olderThanMs: 0 }).finally(() => (isOver = true));
  for (; !isOver; await sleep(1)) longestMs = Math.max(longestMs, await elapsedMs(() => other.send(rpc('whoami'))));
  if ((await pruned).runs.length < 200) throw new Error('prune left some runs');
  return [
    ['Longest wait of another caller while 200 runs and 50,000 receipts are pruned, ms', longestMs],
    ['Disk after that, MiB', storedMib(fleet), 'before', before],
  ];
}

export async function costs(bench) {
  return [...(await amending(bench)), ...(await pruning(bench)), ...(await longTasks(bench)), ...(await watching(bench))];
}
