// The Temporal worker of one host: node worker.mjs [HOST]
import { hostname } from 'node:os';
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { connect } from 'saidso';
import { createActivities } from './activities.mjs';

const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
const worker = await Worker.create({
  connection,
  // One queue for each host, because only this host's saidso knows what was started here.
  taskQueue: `saidso-${process.argv[2] ?? hostname()}`,
  workflowsPath: fileURLToPath(new URL('workflows.mjs', import.meta.url)),
  activities: createActivities(await connect()),
  // A cancellation arrives as the answer to a heartbeat, so heartbeats must not be held back for long.
  maxHeartbeatThrottleInterval: '2s',
});
await worker.run();
await connection.close();
