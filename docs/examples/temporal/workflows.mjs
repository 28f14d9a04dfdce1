import { ActivityCancellationType, CancellationScope, proxyActivities, uuid4 } from '@temporalio/workflow';

/** `job` holds the params of saidso's `start`. The activities use the workflow's own task queue, so they stay on its host. */
export async function checkedTask(job, heartbeatTimeout = '30s') {
  const { runWorker } = proxyActivities({
    heartbeatTimeout,
    scheduleToCloseTimeout: '1 day',
    // An attempt only looks for the worker, so it is cheap, and no heartbeat is forwarded until it comes.
    retry: { maximumAttempts: 20, maximumInterval: '2s' },
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  });
  const { closeWorker } = proxyActivities({ startToCloseTimeout: '2 minutes' });
  // Temporal gives the same name to every attempt, and on every replay.
  const runName = `temporal-${uuid4()}`;
  try {
    return await runWorker(runName, job);
  } catch (error) {
    // A cancellation or a timeout can come while no attempt runs to hear of it.
    await CancellationScope.nonCancellable(() => closeWorker(runName));
    // This throws, so the workflow ends as cancelled even if the attempt ended by its timeout.
    if (CancellationScope.current().consideredCancelled) await CancellationScope.current().cancelRequested;
    throw error;
  }
}
