// A coordinator in a network namespace that has only loopback. Its daemon, its tmux server and every agent descend from it.
import { execFileSync } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { expect, inject, onTestFailed } from 'vitest';
import { planFile } from '../support/plans.ts';
import { isRunning, kill, until } from '../support/processes.ts';
import { AGENTS, HOOKLESS, PORT } from './agents.ts';
import { Model } from './model.ts';

function bridge({ port, socket }) {
  const net = process.getBuiltinModule('node:net');
  const server = net.createServer((near) => {
    const far = net.connect(socket).on('error', () => near.destroy());
    near
      .on('error', () => far.destroy())
      .pipe(far)
      .pipe(near);
  });
  return new Promise((resolve) => server.listen(port, '127.0.0.1', resolve));
}

/** A process that this test started, and all below it. */
function familyOf(pid) {
  try {
    const children = execFileSync('pgrep', ['-P', String(pid)], { encoding: 'utf8' });
    return [pid, ...children.trim().split('\n').map(Number).flatMap(familyOf)];
  } catch {
    return [pid];
  }
}

export function killFamily(pid) {
  return Promise.all(
    familyOf(pid)
      .map(async (each) => isRunning(each) && kill(each))
      .map((ending) => ending.catch(() => {})),
  );
}

function processesIn(namespace) {
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => {
      try {
        return readlinkSync(`/proc/${pid}/ns/net`) === namespace;
      } catch {
        return false;
      }
    });
}

/** `bins` are the folders that have the agents. */
export async function openStage(world, agent, bins) {
  const project = world.path('project');
  for (const folder of [project, world.path('tmp')]) mkdirSync(folder);
  execFileSync(world.need('git', 'sudo apt-get install git'), ['init', '-q', project], { env: world.env });
  // Codex will not keep its sandbox's helpers under the temporary folder, which is where the scratch HOME is.
  Object.assign(world.env, { PATH: [...bins, world.env.PATH].join(':'), TMPDIR: world.path('tmp'), SHELL: '/bin/bash' });
  (AGENTS[agent] ?? HOOKLESS[agent]).configure(world, project);

  const model = new Model(world.path('model'));
  const asRoot = process.getuid() === 0 ? [] : ['--user', '--map-root-user'];
  const loopback = `${world.need('ip', 'sudo apt-get install iproute2')} link set lo up && exec "$@"`;
  const coordinator = await world.script('coordinator', [world.need('unshare'), ...asRoot, '--net', 'sh', '-c', loopback, 'sh']);
  await coordinator.evaluate(bridge, { port: PORT, socket: world.path('model') });
  const tmux = [
    'tmux',
    '-f',
    '/dev/null',
    '-S',
    world.tmuxSocket(),
    'new-session',
    '-d',
    '-s',
    'agents',
    '-x',
    '160',
    '-y',
    '50',
  ];
  await coordinator.run([...tmux, 'sleep', 'infinity']);
  await coordinator.saidso('run', 'create', 'real');
  const tmuxPid = Number(world.tmux('display', '-p', '#{pid}'));
  const daemonPid = world.daemon().pid;
  const namespace = readlinkSync(`/proc/${coordinator.pid}/ns/net`);
  expect(namespace).not.toBe(readlinkSync('/proc/self/ns/net'));
  for (const pid of [tmuxPid, daemonPid]) {
    expect(readlinkSync(`/proc/${pid}/ns/net`)).toBe(namespace);
    expect(readFileSync(`/proc/${pid}/net/route`, 'utf8').trim().split('\n').slice(1)).toEqual([]);
  }

  // While we hold the namespace, no other can get its number.
  const held = openSync(`/proc/${coordinator.pid}/ns/net`, 'r');
  const inhabitants = () => processesIn(namespace);
  const views = [];
  return {
    coordinator,
    model,
    project,
    inhabitants,

    async start(name, ...flags) {
      const where = flags.includes('--background') ? [] : ['--tmux-session', 'agents', '--tmux-socket', world.tmuxSocket()];
      const { worker, dispatch } = await coordinator.saidso(
        'start',
        name,
        '--agent',
        agent,
        '--cwd',
        project,
        ...where,
        ...flags,
      );
      views.push(() => (worker.logFile ? readFileSync(worker.logFile, 'utf8') : world.screen(worker.pane)));
      return { ...worker, dispatch: dispatch?.id };
    },

    /** A pane with a shell prompt, in which a person starts the agent. */
    openShell() {
      const pane = world.shell('-c', project, '-y', 50);
      views.push(() => world.screen(pane));
      return pane;
    },

    async agentOf(name) {
      return (await coordinator.call('status')).workers.find((worker) => worker.name === name).agent;
    },

    /** Adds a plan, of which every task runs the stage's agent in the project. */
    plan(plan, place, ...flags) {
      const inWindow = { background: undefined, 'tmux-session': 'agents', 'tmux-socket': world.tmuxSocket() };
      const where = place.length > 0 ? { background: true } : inWindow;
      const defaults = { ...plan.defaults, agent, cwd: project, ...where };
      for (const name of Object.keys(plan.tasks)) views.push(async () => (await coordinator.plain('output', name)).stdout);
      return coordinator.saidso('plan', planFile(world, { ...plan, defaults }), ...flags, { env: world.env, cwd: project });
    },

    /** Has the model call a tool of the agent's own, and returns the agent's next request. */
    act(turn, [tool, input]) {
      turn.call(tool, input);
      return model.next();
    },

    /** Has the model make one move, and returns the agent's next request. */
    async use(first, tool, input = {}) {
      const pattern = new RegExp(`saidso.*[_ ]${tool}$`);
      let turn = first;
      // Claude Code does not hold its first request back for the servers of the user's own settings.
      if (agent === 'claude' && !turn.tools.some(({ name }) => pattern.test(name))) {
        turn.call(/ ToolSearch$/, { query: `select:mcp__saidso__${tool}` });
        turn = await model.next();
      }
      // OpenCode 2 offers a server's tools through a script, once the server has connected.
      while (agent === 'opencode' && turn.tools.some(({ name }) => name === 'execute')) {
        turn.call(/ execute$/, { code: `return await tools.saidso.${tool}(${JSON.stringify(input)}) // ${performance.now()}` });
        turn = await model.next();
        if (!turn.news.includes('Unknown tool')) return turn;
      }
      turn.call(pattern, input);
      return model.next();
    },

    /** Returns what the agents' screens showed. */
    async close() {
      let seen = '';
      for (const view of views) seen += await Promise.resolve().then(view).catch(String);
      // An agent's daemon leaves its parent, but not the namespace, which holds nothing that this test did not start.
      for (const pid of inhabitants()) if (![coordinator.pid, daemonPid, tmuxPid].includes(pid)) await killFamily(pid);
      closeSync(held);
      model.close();
      return seen;
    },
  };
}

export const PLACES = [
  ['in a window', []],
  ['headless', ['--background']],
];

export async function typeAtPrompt(world, pane, line) {
  world.tmux('send-keys', '-t', pane, '-l', line);
  // An Enter that comes with the text is taken for part of a paste, so it is pressed once the screen has settled.
  const looks = [];
  await until(`${line} to stand on the screen`, () => {
    looks.push(world.screen(pane).includes(line));
    return looks.length > 20 && looks.slice(-20).every(Boolean);
  });
  world.tmux('send-keys', '-t', pane, 'Enter');
}

/** Answers Codex's question about new hooks. It may drop a key that comes as the question opens, so the choice is seen first. */
export async function trustHooks(world, pane) {
  function choose() {
    const screen = world.screen(pane);
    if (/› 1\. Review hooks/.test(screen)) world.tmux('send-keys', '-t', pane, 'Down');
    return screen;
  }
  await expect.poll(choose, { interval: 1000, timeout: 60_000 }).toMatch(/› 2\. Trust all/);
  world.tmux('send-keys', '-t', pane, 'Enter');
}

/** Enough to be worth compacting, and not so repetitive that Gemini takes it for a loop. */
export function chatter(noun) {
  return Array.from({ length: 200 }, (_, at) => `I did ${noun} ${at * 7919}.`).join(' ');
}

export function becomes(stage, name, activity) {
  return expect.poll(() => stage.agentOf(name), { timeout: 45_000 }).toMatchObject({ activity });
}

/** Runs a test's body on a stage of its own. */
export function staged(agent, body, versions = 'current') {
  return async ({ world }) => {
    const stage = await openStage(world, agent, [inject('agentBins')[versions]]);
    try {
      await body(stage, world);
    } finally {
      const seen = await stage.close();
      onTestFailed(() => console.log(seen));
    }
  };
}
