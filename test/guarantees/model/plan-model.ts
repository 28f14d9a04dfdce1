// What the manual says of tasks, written again from its definitions: by walking the graph, with no counters. It imports nothing.

export class PlanModel {
  jobs = 4;
  /** By name. A task's `stage` is pending, running, succeeded, failed or cancelled. */
  tasks = new Map();

  hasTimeLimit = false;
  /** The waits after early deaths, and for the agent's usage limit. Each is `{ until, delayMs }`. */
  slow;
  pause;

  add({ name, after, gate, retries, agent, timeLimitMs }) {
    this.tasks.set(name, {
      name,
      after,
      hasGate: gate !== undefined,
      isShut: gate !== undefined,
      retries,
      isAgent: agent !== undefined,
      isTimed: timeLimitMs !== undefined,
      failures: 0,
      stage: 'pending',
      attempts: 0,
    });
  }

  get all() {
    return [...this.tasks.values()];
  }

  before(task) {
    const found = new Set(task.after.map((name) => this.tasks.get(name)));
    for (const each of found) for (const name of each.after) found.add(this.tasks.get(name));
    return [...found];
  }

  stateOf(task) {
    if (task.stage !== 'pending') return task.stage;
    const before = this.before(task);
    if (before.some(({ stage }) => stage === 'failed' || stage === 'cancelled')) return 'blocked';
    if (before.some(({ stage }) => stage !== 'succeeded')) return 'waiting';
    return task.isShut ? 'gated' : 'queued';
  }

  inState(...states) {
    return this.all.filter((task) => states.includes(this.stateOf(task)));
  }

  get unfinished() {
    return this.inState('waiting', 'gated', 'queued', 'running');
  }

  /** When the waits allow it to be launched. */
  earliestLaunchOf(task) {
    return Math.max(this.slow?.until ?? 0, (task.isAgent && this.pause?.until) || 0);
  }

  /** Returns whether it has failed for good. */
  fail(task) {
    task.stage = task.failures++ < task.retries ? 'pending' : 'failed';
    return task.stage === 'failed';
  }
}
