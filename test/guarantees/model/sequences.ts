import fc from 'fast-check';
import { checkOnBench } from './bench.ts';
import { COORDINATOR_STEPS } from './coordinator-steps.ts';
import { above } from './model.ts';
import { Scene } from './scene.ts';
import { WORKER_STEPS } from './worker-steps.ts';

/** Returns the process that has exited, if one has. */
function exit(scene) {
  const pinned = scene.model.workers.map(({ process }) => process).filter((process) => process?.isAlive);
  const process = scene.pick(scene.oneIn(2) ? pinned : scene.kernel.living.slice(1));
  if (!process) return undefined;
  scene.kernel.exit(process);
  scene.model.exited(process);
  return process;
}

const WORLD_STEPS = {
  spawn(scene) {
    const parent = scene.oneIn(10) ? null : scene.pick(scene.kernel.living);
    scene.kernel.spawn(parent, scene.pick(['agent', 'agent', 'agent', 'shell', 'host']), scene.oneIn(4));
  },

  /** The exit of a worker that is being stopped counts once the rest of its tree has had its time. */
  async exit(scene) {
    if (exit(scene)?.wasStopped) await scene.elapse();
  },

  elapse: (scene) => scene.elapse(),

  async restart(scene) {
    let exited = null;
    await scene.bench.restart(() => {
      exited = scene.oneIn(2) && exit(scene);
      // Whoever starts the next daemon keeps it, if that is a subreaper. What the last one launched stays where it was.
      const [daemon] = scene.kernel.table;
      const starter = scene.pick(scene.model.workers.filter(({ process }) => process?.isSubreaper && process.isAlive))?.process;
      for (const child of scene.kernel.living) if (child.parent === daemon && child.wasLaunched) child.parent = daemon.parent;
      daemon.parent = starter && !above(starter).includes(daemon) ? starter : null;
    });
    scene.model.move(scene.model.dispatches, { stopping: 'stop_unknown' });
    if (exited?.wasStopped) await scene.elapse();
  },

  check_ends(scene) {
    const dispatch = scene.pick(
      scene.model.dispatches.filter(({ check, worker }) => check?.claim && scene.bench.checks.has(worker.id)),
    );
    if (!dispatch) return;
    const hasPassed = scene.oneIn(3);
    scene.bench.checks.get(dispatch.worker.id)({ code: hasPassed ? 0 : 1, signal: null });
    scene.model.checked(dispatch, hasPassed);
    scene.count(hasPassed ? 'check passed' : dispatch.settledBy ? 'failed by check' : 'sent back');
  },

  replay(scene) {
    const earlier = scene.pick(scene.history);
    return earlier?.again(scene.near(earlier.caller));
  },
};

const STEPS = { ...WORLD_STEPS, ...WORKER_STEPS, ...COORDINATOR_STEPS };
const WEIGHTS = {
  worker_done: 20,
  check_ends: 8,
  run_join: 4,
  run_leave: 1,
  spawn: 5,
  dispatch: 5,
  replay: 5,
  exit: 4,
  adopt: 3,
  rebind: 3,
  restart: 3,
  start: 4,
  nest: 3,
  stop: 3,
  release: 4,
  elapse: 1,
  prune: 1,
};

const dice = fc.noBias(fc.nat());
const stepOf = (...names) => fc.tuple(fc.constantFrom(...names), dice);
const anyStep = fc.noBias(stepOf(...Object.keys(STEPS).flatMap((name) => Array(WEIGHTS[name] ?? 2).fill(name))));
const opening = fc.tuple(stepOf('run_create'), stepOf('adopt'), stepOf('start', 'dispatch'));
const sequence = fc.tuple(opening, fc.array(anyStep, { minLength: 1, maxLength: 40, size: 'max' })).map((parts) => parts.flat());

/** Throws at the first difference between the daemon and the model. Returns how often each row and verb was met. */
export function checkSequences(options) {
  return checkOnBench(sequence, options, async (bench, tally, steps) => {
    const scene = new Scene(bench, tally);
    for (const [name, seed] of steps) {
      scene.seed(seed);
      await STEPS[name](scene);
      await bench.settle();
      scene.checkDispatches();
      scene.checkTrees();
      scene.checkClaims();
      scene.count('steps');
    }
    scene.checkEvents();
    scene.count('sequences');
  });
}
