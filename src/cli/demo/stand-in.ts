// The demo's agent: it runs the commands that the demo sends it, and exits when the demo does.
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { runCommand } from './run-command.ts';

const demo = connect(process.argv[2] as string).on('close', () => process.exit(0));
demo.write(`${JSON.stringify({ pid: process.pid, env: process.env })}\n`);
createInterface({ input: demo })
  .on('error', () => process.exit(0))
  .on('line', async (line) => demo.write(`${JSON.stringify(await runCommand(JSON.parse(line), process.env))}\n`));
