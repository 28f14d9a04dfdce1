// Each job has a saidso run of its own, with one worker. Whether it was started is read from saidso, because an attempt
// can die before it has told Temporal anything.
import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';

const ENDED = ['succeeded', 'failed', 'stopped', 'abandoned', 'exited'];
/** Another attempt would be refused in the same way. */
const BAD_JOB = ['invalid_params', 'launch_failed', 'git_failed', 'not_found'];

export function createActivities(saidso) {
  /** Makes this process the run's coordinator, and returns the run's id. */
  async function ownRun(name) {
    // Two processes can each create a run of one name. Both then choose the oldest.
    const find = async () => (await saidso.call('run_list')).runs.findLast((run) => run.name === name);
    let run = await find();
    if (!run) {
      await saidso.call('run_create', { name, pin: process.pid, requestId: `create-${name}` });
      run = await find();
    }
    // An earlier attempt's process may only have stalled. From here on, saidso refuses its `start`.
    if (!run.mine) await saidso.call('run_takeover', { run: run.id, pin: process.pid, force: true });
    return run.id;
  }

  /** Returns the id of the run's only dispatch. */
  async function startOnce(run, job) {
    const [earlier] = (await saidso.call('status', { run, short: true })).dispatches;
    if (earlier) return earlier.id;
    if (!job?.task) throw ApplicationFailure.nonRetryable('The job has no task.', 'invalid_params');
    // Two attempts in this process can both get here. With one request id, only one start takes effect.
    const params = { name: 'worker', background: true, ...job, run, closeOnDone: true, requestId: `start-${run}` };
    try {
      return (await saidso.call('start', params)).dispatch.id;
    } catch (error) {
      throw BAD_JOB.includes(error.code) ? ApplicationFailure.nonRetryable(error.message, error.code) : error;
    }
  }

  /** Returns when the worker and all that it started have ended. */
  async function close(run) {
    await saidso.call('close', { run, all: true, force: true });
  }

  return {
    async runWorker(runName, job) {
      const context = Context.current();
      const run = await ownRun(runName);
      const id = await startOnce(run, job);
      for (let after = 0; !context.cancellationSignal.aborted; ) {
        const { dispatch, worktree } = await saidso.call('dispatch_show', { dispatch: id });
        if (ENDED.includes(dispatch.state)) return resultOf(dispatch, worktree);
        context.heartbeat({ run, dispatch: id, state: dispatch.state, phase: dispatch.phase });
        // An event ends this wait at once. A worker's heartbeat is no event, so it is read again each second.
        after = (await saidso.call('wait', { run, after, timeoutMs: 1000 })).cursor;
      }
      // The signal also comes when this attempt has timed out, or this process shuts down. The next attempt needs the worker.
      if (!context.cancellationDetails?.cancelRequested) throw new Error('This attempt has ended. The worker runs on.');
      await close(run);
      throw new CancelledFailure('The worker was stopped.');
    },

    async closeWorker(runName) {
      await close(await ownRun(runName));
    },
  };
}

/** No failure is retryable: a retry would only find the same dispatch. */
function resultOf(dispatch, worktree) {
  const { id, run, state, report, held, changes, usage } = dispatch;
  if (state === 'succeeded' && !held)
    return { run, dispatch: id, report, branch: worktree?.branch, commit: changes?.commit, usage };
  const [type, why] = failureOf(dispatch);
  throw ApplicationFailure.nonRetryable(why ? `${type}: ${why}` : type, type, { run, dispatch: id });
}

function failureOf({ state, report, settledBy, reason, checks, held }) {
  // Held work has passed its check, but only with its own edits to the tests, or with no change at all.
  if (held) return ['held', held.reason];
  if (settledBy === 'check') return ['check_failed', checks.at(-1).tail];
  if (settledBy === 'limit') return ['limit_reached', reason];
  return [state, report?.summary ?? reason];
}
