import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { quote } from '../../../protocol/commands.ts';
import { gone, isRunning, kill, until } from '../../support/processes.ts';
import { needPidNamespace } from '../../support/programs.ts';
import { appears, subreaper } from '../../support/scenes.ts';
import { hasExited, PLACES, pidFrom, startShell } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

/** Shell that writes its pid to a file and sleeps. */
const sleeper = (name, first = '') => `sh -c '${first} echo $$ > ${name}; exec sleep 60'`;
const DEAF = 'trap "" TERM HUP;';

/** The live processes whose command line holds this word. */
function withWord(word) {
  const commandOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  return readdirSync('/proc').filter((pid) => /^\d/.test(pid) && commandOf(pid).includes(word) && isRunning(pid));
}

describe.for(Object.entries(PLACES))('in a %s', ([, flags]) => {
  test('when stop returns, no child is left, whatever its session, parent or variables', async ({ world }) => {
    const [coordinator] = await world.tmuxTeam();
    const children = {
      deaf: `${sleeper('deaf', DEAF)} &`,
      apart: `env -i PATH="$PATH" setsid ${sleeper('apart', DEAF)} &`,
      orphan: `(env -i PATH="$PATH" ${sleeper('orphan', DEAF)} &)`,
      daemonised: `(setsid ${sleeper('daemonised', DEAF)} &)`,
      suspended: `${sleeper('suspended')} &`,
    };
    await startShell(coordinator, 'w', `${Object.values(children).join('\n')}\nwait`, ...flags);
    const pids = await Promise.all(Object.keys(children).map((name) => pidFrom(world, name)));
    process.kill(pids.at(-1), 'SIGSTOP');
    const stopped = await coordinator.saidso('stop', 'w', '--grace', '300ms');
    expect([stopped.dispatch.state, stopped.warning, pids.filter(isRunning)]).toEqual(['stopped', undefined, []]);
  });

  test('close ends what a worker that has gone left behind', async ({ world }) => {
    const [coordinator] = await world.tmuxTeam();
    await startShell(
      coordinator,
      'w',
      `setsid ${sleeper('server')} & env -i PATH="$PATH" ${sleeper('bare', 'trap "" HUP;')} & until [ -s server ] && [ -s bare ]; do sleep 0.05; done; saidso done`,
      ...flags,
    );
    const left = [await pidFrom(world, 'server'), await pidFrom(world, 'bare')];
    await hasExited(coordinator, 'w');
    expect(left.filter(isRunning)).toEqual(left);
    await coordinator.saidso('close', 'w');
    expect(left.filter(isRunning)).toEqual([]);
  });
});

test('a child has the grace to clean up, though its parent has gone', async ({ world }) => {
  const [coordinator] = await world.team();
  const child = `sh -c 'trap "sleep 0.5; touch tidied; exit" TERM; touch ready; while [ -d "$PWD" ]; do sleep 0.05; done'`;
  await startShell(coordinator, 'w', `${child} & wait`, '--background');
  await appears(world, 'ready');
  await coordinator.saidso('stop', 'w', '--grace', '1m');
  expect(readdirSync(world.directory)).toContain('tidied');
});

test('a PID namespace in the tree ends', async ({ world, task, skip }) => {
  const container = needPidNamespace({ task, skip }).filter((word) => word !== '--kill-child');
  const [coordinator] = await world.team();
  const mark = world.path('inside');
  await startShell(
    coordinator,
    'w',
    `setsid ${container.join(' ')} sh -c 'setsid sh -c "touch ready; sleep 60; :" "$0" & wait' ${mark} & wait`,
    '--background',
  );
  await appears(world, 'ready');
  await coordinator.saidso('stop', 'w', '--grace', '200ms');
  expect(withWord(mark)).toEqual([]);
});

test('children that keep forking as they are killed all end', async ({ world }) => {
  const [coordinator] = await world.team();
  const script = world.path('forker');
  const leaf = `env -i /usr/bin/setsid /bin/sh -c 'trap "" TERM; /bin/sleep 20; :' ${script}`;
  writeFileSync(script, `trap '' TERM; touch ready; for n in $(seq 400); do ${leaf} & sleep 0.005; done; wait`);
  await startShell(coordinator, 'w', `sh ${script} & sh ${script} & wait`, '--background');
  await appears(world, 'ready');
  expect((await coordinator.saidso('stop', 'w', '--grace', '200ms')).warning).toBeUndefined();
  expect(withWord(script)).toEqual([]);
});

test('a daemon, a tmux server and another worker in the tree are spared and named, with all below them', async ({ world }) => {
  const [coordinator] = await world.team();
  const other = world.path('other-home');
  world.homes.push(other);
  const body = [
    `saidso status --home ${other}`,
    `tmux -f /dev/null -S ${world.tmuxSocket('inner')} new-session -d ${quote(`(${sleeper('job')} &); (setsid ${sleeper('daemonised')} &); ${sleeper('paned')}`)}`,
    `sh -c '${sleeper('grandchild').replaceAll("'", `'\\''`)} & echo $$ > helper; wait' &`,
    `${sleeper('plain')} &`,
    'until [ -s helper ]; do sleep 0.05; done; saidso adopt helper --pid $(cat helper) && touch ready; wait',
  ];
  await coordinator.saidso('start', 'w', '--background', '--task', 't', '--', subreaper(world), 'sh', '-c', body.join('\n'));
  await appears(world, 'ready');
  const [plain, ...others] = await Promise.all(
    ['plain', 'paned', 'helper', 'grandchild', 'job', 'daemonised'].map((name) => pidFrom(world, name)),
  );
  const daemon = world.daemon(other).pid;
  const { dispatch, warning } = await coordinator.saidso('stop', 'w', '--grace', '300ms');
  expect([dispatch.state, isRunning(plain), [daemon, ...others].filter((pid) => !isRunning(pid))]).toEqual([
    'stopped',
    false,
    [],
  ]);
  for (const name of [`saidso (pid ${daemon})`, 'tmux (pid', `(pid ${others[1]})`]) expect(warning).toContain(name);
});

test("a sibling's orphans, and a stranger that has the worker's variables, are left alone", async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await startShell(coordinator, 'sibling', `(setsid ${sleeper('orphan')} &); exec sleep 60`, '--background');
  coordinator.run(['sh', '-c', sleeper('copycat')], { env: api.env, ownSession: true }).catch(() => {});
  const pids = [await pidFrom(world, 'orphan'), await pidFrom(world, 'copycat')];
  await coordinator.saidso('stop', 'api');
  expect(pids.map(isRunning)).toEqual([true, true]);
  await coordinator.saidso('close', '--all', '--force');
});

test('a later owner of the pid, and its session, are not signalled', async ({ world, task, skip }) => {
  const coordinator = await world.script('coordinator', needPidNamespace({ task, skip }));
  await coordinator.saidso('run', 'create', '--pin', 1);
  const { pid } = await startShell(coordinator, 'w', 'saidso done', '--background');
  await hasExited(coordinator, 'w');
  const reuse = `until [ "$!" = ${pid} ]; do echo ${pid - 1} > /proc/sys/kernel/ns_last_pid; setsid sh -c '(sleep 60 &); touch ready.$$; exec sleep 60' >/dev/null 2>&1 & done`;
  await coordinator.run(['sh', '-c', reuse]);
  await appears(world, `ready.${pid}`);
  await coordinator.saidso('close', 'w', '--grace', 0);
  const inSession = `cat /proc/[0-9]*/stat | awk '$6 == ${pid} && $3 != "Z"' | wc -l`;
  expect((await coordinator.run(['sh', '-c', inSession])).stdout.trim()).toBe('2');
  world.homes.length = 0;
});

test('a stop that a crash cut short is finished before it is called stopped', async ({ world }) => {
  const [coordinator] = await world.team();
  const worker = await startShell(coordinator, 'w', `env -i PATH="$PATH" ${sleeper('deaf', DEAF)} & wait`, '--background');
  const deaf = await pidFrom(world, 'deaf');
  const stopping = coordinator.saidso('stop', 'w', '--grace', '10m');
  await gone(worker.pid);
  expect((await coordinator.dispatchOf(worker)).state).toBe('stopping');
  await kill(world.daemon().pid);
  expect([(await stopping).dispatch.state, isRunning(deaf)]).toEqual(['stopped', false]);
});

test.for([
  ['stop', 'stop'],
  ['stop', 'close'],
  ['close', 'close'],
])('the long grace of a %s is cut short by a %s', async (verbs, { world }) => {
  const [coordinator] = await world.team();
  const worker = await startShell(
    coordinator,
    'w',
    `trap 'touch heard' TERM; touch ready; while [ -d "$PWD" ]; do sleep 0.05; done`,
    '--background',
  );
  const end = (verb, grace) => coordinator.saidso(verb, 'w', '--grace', grace, ...(verb === 'close' ? ['--force'] : []));
  await appears(world, 'ready');
  const patient = end(verbs[0], '1h');
  await appears(world, 'heard');
  await Promise.all([end(verbs[1], 0), patient]);
  expect([(await coordinator.dispatchOf(worker)).state, isRunning(worker.pid)]).toEqual(['stopped', false]);
});

test('a worker whose stop was called off by abandon is not killed', async ({ world }) => {
  const [coordinator] = await world.team();
  const worker = await startShell(
    coordinator,
    'w',
    `trap 'touch heard' TERM; touch ready; while [ -d "$PWD" ]; do sleep 0.05; done`,
    '--background',
  );
  await appears(world, 'ready');
  const stopping = coordinator.saidso('stop', 'w', '--grace', '3s');
  const start = performance.now();
  await appears(world, 'heard');
  await coordinator.call('abandon', { dispatch: 'w' });
  await stopping;
  await until('the grace to pass', () => performance.now() - start > 4000);
  expect(isRunning(worker.pid)).toBe(true);
  await coordinator.saidso('close', 'w', '--grace', 0);
});
