import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { LIMITS } from '../../protocol/limits.ts';
import { gone, kill, until } from '../support/processes.ts';
import { awaiting, refusalsOn, sandbox, startScript, touch, whileStalled } from '../support/scenes.ts';
import { ROOT, test } from '../support/world.ts';
import { limit } from './support/usage.ts';

const OWN_PIDS = ['--unshare-pid', '--proc', '/proc'];

function notes(world) {
  const folder = join(world.home, 'undelivered');
  return existsSync(folder) ? readdirSync(folder) : [];
}

/** The report settled nothing, the coordinator was told of it, and `accept` takes it. */
async function expectKept(coordinator, worker, text) {
  const [refusal, ...others] = await refusalsOn(coordinator, worker);
  expect([refusal.text, others, (await coordinator.dispatchOf(worker)).settledBy]).toEqual([text, [], null]);
  expect((await coordinator.events('report_refused')).map((event) => event.refusal.id)).toContain(refusal.id);
  const { dispatch } = await coordinator.saidso('accept', refusal.id);
  expect(dispatch).toMatchObject({ id: worker.dispatch, settledBy: 'coordinator', report: { summary: text } });
  return refusal;
}

test('reports-wait: for a daemon that a sandboxed worker may not start', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  world.saidso(['daemon', 'stop']);
  const reporting = api.run(sandbox(world, ...OWN_PIDS, 'saidso', 'done', 'real work'));
  await until('the note', () => notes(world).length > 0);
  expect(world.daemon().running).toBe(false);
  await coordinator.saidso('status');
  expect((await reporting).status).toBe(0);
  expect([await coordinator.dispatchOf(api), notes(world)]).toMatchObject([{ state: 'succeeded', refusals: [] }, []]);
});

test('reports-wait: for room on the disk, which a stop does not need', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const stubborn = await startScript(coordinator, 'stubborn', `trap '' TERM; saidso heartbeat; ${awaiting(world, 'never')}`);
  await coordinator.sees(stubborn, 'ready');
  const { pid } = world.daemon();
  limit(world, pid, '--fsize=1:');
  const reporting = api.saidso('done', 'real work');
  expect((await coordinator.refused('storage_failed', 'stop', 'stubborn', '--grace', '1s')).message).toContain('has exited');
  await gone(stubborn.pid);
  limit(world, pid, '--fsize=unlimited:');
  expect((await reporting).dispatch.state).toBe('succeeded');
  await coordinator.sees(stubborn, 'stopped');
  expect((await coordinator.events()).map(({ type }) => type)).toEqual(['worker_done']);
});

test('lost-reports-are-shown: one that no room was found for, with no note either', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const { pid } = world.daemon();
  limit(world, pid, '--fsize=1:');
  expect((await api.run(['sh', '-c', 'ulimit -f 0; saidso done "real work" --timeout 0'])).stderr).toMatch(/^storage_failed/);
  await kill(api.pid);
  expect(notes(world)).toEqual([]);
  limit(world, pid, '--fsize=unlimited:');
  await coordinator.sees(api, 'exited');
  expect((await expectKept(coordinator, api, 'real work')).code).toBe('storage_failed');
});

test('lost-reports-are-shown: on the task that it was sent for, and not on the next', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const note = {
    params: { outcome: 'succeeded', summary: 'late', hint: { worker: (await coordinator.dispatchOf(api)).workerId } },
  };
  Object.assign(note, { sentAt: Date.now(), until: 0 });
  await coordinator.saidso('abandon', 'api');
  const { dispatch } = await coordinator.saidso('dispatch', 'api', 'the next task');
  mkdirSync(join(world.home, 'undelivered'), { recursive: true });
  writeFileSync(join(world.home, 'undelivered/note.json'), JSON.stringify(note));
  expect(await refusalsOn(coordinator, api)).toMatchObject([{ text: 'late' }]);
  expect((await coordinator.dispatchOf({ dispatch: dispatch.id })).refusals).toEqual([]);
});

test("lost-reports-are-shown: but one that a sibling left is marked as a sibling's, and wakes nobody", async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  world.saidso(['daemon', 'stop']);
  const noDaemon = sandbox(world, '--ro-bind', '/dev/null', join(ROOT, 'dist/daemon.cjs'));
  await docs.run([...noDaemon, 'saidso', 'done', 'not mine', '--dispatch', api.dispatch, '--timeout', '0']);
  expect(await refusalsOn(coordinator, api)).toMatchObject([{ code: 'consumer_fenced', caller: { worker: 'docs' } }]);
  expect(await coordinator.events()).toEqual([]);
});

test('lost-reports-are-shown: one that never met a daemon', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  world.saidso(['daemon', 'stop']);
  const { stderr } = await api.run(sandbox(world, ...OWN_PIDS, 'saidso', 'done', 'real work', '--timeout', '0'));
  expect(stderr).toContain('will be shown to the coordinator');
  expect((await expectKept(coordinator, api, 'real work')).reason).toContain('PID namespace');
  expect(notes(world)).toEqual([]);
});

test.for([
  ['settled', 'true', []],
  ['failed its check', 'false', ['1 ']],
])(
  'lost-reports-are-shown: one in the words of an earlier one that %s, with other data or files',
  async ([, check, alsoKept], { world }) => {
    const [coordinator] = await world.team();
    const api = await world.start(coordinator, 'api', '--check', check);
    await api.plain('done', 'Done', '--data', '1');
    world.saidso(['daemon', 'stop']);
    for (const flags of [['1'], ['2'], ['2'], ['2', '--file', 'a.ts']])
      await api.run(sandbox(world, ...OWN_PIDS, 'saidso', 'done', 'Done', '--timeout', '0', '--data', ...flags));
    const kept = (await refusalsOn(coordinator, api)).filter(({ code }) => code === 'caller_unverified');
    expect(kept.map(({ data, files }) => `${data} ${files}`).sort()).toEqual([...alsoKept, '2 ', '2 a.ts']);
  },
);

test('lost-reports-are-shown: one that repeats a report which failed its check, after the work was fixed', async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.start(coordinator, 'api', '--check', 'test -e green');
  await api.refused('check_failed', 'done', 'Done');
  touch(world, 'green');
  for (let round = 0; round < 2; round++) {
    world.saidso(['daemon', 'stop']);
    await api.run(sandbox(world, ...OWN_PIDS, 'saidso', 'done', 'Done', '--timeout', '0'));
    expect((await refusalsOn(coordinator, api)).map(({ code }) => code)).toEqual(['check_failed', 'caller_unverified']);
  }
  expect((await coordinator.event('report_refused')).refusal).toMatchObject({ code: 'caller_unverified', text: 'Done' });
});

test('lost-reports-are-shown: but not twice, if its sender was killed during the check that it failed', async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.start(coordinator, 'api', '--check', `touch began; ${awaiting(world, 'go')}; false`);
  await api.run(['sh', '-c', `saidso done Done >/dev/null 2>&1 & ${awaiting(world, 'began')}; kill -STOP $!; echo $! > sender`]);
  touch(world, 'go');
  await expect.poll(async () => (await coordinator.dispatchOf(api)).checks).toMatchObject([{ state: 'failed' }]);
  expect(notes(world)).toHaveLength(1);
  await kill(Number(readFileSync(world.path('sender'), 'utf8')));
  await expect.poll(() => notes(world)).toEqual([]);
  expect(await refusalsOn(coordinator, api)).toMatchObject([{ code: 'check_failed' }]);
});

test.for(['started', 'adopted'])(
  'lost-reports-are-shown: one whose %s sender was killed while the daemon was stalled',
  async (how, { world }) => {
    const [coordinator] = await world.team();
    const api = how === 'started' ? await world.start(coordinator, 'api') : await world.adopt(coordinator, 'api');
    await whileStalled(world, async () => {
      const ended = api.run(['sh', '-c', `saidso done 'real work' & ${awaiting(world, 'go')}; kill -9 $!; wait`]);
      await until('the note', () => notes(world).length > 0);
      touch(world, 'go');
      await ended;
    });
    await until('the note to be collected', () => notes(world).length === 0);
    await expectKept(coordinator, api, 'real work');
  },
);

test('lost-reports-are-shown: one from a client that wrote it and left', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const params = { outcome: 'succeeded', summary: 'real work', dispatch: api.dispatch };
  const input = `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'worker_done', params })}\n`;
  await whileStalled(world, () => api.run([world.need('socat'), '-u', '-', `UNIX-CONNECT:${world.socket}`], { input }));
  await expectKept(coordinator, api, 'real work');
});

test.for([
  ['its variables', 'started', 'setsid'],
  ['its session', 'started', 'env -u SAIDSO_WORKER'],
  ['its pane', 'adopted', 'setsid'],
])("lost-reports-are-shown: an orphan's, known by %s", async ([, how, prefix], { world }) => {
  const [coordinator] = await world.team('bystander');
  const api = how === 'started' ? await world.start(coordinator, 'api') : await world.adopt(coordinator, 'api');
  await api.run(['sh', '-c', `(${awaiting(world, 'go')}; ${prefix} saidso done 'real work') >/dev/null 2>&1 &`], {
    ownSession: false,
  });
  touch(world, 'go');
  expect((await expectKept(coordinator, api, 'real work')).code).toBe('caller_unverified');
});

const TOO_LONG = 'é'.repeat(LIMITS.textBytes / 2 + 1);
const CUT = `${'é'.repeat((LIMITS.textBytes - 28) / 2)}\n[saidso: the rest was cut]`;
const DAMAGED = {
  'input that is cut in mid-character': [
    (api) => api.refused('invalid_params', 'done', '-', { inputBase64: Buffer.from('全部通过').subarray(2).toString('base64') }),
    '\ufffd部通过',
  ],
  'an argument that is cut likewise': [(api) => api.run(['sh', '-c', `saidso done "$(printf 'caf\\303')"`]), 'caf\ufffd'],
  'input that is too long': [(api) => api.refused('limit_exceeded', 'done', '-', { input: TOO_LONG }), CUT],
  'a summary too long for a frame': [
    (api) => api.call('worker_done', { outcome: 'succeeded', summary: TOO_LONG.repeat(8) }).catch(() => {}),
    CUT,
  ],
  'half a surrogate pair': [
    (api) => api.call('worker_done', { outcome: 'succeeded', summary: 'done \ud83c' }).catch(() => {}),
    'done \ufffd',
  ],
  'a body file that is missing': [
    (api) => api.refused('invalid_params', 'send', '--type', 'worker_done', '--subject', 'Done', '--body-file', 'none'),
    'Done',
  ],
};

test.for(Object.keys(DAMAGED))('lost-reports-are-shown: %s', async (kind, { world }) => {
  const [coordinator, api] = await world.team('api');
  const [send, kept] = DAMAGED[kind];
  await send(api);
  expect((await coordinator.plain('show', 'api')).stdout).toMatch(/^why: \S/m);
  await expectKept(coordinator, api, kept);
});

test('lost-reports-are-shown: a damaged one from a sibling is still fenced, and wakes nobody', async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  await docs.refused('invalid_params', 'done', '-', '--from', 'api', { inputBase64: '/w==' });
  expect([(await coordinator.dispatchOf(api)).refusals, await coordinator.events()]).toMatchObject([
    [{ code: 'consumer_fenced' }],
    [],
  ]);
});

test.for([
  ['started', 'status', OWN_PIDS],
  ['adopted', 'done', OWN_PIDS],
  ['adopted', 'whoami', []],
])(
  'one-daemon: a sandbox that hides the home from a worker that was %s starts none for %s',
  async ([how, verb, flags], { world }) => {
    const [coordinator] = await world.team();
    const api = how === 'started' ? await world.start(coordinator, 'api') : await world.adopt(coordinator, 'api');
    const line = `saidso ${verb}; ls -A "$SAIDSO_HOME"`;
    const { stdout, stderr } = await api.run(sandbox(world, ...flags, '--tmpfs', world.home, 'sh', '-c', line));
    expect([stdout, stderr]).toEqual(['', expect.stringMatching(/^home_unusable: /)]);
    const mount = /--bind \S+ [^)]+/.exec(stderr)[0].split(' ');
    expect((await api.run(sandbox(world, ...flags, '--tmpfs', world.home, ...mount, 'saidso', verb))).status).toBe(0);
  },
);

test('answers-wait-until-written: by ask, by a gate and by a hook', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const { question } = await api.exits(4, 'ask', 'Which port?', '--timeout', '0');
  await coordinator.saidso('reply', question.id, '8080');
  const event = { input: '{"hook_event_name": "UserPromptSubmit"}' };
  for (const words of ["ask 'Which port?'", "send --type decision_gate --subject 'Which port?'", 'hook claude']) {
    await api.run(['sh', '-c', `saidso ${words} > /dev/full`], event);
  }
  expect((await api.plain('hook', 'claude', event)).stdout).toContain('8080');
  expect((await api.plain('hook', 'claude', event)).stdout).toBe('');
  expect((await api.exits(4, 'ask', 'Which port?', '--timeout', '0')).question.id).not.toBe(question.id);
});

test('calls-end: against a stalled daemon, whatever the verb, with a cure that works', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await whileStalled(world, async () => {
    const errors = await Promise.all([
      coordinator.refused('daemon_unavailable', 'wait', '--timeout', '1s'),
      coordinator.refused('daemon_unavailable', 'daemon', 'status'),
      coordinator.refused('daemon_unavailable', 'daemon', 'stop'),
      coordinator.refused('daemon_unavailable', 'status'),
      api.refused('daemon_unavailable', 'ask', 'Which port?', '--timeout', '1s'),
      api.refused('daemon_unavailable', 'brief', '--wait'),
      api.refused('daemon_unavailable', 'done', 'real work', '--timeout', '1s'),
    ]);
    expect(new Set(errors.map(({ next }) => next))).toEqual(new Set(['saidso daemon restart']));
    await coordinator.saidso('daemon', 'restart');
  });
  await expectKept(coordinator, api, 'real work');
});
