// What it costs to send a repository of 200 MB over a real sshd, and to bring as large a change back.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../dist/client.js';
import { quote } from '../../protocol/commands.ts';
import { gone } from '../support/processes.ts';
import { startSshd } from '../support/sshd.ts';
import { BIN, elapsedMs, median, residentMib } from './bench.ts';
import { Fleet } from './fleet.ts';
import { rpc } from './line.ts';

const [FILES, FILE_BYTES] = [2000, 100_000];

function commitAll(bench, cwd) {
  for (const words of [
    ['add', '-A'],
    ['-c', 'user.name=b', '-c', 'user.email=b@localhost', 'commit', '-qm', 'A commit'],
  ])
    execFileSync('git', words, { cwd, env: bench.env });
}

/** The time until the home shows a heartbeat of a far worker, and then its report. */
async function delaysOf(fleet, worker) {
  await fleet.ready([worker]);
  const [{ dispatch: id }, phase] = [worker, String(performance.now())];
  const shown = async (send, isThere) => {
    await send();
    while (!isThere((await fleet.client.call('dispatch_show', { dispatch: id, short: true })).dispatch)) await sleep(5);
  };
  const beat = () => worker.line.send(rpc('heartbeat', { phase, dispatch: id }));
  return [
    await elapsedMs(() => shown(beat, (dispatch) => dispatch.phase === phase)),
    await elapsedMs(() =>
      shown(
        () => fleet.report(worker),
        ({ state }) => state === 'succeeded',
      ),
    ),
  ];
}

async function round(bench, ssh, cwd, name) {
  const fleet = await Fleet.start(bench, name);
  const far = { name: 'far', home: bench.path(`${name}-far`) };
  const relay = [process.execPath, BIN, 'relay', '--home', far.home].map(quote).join(' ');
  await fleet.client.call('link_add', { name: 'far', command: [...ssh, '-T', 'box', relay] });
  const farClient = await connect({ home: far.home, start: false });
  const pids = [fleet.pid, (await farClient.call('daemon_status')).pid];
  const [worker] = (await fleet.hire(1, far)).workers;
  await delaysOf(fleet, worker);
  const before = pids.map(residentMib);
  const stateOf = async (task) => (await fleet.client.call('task_list')).tasks.find((each) => each.name === task).state;

  async function measure(task, line) {
    const command = ['sh', '-c', `${line}; "$@" done --timeout 10m`, 'sh', process.execPath, BIN];
    const peaks = pids.map(residentMib);
    const sampler = setInterval(() => {
      for (const [at, pid] of pids.entries()) peaks[at] = Math.max(peaks[at], residentMib(pid));
    }, 10);
    const delays = [];
    const ms = await elapsedMs(async () => {
      const tasks = [{ name: task, task: 't', command, host: 'far', worktree: true }];
      await fleet.client.call('plan', { tasks, cwd, env: bench.env });
      for (let state = ''; state !== 'succeeded'; await sleep(100)) {
        delays.push(...(await delaysOf(fleet, worker)));
        state = await stateOf(task);
        if (state === 'failed') throw new Error(`${task} failed`);
      }
    });
    clearInterval(sampler);
    const sent = readFileSync(join(fleet.home, 'saidso.log'), 'utf8').match(/\d+(?=,"msg":"commits sent")/g);
    return {
      seconds: ms / 1000,
      delay: Math.max(...delays),
      home: peaks[0] - before[0],
      far: peaks[1] - before[1],
      sent: Number(sent.at(-1)),
    };
  }

  try {
    const first = await measure('first', 'echo a > a');
    appendFileSync(join(cwd, 'notes'), `${name}\n`);
    commitAll(bench, cwd);
    const second = await measure('second', 'echo b > b');
    const back = await measure('back', `head -c ${FILES * FILE_BYTES} /dev/urandom | split -a 3 -b ${FILE_BYTES} - new-`);
    return { first, second, back };
  } finally {
    // First the home, or it would start the far daemon again.
    for (const client of [fleet.client, farClient]) await gone((await client.call('daemon_stop')).pid);
    rmSync(far.home, { recursive: true });
  }
}

export async function bundles(bench) {
  const [ssh, cwd] = [await startSshd(bench), bench.folder('repo')];
  execFileSync('git', ['init', '-q'], { cwd, env: bench.env });
  for (let at = 0; at < FILES; at++) writeFileSync(join(cwd, `file-${at}`), randomBytes(FILE_BYTES));
  commitAll(bench, cwd);
  const rounds = [];
  while (rounds.length < 3) rounds.push(await round(bench, ssh, cwd, `home${rounds.length}`));
  const of = (task, key) => median(rounds.map((each) => each[task][key]));
  const costs = (task) => [
    ["Added memory of the home's daemon, at its peak, MiB", of(task, 'home')],
    ["Of the far host's, MiB", of(task, 'far')],
    ['Longest delay of a heartbeat or a report on that link meanwhile, ms', of(task, 'delay')],
  ];
  return [
    ['The first task on a host, in a repository of 200 MB: sent, MB', of('first', 'sent') / 1e6],
    ['Its whole time, s', of('first', 'seconds')],
    ...costs('first'),
    ['The second, one small commit later: sent, bytes', of('second', 'sent')],
    ['Its whole time, s', of('second', 'seconds')],
    ['A task whose change is 200 MB: its whole time, s', of('back', 'seconds')],
    ...costs('back'),
  ];
}
