import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { until } from '../support/processes.ts';
import { unusedPort } from '../support/sshd.ts';
import { drain } from './bench.ts';
import { newId, TEXT } from './fleet.ts';
import { Line } from './line.ts';

async function linesTo(bench, path, count) {
  const lines = await Promise.all(Array.from({ length: count }, () => Line.to(path)));
  for (const line of lines) bench.defer(() => line.close());
  return lines;
}

export function echoServer(bench, connections) {
  const server =
    "require('net').createServer((s) => s.on('data', (bytes) => s.write(bytes)).on('error', () => {})).listen(process.argv[1])";
  bench.spawn([process.execPath, '-e', server, bench.path('echo.sock')]);
  return linesTo(bench, bench.path('echo.sock'), connections);
}

export function redisServer(bench, name, connections, env) {
  const [folder, socket] = [bench.folder(name), bench.path(`${name}.sock`)];
  const settings = [
    '--port',
    '0',
    '--unixsocket',
    socket,
    '--dir',
    folder,
    '--save',
    '',
    '--appendonly',
    'yes',
    '--appendfsync',
    'always',
  ];
  bench.spawn([bench.need('redis-server'), ...settings], { env });
  return linesTo(bench, socket, connections);
}

export function xadd() {
  return `XADD events * requestId ${newId()} text "${TEXT}"\r\n`;
}

/** Returns a function that starts activities, and then times their completion alone. Each has a workflow to itself, so none waits for a lock. */
export async function temporalServer(bench) {
  const temporal = bench.need(
    'temporal',
    'micromamba create -p ~/.cache/saidso/temporal -c conda-forge temporalio-cli, then add its bin to PATH',
  );
  const folder = bench.folder('temporal');
  execFileSync('npm', ['install', '--prefix', folder, '--ignore-scripts', '--silent', '@temporalio/client@1']);
  const { Connection } = createRequire(`${folder}/`)('@temporalio/client');
  const port = await unusedPort();
  const flags = ['--headless', '--ip', '127.0.0.1', '--port', String(port), '--db-filename', `${folder}/temporal.db`];
  bench.spawn([temporal, 'server', 'start-dev', ...flags], { env: { TEMPORAL_VERSION_CHECK_DISABLED: '1' } });
  const connection = await until('Temporal', () => Connection.connect({ address: `127.0.0.1:${port}` }).catch(() => null));
  bench.defer(() => connection.close());
  const service = connection.workflowService;
  const common = { namespace: 'default', identity: 'bench' };
  const taskQueue = { name: 'bench' };
  await until('its namespace', () => service.describeNamespace(common).catch(() => null));

  const poll = (call) => connection.withDeadline(Date.now() + 60_000, call);

  // A new queue each round, so that the workflow tasks that completions cause are not handed to us.
  async function startActivity(workflows) {
    const workflowId = newId();
    await service.startWorkflowExecution({
      ...common,
      workflowId,
      requestId: workflowId,
      workflowType: { name: 'w' },
      taskQueue: workflows,
    });
    const { taskToken } = await poll(() => service.pollWorkflowTaskQueue({ ...common, taskQueue: workflows }));
    const activity = { activityId: '1', activityType: { name: 'a' }, taskQueue, startToCloseTimeout: { seconds: 3600 } };
    await service.respondWorkflowTaskCompleted({
      ...common,
      taskToken,
      commands: [{ commandType: 1, scheduleActivityTaskCommandAttributes: activity }],
    });
    return (await poll(() => service.pollActivityTaskQueue({ ...common, taskQueue }))).taskToken;
  }

  return async (count, concurrency) => {
    const [tokens, workflows] = [[], { name: newId() }];
    await drain(Array(count).fill(), 16, async () => tokens.push(await startActivity(workflows)));
    const result = { payloads: [{ data: Buffer.from(TEXT) }] };
    return drain(tokens, concurrency, (taskToken) => service.respondActivityTaskCompleted({ ...common, taskToken, result }));
  };
}
