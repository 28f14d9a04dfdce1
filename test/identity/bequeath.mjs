// Connects, hands the socket to a child, and exits. Prints a reply from before the exit and one from after.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

async function call(socket, method, params) {
  socket.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method, params })}\n`);
  process.stdout.write((await once(socket, 'data'))[0]);
}

if (process.argv[2] === 'heir') {
  while (process.ppid === Number(process.argv[3])) await sleep(5);
  await call(new Socket({ fd: 3 }), 'worker_done', { outcome: 'succeeded' });
} else {
  const socket = connect(process.argv[2]);
  await call(socket, 'whoami', {});
  spawn(process.execPath, [import.meta.filename, 'heir', String(process.pid)], { stdio: ['ignore', 1, 2, socket] });
}
process.exit(0);
