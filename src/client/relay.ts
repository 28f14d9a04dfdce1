import { once } from 'node:events';
import { RELAY_MARKER } from '../../protocol/version.ts';
import type { Home } from '../home/paths.ts';
import { frame } from '../transport/frames.ts';
import { reachDaemon } from './reach.ts';

/** Joins our standard streams to this host's daemon, until either side goes. */
export async function relay(home: Home): Promise<void> {
  const socket = await reachDaemon(home, true);
  // A notification, so that no reply of ours gets into the home's stream.
  const surroundings = { jsonrpc: '2.0', method: 'relay_open', params: { env: process.env, cwd: process.cwd() } };
  socket.write(frame(JSON.stringify(surroundings), 'headers'));
  process.stdout.write(RELAY_MARKER);
  process.stdin.pipe(socket, { end: false });
  socket.pipe(process.stdout, { end: false });
  await Promise.race([once(socket, 'close'), once(process.stdin, 'end'), once(process.stdout, 'close')]).catch(() => {});
}
