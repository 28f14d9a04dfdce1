// The contract, written again from its tables. It imports nothing from the product.
const ADMITTING = ['starting', 'start_unknown', 'ready', 'stop_unknown'];
const FINAL = ['succeeded', 'failed', 'stopped', 'abandoned'];

export const admits = (dispatch) => ADMITTING.includes(dispatch.state);
export const isActive = (dispatch) => dispatch !== undefined && !FINAL.includes(dispatch.state);

/** A process and its ancestors, below any shared host. */
export function lineOf(process) {
  return process?.isAlive && process.kind !== 'host' ? [process, ...lineOf(process.parent)] : [];
}

/** A process's ancestors, past any shared host. */
export function above(process) {
  return process.parent ? [process.parent, ...above(process.parent)] : [];
}

export class Model {
  runs = [];
  /** Oldest first. */
  workers = [];

  get dispatches() {
    return this.workers.flatMap(({ dispatches }) => dispatches);
  }

  who(caller) {
    for (const process of lineOf(caller)) {
      const worker = this.workers.find((each) => each.process === process);
      const runs = this.runs.filter(({ owner, operators }) => owner === process || operators.has(process));
      if (worker || runs.length > 0) return { party: process, worker, runs, intrudes: [] };
      const intrudes = this.workers.filter(({ root, former }) => root === process || former.includes(process)).reverse();
      if (intrudes.length > 0) return { runs: [], intrudes };
    }
    return { runs: [], intrudes: [] };
  }

  named(name, run) {
    return this.workers.findLast((worker) => worker.name === name && worker.run === run);
  }

  /** The row of the admission table that answers a message, with its code if it refuses. */
  admit(caller, { from, dispatch: id, taskDigest, outcome }) {
    const { party, worker: me, intrudes } = this.who(caller);
    const named = this.dispatches.find((dispatch) => dispatch.id === id);
    if (id && !named) return { row: 1, code: 'not_found' };
    if (party) {
      const namesAnother = from !== me?.name && this.workers.some(({ name }) => name === from);
      if (!me || namesAnother || (named && named.worker !== me)) return { row: 2, code: 'consumer_fenced' };
    } else {
      const meant = intrudes.find(({ name }) => name === from) ?? intrudes.map(({ run }) => this.named(from, run)).find(Boolean);
      if (intrudes.includes(named?.worker ?? meant ?? intrudes[0])) return { row: 3, code: 'worker_identity_changed' };
      return { row: 4, code: 'caller_unverified' };
    }
    const target = named ?? me.dispatches.at(-1);
    if (!target) return { row: 5, code: 'not_found' };
    const own = lineOf(caller).filter((process) => !this.workers.some((other) => other !== me && other.process === process));
    const isAmbiguous = outcome && !named && own.some(({ had }) => had.some((dispatch) => dispatch !== target));
    if (isAmbiguous || (taskDigest && taskDigest !== target.digest)) return { row: 6, code: 'dispatch_mismatch' };
    if (target.settledBy === 'worker' && target.state === outcome) return { row: 7, target };
    return admits(target) ? { row: 9, target } : { row: 8, code: 'dispatch_inactive', ended: target };
  }

  /** Moves those of these dispatches whose state the table lists. */
  move(dispatches, table) {
    for (const dispatch of dispatches) dispatch.state = table[dispatch.state] ?? dispatch.state;
  }

  called(dispatch) {
    this.move([dispatch], { starting: 'ready', start_unknown: 'ready' });
  }

  /** What an admitted report does. Returns its error code, `checking` while it waits, or nothing. */
  report(dispatch, { outcome, summary }) {
    const { check } = dispatch;
    if (outcome === 'failed' || !check || !isActive(dispatch)) {
      Object.assign(dispatch, { state: outcome, settledBy: 'worker' });
      return undefined;
    }
    if (check.claim) return check.claim === summary ? 'checking' : 'conflict';
    if (this.show(dispatch)) return 'check_failed';
    check.claim = summary;
    check.claims.push(summary);
    return 'checking';
  }

  /** Returns whether there was a failure that the worker had not been shown. */
  show({ check }) {
    const isNews = Boolean(check?.isUnshown);
    if (isNews) check.isUnshown = false;
    return isNews;
  }

  checked(dispatch, hasPassed) {
    const { check, worker } = dispatch;
    Object.assign(check, { claim: undefined, hasPassed, isUnshown: !hasPassed, attemptsLeft: check.attemptsLeft - 1 });
    if (hasPassed) Object.assign(dispatch, { state: 'succeeded', settledBy: 'worker' });
    else if (check.attemptsLeft === 0 || !worker.process.isAlive)
      Object.assign(dispatch, { state: 'failed', settledBy: 'check' });
  }

  exited(process) {
    // One that waits for its check is judged by that.
    const dispatches =
      this.workers.find((worker) => worker.process === process)?.dispatches.filter(({ check }) => !check?.claim) ?? [];
    const gone = { starting: 'exited', start_unknown: 'exited', ready: 'exited' };
    this.move(dispatches, { ...gone, stopping: 'stopped', stop_unknown: 'stopped' });
  }

  /** Cancels the runs that a stopped worker coordinates, and those below them. Returns those runs. */
  cancelRunsOf(coordinator, cancelled = new Set()) {
    for (const run of this.runs) {
      if (run.parent !== coordinator || cancelled.has(run)) continue;
      cancelled.add(run);
      for (const worker of this.workers.filter((each) => each.run === run)) {
        const open = worker.dispatches.filter(admits);
        if (worker.launched && worker.process?.isAlive) {
          worker.process.wasStopped = true;
          for (const dispatch of open) this.signalled(dispatch);
        } else for (const dispatch of open) if (!dispatch.check?.claim) dispatch.state = 'abandoned';
        this.cancelRunsOf(worker, cancelled);
      }
    }
    return cancelled;
  }

  /** A report that waits for its check does not outlive a signal. */
  signalled(dispatch) {
    dispatch.worker.process.wasStopped = true;
    dispatch.state = dispatch.worker.process.isAlive ? 'stopping' : 'stopped';
    if (dispatch.check) dispatch.check.claim = undefined;
  }

  pin(worker, process) {
    const old = worker.process;
    if (old) worker.former.push(old);
    // The runs that it coordinates go with it.
    for (const run of this.runs) if (run.parent === worker && run.owner === old) run.owner = process;
    Object.assign(worker, { process, root: lineOf(process).findLast(({ leadsPane }) => leadsPane), launched: false });
    process.had.push(...worker.dispatches.filter(isActive));
    this.move(worker.dispatches, { exited: 'ready' });
  }
}
