// The landing queue, beside a loop of `git merge` and the check.
import { execFile, execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { BIN, elapsedMs, interleave, median } from './bench.ts';
import { Fleet } from './fleet.ts';
import { rpc } from './line.ts';

const IDENTITY = '[user]\nname = bench\nemail = bench@localhost\n';

export async function landing(bench) {
  writeFileSync(bench.path('.gitconfig'), IDENTITY);
  const { client, waiter } = await Fleet.start(bench, 'home');
  const { env } = bench;
  let round = 0;

  /** A repository, and a run of this many tasks that have succeeded and been closed. */
  async function finished(count) {
    const cwd = bench.folder(`repo${count}`);
    const git = (...words) => execFileSync('git', words, { cwd, env, encoding: 'utf8' }).trim();
    git('init', '-q', '-b', 'main');
    git('commit', '-q', '--allow-empty', '-m', 'Begin');
    const { id: run } = (await client.call('run_create', { pin: process.pid })).run;
    const names = Array.from({ length: count }, (_, n) => `t${n}`);
    const command = (name) => ['sh', '-c', `echo ${name} > ${name}; "$@" done`, 'sh', process.execPath, BIN];
    await client.call('plan', {
      tasks: names.map((name) => ({
        name,
        task: `Write ${name}`,
        command: command(name),
        cwd,
        background: true,
        worktree: true,
      })),
      jobs: 2,
      env,
    });
    const { results } = await client.call('results', { wait: true });
    await client.call('close', { all: true });
    const base = git('rev-parse', 'HEAD');
    // A new first commit gives each round files that no check has passed on.
    const reset = () => {
      git('reset', '-q', '--hard', base);
      writeFileSync(`${cwd}/round`, `${round++}\n`);
      git('add', 'round');
      git('commit', '-qm', 'A round');
      writeFileSync(bench.path('runs'), '');
    };
    const land =
      (check, lands = count) =>
      async () => {
        reset();
        return elapsedMs(async () => {
          const { merged } = await client.call('merge', { names, check, cwd, env, run });
          if (merged.length !== lands) throw new Error(`${merged.length} of ${count} landed`);
        });
      };
    const loop = (check) => async () => {
      reset();
      const line = `for commit; do git merge -q --no-edit $commit && { ${check}; } || exit; done`;
      return elapsedMs(() =>
        promisify(execFile)('sh', ['-c', line, 'sh', ...results.map(({ proof }) => proof.changes.commit)], { cwd, env }),
      );
    };
    return { land, loop };
  }

  const counted = `echo >> ${bench.path('runs')}`;
  const runs = () => readFileSync(bench.path('runs'), 'utf8').length;
  const sixteen = await finished(16);
  const { loop, queue } = await interleave({ loop: sixteen.loop('sleep 1'), queue: sixteen.land(`${counted}; sleep 1`) });
  const soundRuns = runs();
  const badRuns = [];
  for (let bad = 0; bad < 16; bad++) badRuns.push(await sixteen.land(`${counted}; test ! -e t${bad}`, 15)().then(runs));

  const [few, many] = [await finished(20), await finished(200)];
  const each = await interleave({ few: few.land('true'), many: many.land('true') });
  const waits = [];
  while (waits.length < 3) {
    let [longest, isOver] = [0, false];
    const landed = many
      .land('true')()
      .finally(() => (isOver = true));
    for (; !isOver; await sleep(2)) longest = Math.max(longest, await elapsedMs(() => waiter.send(rpc('whoami', {}))));
    await landed;
    waits.push(longest);
  }
  return [
    ['Sixteen sound tasks under a check of one second, ms', queue, 'a loop of `git merge` and the check', loop],
    ['Runs of that check', soundRuns],
    ['Runs with one bad task, wherever it is: the most', Math.max(...badRuns)],
    ['Landing 200 tasks, ms for each', each.many / 200, '20 tasks', each.few / 20],
    ['Longest wait of another caller while 200 land, ms', median(waits)],
  ];
}
