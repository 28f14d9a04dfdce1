import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { BIN, cpuMs, elapsedMs, interleave } from './bench.ts';
import { Fleet } from './fleet.ts';

const TASKS = 100;
const ENDED = 50;
const DEFAULTS = 'defaults: { background: true, command: [saidso, done] }';

function planFile(bench, name, jobs, tasks) {
  writeFileSync(bench.path(name), `jobs: ${jobs}\n${DEFAULTS}\ntasks:\n${tasks.map((task) => `  ${task}\n`).join('')}`);
  return bench.path(name);
}

/** Half are queued at once, each with a follower, and one task is after all the rest. */
function largePlan(bench, count) {
  const names = Array.from({ length: count - 1 }, (_, n) => `t${n}`);
  const tasks = names.map((name, n) => `${name}: { task: Do part ${n}.${n % 2 === 1 ? `, after: t${n - 1}` : ''} }`);
  return planFile(bench, `${count}.yaml`, 0, [...tasks, `last: { task: Sum up., after: [${names.join(', ')}] }`]);
}

export async function plans(bench) {
  const { client, home, pid } = await Fleet.start(bench, 'home');
  const env = { ...bench.env, SAIDSO_HOME: home };
  const run = (program, ...args) => promisify(execFile)(program, args, { env });
  const newRun = () => client.call('run_create', { pin: process.pid });
  const small = planFile(
    bench,
    'small.yaml',
    2,
    Array.from({ length: TASKS }, (_, n) => `t${n}: Report.`),
  );
  const { plan, xargs } = await interleave({
    plan: () => newRun().then(() => elapsedMs(() => run(process.execPath, BIN, 'plan', small, '--wait'))),
    xargs: () => elapsedMs(() => run('sh', '-c', `seq ${TASKS} | xargs -n 1 -P 2 node -e 0`)),
  });

  const load = (file, count) => async () => {
    await newRun();
    return (await elapsedMs(() => client.call('plan', { file, env }))) / count;
  };
  // The time of the daemon alone: beside the start of a worker, any growth would hardly show.
  const end = (file) => async () => {
    await newRun();
    let [changedSince, counts] = [(await client.call('plan', { file, env })).tasks.length, {}];
    const before = cpuMs(pid);
    await client.call('run_jobs', { jobs: 1 });
    while ((counts.succeeded ?? 0) < ENDED)
      ({ revision: changedSince, counts } = await client.call('task_list', { changedSince, timeoutMs: 10_000 }));
    const usedMs = cpuMs(pid) - before;
    await client.call('task_cancel', { all: true });
    return usedMs / counts.succeeded;
  };
  const cancel = (file, count) => async () => {
    await newRun();
    await client.call('plan', { file, env });
    return (await elapsedMs(() => client.call('task_cancel', { all: true }))) / count;
  };
  const [thousand, tenThousand] = [largePlan(bench, 1000), largePlan(bench, 10_000)];
  const loading = await interleave({ few: load(thousand, 1000), many: load(tenThousand, 10_000) });
  const ending = await interleave({ few: end(thousand), many: end(tenThousand) });
  const cancelling = await interleave({ few: cancel(thousand, 1000), many: cancel(tenThousand, 10_000) });
  return [
    [`${TASKS} tasks that run \`saidso done\`, two at a time, ms`, plan, '`xargs -P 2 node -e 0`', xargs],
    ['Loading a plan of 10,000, ms for each task', loading.many, 'a plan of 1,000', loading.few],
    ["Launching and ending one task of 10,000, ms of the daemon's time", ending.many, 'one of 1,000', ending.few],
    ['Cancelling a plan of 10,000, ms for each task', cancelling.many, 'a plan of 1,000', cancelling.few],
  ];
}
