import { expect } from 'vitest';
import { planFile, read } from '../support/plans.ts';
import { until } from '../support/processes.ts';
import { test } from '../support/world.ts';
import { crashing, serve, withDatabase } from './support/daemons.ts';
import { IS_LONG, LONG_TIMEOUT } from './support/scale.ts';

const MOMENTS = ['write', 'sync', 'synced', 'any time'];
const KILLS = IS_LONG ? 200 : 12;
const JOBS = 3;

/** A worker that starts no daemon, so that each one is the test's own. It tries until one takes its report. */
const WORKER = `echo "+ $0" >> trace
[ "$1" = flaky ] && [ ! -e "tried.$0" ] && { touch "tried.$0"; echo "- $0" >> trace; exit 1; }
echo "- $0" >> trace
report='{"jsonrpc": "2.0", "id": 1, "method": "brief"}'
until id=$(echo "$report" | socat -t 30 - "UNIX:$SAIDSO_HOME/saidso.sock" | jq -er .result.dispatch.id); do [ -d "$PWD" ] || exit; sleep 0.05; done
report='{"jsonrpc": "2.0", "id": 1, "method": "worker_done", "params": {"outcome": "succeeded", "dispatch": "'$id'"}}'
until echo "$report" | socat -t 30 - "UNIX:$SAIDSO_HOME/saidso.sock" | grep -q '"result"'; do [ -d "$PWD" ] || exit; sleep 0.05; done`;

test(
  'launched-once, launched-in-order, launched-within-the-limit, no-task-waits-for-ever: kill -9 at each moment of a commit',
  LONG_TIMEOUT,
  async ({ world }) => {
    for (const program of ['socat', 'jq']) world.need(program, `sudo apt-get install ${program}`);
    const [coordinator] = await world.team();
    const names = Array.from({ length: 4 * KILLS }, (_, n) => `t${n}`);
    const isFlaky = (n) => n % 5 === 2;
    const tasks = names.map((name, n) => ({
      task: 'a task',
      background: true,
      command: ['sh', '-c', WORKER, name, isFlaky(n) ? 'flaky' : 'sound'],
      after: [n - 5, n - 7].filter((earlier) => earlier >= 0).map((earlier) => names[earlier]),
      retries: 1,
    }));
    tasks[0].command[2] = `until [ -e go ]; do [ -d "$PWD" ] || exit; sleep 0.05; done\n${WORKER}`;
    await coordinator.saidso(
      'plan',
      planFile(world, { jobs: JOBS, tasks: Object.fromEntries(names.map((name, n) => [name, tasks[n]])) }),
    );
    await world.killDaemon();
    await coordinator.run(['touch', 'go']);

    const count = (sql) => withDatabase(world, (sqlite) => sqlite.prepare(sql).pluck().get());
    for (let kill = 0; kill < KILLS; kill++) {
      const moment = MOMENTS[kill % MOMENTS.length];
      const before = count('SELECT count(*) FROM dispatches');
      const { child, exited } = await serve(world, { env: crashing(world, moment, 2 + ((kill * 5) % 11)) });
      if (moment === 'any time') {
        await until('a launch', () => count('SELECT count(*) FROM dispatches') > before);
        child.kill('SIGKILL');
      }
      expect(await exited).toBe('SIGKILL');
      expect(count("SELECT count(*) FROM tasks WHERE state = 'running'")).toBeLessThanOrEqual(JOBS);
    }
    // The kills fell while the plan was at work.
    expect(count("SELECT count(*) FROM tasks WHERE state = 'succeeded'")).toSatisfy((done) => done > 0 && done < names.length);

    await coordinator.saidso('results', '--wait');
    const trace = read(world, 'trace').trim().split('\n');
    for (const [n, name] of names.entries()) {
      expect(
        trace.filter((line) => line === `+ ${name}`),
        name,
      ).toHaveLength(isFlaky(n) ? 2 : 1);
      for (const earlier of tasks[n].after) expect(trace.lastIndexOf(`- ${earlier}`)).toBeLessThan(trace.indexOf(`+ ${name}`));
    }
    expect(count('SELECT count(*) FROM dispatches')).toBe(trace.length / 2);
    expect(await coordinator.events('run_settled')).toHaveLength(1);
  },
);
