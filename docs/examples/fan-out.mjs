// Makes a task of each word, and gathers the reports.
import { connect } from 'saidso';

const saidso = await connect();
await saidso.call('run_create', { name: 'fan-out', pin: process.pid });

const command = ['python3', `${import.meta.dirname}/worker.py`];
const tasks = ['one', 'two', 'three'].map((name) => ({ name, task: `shout ${name}`, background: true, command }));
await saidso.call('plan', { tasks, jobs: 2 });

const { results } = await saidso.call('results', { wait: true });
for (const { name, state, report, reason } of results) console.log(name, state, report?.summary ?? reason);
if (results.some(({ state }) => state !== 'succeeded')) process.exitCode = 1;
