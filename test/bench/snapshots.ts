import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { BIN, elapsedMs, interleave, ROUNDS } from './bench.ts';
import { Fleet } from './fleet.ts';
import { Line, rpc } from './line.ts';

const [FOLDERS, FILES] = [500, 100];

const TIMER = `const bench = require('net').connect(process.argv[1]).on('close', () => process.exit());
require('readline').createInterface({ input: bench }).on('line', (line) => {
  const [[program, ...args], start] = [JSON.parse(line), performance.now()];
  const { status, stdout } = require('child_process').spawnSync(program, args);
  bench.write(JSON.stringify({ ms: performance.now() - start, status, output: String(stdout) }) + '\\n');
})`;

function largeRepository(bench) {
  const path = bench.folder('repo');
  for (let folder = 0; folder < FOLDERS; folder++) {
    mkdirSync(join(path, `d${folder}`));
    for (let file = 0; file < FILES; file++) writeFileSync(join(path, `d${folder}/f${file}`), `${folder} ${file}\n`);
  }
  const script =
    'git init -q && git add -A && git -c gc.auto=0 -c user.name=b -c user.email=b@localhost commit -qm first && git gc -q';
  execFileSync('sh', ['-c', script], { cwd: path, env: bench.env });
  return path;
}

/** Starts a worker, and returns how to time a command of its own. */
async function timedWorker(bench, { client }, name, params) {
  const server = createServer().listen(bench.path(name));
  const arrival = once(server, 'connection');
  const command = [process.execPath, '-e', TIMER, bench.path(name)];
  const { worker } = await client.call('start', { name, command, background: true, env: bench.env, ...params });
  const [socket] = await arrival;
  bench.defer(() => server.close() && socket.destroy());
  const replies = createInterface({ input: socket })[Symbol.asyncIterator]();
  const time = async (...argv) => {
    socket.write(`${JSON.stringify(argv)}\n`);
    const reply = JSON.parse((await replies.next()).value);
    if (reply.status !== 0) throw new Error(reply.output);
    return reply;
  };
  const done = async () => {
    const { dispatch } = await client.call('dispatch', { name, task: 'Change ten files' });
    return time(process.execPath, BIN, 'done', 'All green', '--json', '--dispatch', dispatch.id);
  };
  return { ...worker, time, done };
}

export async function snapshots(bench) {
  const [cwd, fleet] = [largeRepository(bench), await Fleet.start(bench, 'home')];
  const [own, plain] = [
    await timedWorker(bench, fleet, 'own', { cwd, worktree: true }),
    await timedWorker(bench, fleet, 'plain', { cwd }),
  ];
  const other = await Line.to(`${fleet.home}/saidso.sock`);
  const edit = () => {
    for (let folder = 0; folder < 10; folder++) appendFileSync(join(own.worktree.path, `d${folder * 50}/f0`), 'more\n');
  };
  const report = async () => {
    edit();
    const { ms, output } = await own.done();
    if (JSON.parse(output).dispatch.changes.fileCount !== 10) throw new Error('The snapshot missed a change');
    return ms;
  };
  const longestWait = async () => {
    let [longestMs, isOver] = [0, false];
    const reporting = report().finally(() => (isOver = true));
    for (; !isOver; await sleep(1)) longestMs = Math.max(longestMs, await elapsedMs(() => other.send(rpc('whoami'))));
    return reporting.then(() => longestMs);
  };
  // git reads every file that is as new as its index, until it has written the index a second later.
  await sleep(1100);
  const { status, without, done, waitMs } = await interleave(
    {
      status: async () => (await own.time('git', 'status')).ms,
      without: async () => (await plain.done()).ms,
      done: report,
      waitMs: longestWait,
    },
    ROUNDS * 5,
  );
  return [
    [
      '`saidso done` with 10 of 50,000 files changed, ms',
      done,
      'twice `git status`, and a `done` with no worktree',
      2 * status + without,
    ],
    ['`git status` there, ms', status],
    ['Longest wait of another caller during that snapshot, ms', waitMs],
  ];
}
