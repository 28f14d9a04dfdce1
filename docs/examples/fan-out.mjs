// Fans three tasks out to background workers, and gathers their reports.
import { connect } from 'saidso';

const saidso = await connect();
await saidso.call('run_create', { name: 'fan-out', pin: process.pid });

const pending = new Set();
for (const name of ['one', 'two', 'three']) {
  const command = ['python3', `${import.meta.dirname}/worker.py`];
  const { dispatch } = await saidso.call('start', { name, task: `shout ${name}`, background: true, command });
  pending.add(dispatch.id);
}

for await (const event of saidso.events()) {
  console.log(`${event.worker}: ${event.type === 'worker_done' ? event.report.summary : event.type}`);
  if (event.type === 'worker_done' || event.type === 'worker_exited') pending.delete(event.dispatch);
  if (pending.size === 0) break;
}
