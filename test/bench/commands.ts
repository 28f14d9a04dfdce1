import { once } from 'node:events';
import { BIN, interleave, ROUNDS } from './bench.ts';
import { Fleet } from './fleet.ts';

const TIMER = `process.on('message', ({ args, input }) => {
  const start = performance.now();
  const { status, stderr } = require('child_process').spawnSync(process.execPath, args, { input });
  process.send({ ms: performance.now() - start, failure: status === 0 ? null : String(stderr) });
})`;

export async function commands(bench) {
  const fleet = await Fleet.start(bench, 'home');
  const agent = bench.spawn([process.execPath, '-e', TIMER], {
    env: { SAIDSO_HOME: fleet.home },
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const worker = { name: 'agent' };
  await fleet.client.call('adopt', { name: worker.name, pid: agent.pid });
  const time = async (args, input = '') => {
    agent.send({ args, input });
    const [{ ms, failure }] = await once(agent, 'message');
    if (failure !== null) throw new Error(failure);
    return ms;
  };
  const toolUse = JSON.stringify({
    session_id: 's',
    cwd: '/',
    hook_event_name: 'PostToolUse',
    tool_name: 'Read',
    tool_input: {},
    tool_response: {},
  });
  const { node, ...verbs } = await interleave(
    {
      node: () => fleet.give(worker).then(() => time(['-e', '0'])),
      heartbeat: () => time([BIN, 'heartbeat', '--phase', 'testing']),
      hook: () => time([BIN, 'hook', 'claude'], toolUse),
      done: () => time([BIN, 'done', 'All green', '--dispatch', worker.dispatch]).finally(() => delete worker.dispatch),
    },
    ROUNDS * 15,
  );
  return Object.entries(verbs).map(([verb, ms]) => [`\`saidso ${verb}\` as a whole process, ms`, ms, '`node -e 0`', node]);
}
