import { once } from 'node:events';
import { RELAY_MARKER } from '../../protocol/version.ts';
import type { Home } from '../home/paths.ts';
import { frame } from '../transport/frames.ts';
import { renewDaemon } from './control.ts';
import { HANDOVER_MS, reachDaemon } from './reach.ts';

/** Joins our standard streams to this host's daemon, until either side goes. */
export async function relay(home: Home): Promise<void> {
  await renewDaemon(home);
  const socket = await reachDaemon(home, { mayStart: true, waitMs: HANDOVER_MS });
  // A notification, so that no reply of ours gets into the home's stream.
  const opening = { jsonrpc: '2.0', method: 'relay_open', params: { env: process.env, cwd: process.cwd() } };
  socket.write(frame(JSON.stringify(opening), 'headers'));
  process.stdout.write(RELAY_MARKER);
  process.stdin.pipe(socket, { end: false });
  socket.pipe(process.stdout, { end: false });
  await Promise.race([once(socket, 'close'), once(process.stdin, 'end'), once(process.stdout, 'close')]).catch(() => {});
}
