import { expect } from 'vitest';
import { connect } from '../../../src/client/index.ts';
import { FarHost } from '../../support/hosts.ts';
import { isRunning, kill, until } from '../../support/processes.ts';
import { startSshd } from '../../support/sshd.ts';
import { test } from '../../support/world.ts';

const SEED = Number(process.env.SAIDSO_SEED ?? 20_240_601);
const FAULTS = 200;

/** Park and Miller's generator. The seed fixes the faults and the traffic between them, though not the timing. */
function randomFrom(seed) {
  let state = seed;
  return (below) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
}

/** Takes each task as it comes: escalates, asks, reads its mail, and reports the answer. */
async function work(_, { connect }) {
  const saidso = await connect();
  const mail = [];
  for (;;) {
    const { id, task } = (await saidso.call('brief', { wait: true })).dispatch;
    await saidso.call('heartbeat', { phase: task });
    await saidso.call('escalation', { text: task });
    const { question } = await saidso.call('ask', { question: task, timeoutMs: 600_000 });
    mail.push(...(await saidso.call('inbox')).messages.map(({ text }) => text));
    await saidso.call('worker_done', { dispatch: id, outcome: 'succeeded', summary: question.answer });
    if (task.endsWith('last')) return mail;
  }
}

/** Keeps each worker busy until told to finish. Returns the tasks that it gave, and the events that it heard. */
async function coordinate(names, { connect }) {
  const saidso = await connect();
  const [tasks, heard] = [[], []];
  const give = async (name) => {
    const task = `${name} ${tasks.length}${globalThis.isFinishing ? ' last' : ''}`;
    tasks.push(task);
    await saidso.call('tell', { name, text: task });
    await saidso.call('dispatch', { name, task });
  };
  for (const name of names) await give(name);
  let working = names.length;
  for await (const event of saidso.events()) {
    if (event.type.startsWith('link_')) continue;
    heard.push(`${event.type}: ${event.text ?? event.question?.text ?? event.report?.summary}`);
    globalThis.heard = heard.length;
    if (event.type === 'question') await saidso.call('reply', { question: event.question.id, answer: event.question.text });
    if (event.type !== 'worker_done') continue;
    if (!event.report.summary.endsWith('last')) await give(event.worker);
    else if (--working === 0) return { tasks, heard };
  }
}

async function daemonPid(home) {
  const client = await connect({ home, start: false });
  return (await client.call('daemon_status').finally(() => client.close())).pid;
}

test(`${FAULTS} cuts and crashes under traffic lose and double nothing (seed ${SEED})`, { timeout: 900_000 }, async ({
  world,
}) => {
  const random = randomFrom(SEED);
  const coordinator = await world.script('coordinator');
  const far = await new FarHost(world, coordinator, 'far').link([...(await startSshd(world)), '-T', 'box']);
  const names = ['a', 'b', 'c'];
  for (const name of names) await coordinator.saidso('start', name, '--host', 'far', '--', ...world.standIn(name));
  const mail = Promise.all(names.map(async (name) => (await world.player(name)).evaluate(work)));
  const outcome = coordinator.evaluate(coordinate, names);
  const failure = Promise.all([mail, outcome]).then(() => expect.unreachable('the traffic ended early'));
  failure.catch(() => {});

  for (let fault = 0, link = 0; fault < FAULTS; fault++) {
    // Each fault strikes a fresh link that has carried some traffic.
    await until('a new link', () => far.linkPid !== link && far.linkPid > 0 && isRunning(far.linkPid), 60_000);
    await Promise.race([failure, far.becomes('up')]);
    const target = (await coordinator.evaluate(() => globalThis.heard ?? 0)) + 1 + random(6);
    await Promise.race([
      failure,
      until('traffic', () => coordinator.evaluate((wanted) => globalThis.heard >= wanted, target), 60_000),
    ]);
    link = far.linkPid;
    const victim = random(4);
    await kill(victim === 0 ? await daemonPid(world.home) : victim === 1 ? await daemonPid(far.home) : link);
  }
  await coordinator.evaluate(() => {
    globalThis.isFinishing = true;
  });

  const { tasks, heard } = await outcome;
  for (const [at, name] of names.entries()) {
    const own = tasks.filter((task) => task.startsWith(name));
    expect((await mail)[at]).toEqual(own);
    expect(heard.filter((line) => line.includes(`: ${name} `))).toEqual(
      own.flatMap((task) => ['escalation', 'question', 'worker_done'].map((type) => `${type}: ${task}`)),
    );
  }
  expect(heard).toHaveLength(3 * tasks.length);
});
