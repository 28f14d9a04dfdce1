// Runs one job and prints its result:
// node start.mjs --task TEXT [--check CMD] [--host HOST] [--cwd DIR] [--worktree] -- COMMAND…
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { parseArgs } from 'node:util';
import { Client, Connection } from '@temporalio/client';

const text = { type: 'string' };
const { values, positionals: command } = parseArgs({
  options: { task: text, check: text, cwd: text, host: text, worktree: { type: 'boolean' } },
  allowPositionals: true,
});
const { host = hostname(), ...job } = values;

const connection = await Connection.connect({ address: process.env.TEMPORAL_ADDRESS });
const workflow = await new Client({ connection }).workflow.start('checkedTask', {
  workflowId: randomUUID(),
  taskQueue: `saidso-${host}`,
  args: [{ ...job, command }],
});
console.error(`Started workflow ${workflow.workflowId}`);
try {
  console.log(JSON.stringify(await workflow.result(), null, 2));
} catch (error) {
  // The workflow's failure wraps the activity's, which wraps the reason.
  console.error((error.cause?.cause ?? error).message);
  process.exitCode = 1;
}
await connection.close();
