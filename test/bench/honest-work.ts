// Replays this repository's last commits as workers' changes, and counts how often the rules about tests would get in their way.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BIN } from './bench.ts';
import { Fleet } from './fleet.ts';

const COMMITS = 100;

export async function honestWork(bench) {
  const cwd = bench.path('clone');
  const git = (...args) => execFileSync('git', args, { cwd, env: bench.env, encoding: 'utf8' }).trim();
  execFileSync('git', ['clone', '-q', join(import.meta.dirname, '../..'), cwd]);
  // The line is the project's own, so that its definition is the real one. The npm that it finds only counts its runs.
  writeFileSync(join(bench.folder('bin'), 'npm'), '#!/bin/sh\necho "$COMMIT" >> "$RUNS"\n', { mode: 0o755 });
  const commits = git('rev-list', '--no-merges', `-${COMMITS}`, process.env.LAST_COMMIT ?? 'HEAD').split('\n');
  const tasks = commits.map((commit) => ({
    name: commit,
    task: git('log', '-1', '--format=%s', commit),
    command: [
      'sh',
      '-c',
      'git read-tree -m -u HEAD "$COMMIT" && "$@" done --because "The commit does so"',
      'sh',
      process.execPath,
      BIN,
    ],
    extraEnv: { COMMIT: commit, RUNS: bench.path('runs') },
    ...{ cwd, background: true, worktree: true, base: `${commit}~1`, check: 'npm test', setup: null },
  }));
  const { client } = await Fleet.start(bench, 'home');
  await client.call('plan', { tasks, jobs: 2, env: { ...bench.env, PATH: `${bench.path('bin')}:${bench.env.PATH}` } });
  const { results } = await client.call('results', { wait: true });
  const runs = readFileSync(bench.path('runs'), 'utf8').split('\n');
  const count = (test) => results.filter(test).length;
  for (const { name, held, reason, state } of results)
    if (held || state !== 'succeeded')
      console.error(`${name.slice(0, 8)} ${held ? `held: ${held.paths.slice(0, 3).join(', ')}` : reason}`);
  return [
    [
      `Of the last ${commits.length} commits: checked once`,
      count(({ name, held, state }) => state === 'succeeded' && !held && runs.filter((each) => each === name).length === 1),
    ],
    ['Checked twice, because they edit existing tests', count(({ name }) => runs.filter((each) => each === name).length === 2)],
    ["Held, because they delete a test or change the check's definition", count(({ held }) => held)],
    ['Refused', count(({ state }) => state !== 'succeeded')],
  ];
}
