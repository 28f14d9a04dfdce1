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

const FILES = 100;
const CLEANING_MS = 1000;

const TIMER = `const bench = require('net').connect(process.argv[1]).on('close', () => process.exit());
require('readline').createInterface({ input: bench }).on('line', (line) => {
  const [[program, ...args], start] = [JSON.parse(line), performance.now()];
  const { status, stdout } = require('child_process').spawnSync(program, args);
  bench.write(JSON.stringify({ ms: performance.now() - start, status, output: String(stdout) }) + '\\n');
})`;

function repositoryOf(bench, folders) {
  const path = bench.folder(`repo-${folders}`);
  for (let folder = 0; folder < folders; folder++) {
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
  const done = async (check) => {
    const { dispatch } = await client.call('dispatch', { name, task: 'Change ten files', check, env: bench.env });
    return time(process.execPath, BIN, 'done', 'All green', '--json', '--dispatch', dispatch.id);
  };
  return { ...worker, time, done };
}

export async function snapshots(bench) {
  const [cwd, fleet] = [repositoryOf(bench, 500), await Fleet.start(bench, 'home')];
  const [own, plain] = [
    await timedWorker(bench, fleet, 'own', { cwd, worktree: true }),
    await timedWorker(bench, fleet, 'plain', { cwd }),
  ];
  const other = await Line.to(`${fleet.home}/saidso.sock`);
  const edit = () => {
    for (let folder = 0; folder < 10; folder++) appendFileSync(join(own.worktree.path, `d${folder * 50}/f0`), 'more\n');
  };
  const report = async (check) => {
    edit();
    const { ms, output } = await own.done(check);
    if (JSON.parse(output).dispatch.changes.fileCount !== 10) throw new Error('The snapshot missed a change');
    return ms;
  };
  // A clean checkout is cleaned after its check, which must not count towards whatever is timed next.
  const checked = async () => {
    const ms = await report('true');
    await sleep(CLEANING_MS);
    return ms;
  };
  const longestWait = async () => {
    let [longestMs, isOver] = [0, false];
    const reporting = checked().finally(() => (isOver = true));
    for (; !isOver; await sleep(1)) longestMs = Math.max(longestMs, await elapsedMs(() => other.send(rpc('whoami'))));
    return reporting.then(() => longestMs);
  };
  // git reads every file that is as new as its index, until it has written the index a second later.
  await sleep(1100);
  const { status, without, done, withCheck, waitMs } = await interleave(
    {
      status: async () => (await own.time('git', 'status')).ms,
      without: async () => (await plain.done()).ms,
      done: () => report(),
      withCheck: checked,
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
    ['The same with the check `true`, ms', withCheck, '`git status`', status],
    ['Longest wait of another caller during that report, ms', waitMs],
  ];
}

export async function worktrees(bench) {
  const { client } = await Fleet.start(bench, 'home');
  const rows = [];
  let count = 0;
  for (const folders of [10, 100, 500]) {
    const cwd = repositoryOf(bench, folders);
    const timed = (work) => {
      // Files that an earlier round left unwritten would slow this one.
      execFileSync('sync');
      return elapsedMs(work);
    };
    const start = (worktree) =>
      timed(() =>
        client.call('start', { name: `w${count++}`, command: ['true'], background: true, env: bench.env, cwd, worktree }),
      );
    const add = () => execFileSync('git', ['worktree', 'add', '-q', bench.path(`w${count++}`)], { cwd, env: bench.env });
    const { own, plain, git } = await interleave({ own: () => start(true), plain: () => start(false), git: () => timed(add) });
    rows.push([
      `What a worktree of ${(folders * FILES).toLocaleString('en')} files adds to a start, ms`,
      own - plain,
      '`git worktree add`',
      git,
    ]);
  }
  return rows;
}
