// shell-calls.ts AGENT BIN: prints the time from the model's shell call to the agent's next request, with saidso and without.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { AGENTS, MAY_WRITE, PORT } from '../real-agents/agents.ts';
import { Model } from '../real-agents/model.ts';
import { gone } from '../support/processes.ts';
import { Bench, interleave, median } from './bench.ts';
import { Fleet } from './fleet.ts';

const CALLS = 15;
const WARMING = 3;
const ROUND_MS = 60_000;
const HEADLESS = { claude: '-p', codex: 'exec', gemini: '-p' };

const [agent, bin] = process.argv.slice(2);
const bench = new Bench();
const model = new Model({ host: '127.0.0.1', port: PORT });

/** Resolves to the median, and to the request that is still open. */
function timeCalls() {
  const times = [];
  let [calls, calledAt] = [0, 0];
  return new Promise((resolve, reject) => {
    model.onTurn = (turn, arrivedAt) => {
      // Only a call whose output came back is known to have run.
      if (turn.news.includes(`said-${calls}-so`)) times.push(arrivedAt - calledAt);
      if (calls > 2 * (WARMING + CALLS)) return reject(new Error(`The calls do not run: ${turn.news}`));
      if (times.length === WARMING + CALLS) {
        model.onTurn = (later) => later.say('Done.');
        return resolve([median(times.slice(WARMING)), turn]);
      }
      calledAt = performance.now();
      // Gemini takes the same call, over and over, for a loop.
      turn.call(...AGENTS[agent].shell(`printf said-%s-so ${++calls}`));
    };
    setTimeout(reject, ROUND_MS, new Error(`${agent} stalled after ${calls} calls.`));
  });
}

try {
  const cwd = bench.folder('project');
  Object.assign(bench.env, { PATH: `${bin}:${bench.env.PATH}`, TMPDIR: bench.folder('tmp'), SHELL: '/bin/bash' });
  execFileSync(bench.need('git'), ['init', '-q', cwd], { env: bench.env });
  AGENTS[agent].configure(bench, cwd);
  const { client } = await Fleet.start(bench, 'home');

  const alone = async () => {
    const timing = timeCalls();
    const exit = once(bench.spawn([agent, HEADLESS[agent], 'Work', ...MAY_WRITE[agent]], { cwd }), 'exit');
    const [ms, turn] = await timing;
    turn.say('Done.');
    await exit;
    return ms;
  };
  const wired = (variables) => async () => {
    await client.call('run_create', { pin: process.pid });
    const timing = timeCalls();
    const launch = { agent, command: MAY_WRITE[agent], background: true, cwd, env: { ...bench.env, ...variables } };
    const { worker, dispatch } = await client.call('start', { name: 'api', task: 'Work', ...launch });
    const [ms, turn] = await timing;
    const { lastHeartbeatAt } = (await client.call('dispatch_show', { dispatch: dispatch.id })).dispatch;
    if (!lastHeartbeatAt) throw new Error('No hook reached the daemon.');
    turn.say('Done.');
    await gone(worker.pid);
    return ms;
  };
  const byCommand = agent !== 'gemini' && { byCommand: wired({ SAIDSO_HOOKS: 'command' }) };
  console.log(JSON.stringify(await interleave({ alone, wired: wired({}), ...byCommand })));
} finally {
  model.close();
  await bench.close();
}
process.exit();
