import { once } from 'node:events';
import { RELAY_MARKER } from '../../protocol/version.ts';
import type { Home } from '../home/paths.ts';
import { frame } from '../transport/frames.ts';
import { replaceDaemonIfNeeded } from './control.ts';
import { HANDOVER_MS, reachDaemon } from './reach.ts';

/** Connects this process's standard streams to this host's daemon, until either side closes. */
export async function relay(home: Home): Promise<void> {
  await replaceDaemonIfNeeded(home);
  const socket = await reachDaemon(home, { mayStart: true, waitMs: HANDOVER_MS });
  // Sent as a notification, so that no reply to it enters the stream that the link's other end reads.
  const opening = { jsonrpc: '2.0', method: 'relay_open', params: { env: process.env, cwd: process.cwd() } };
  socket.write(frame(JSON.stringify(opening), 'headers'));
  process.stdout.write(RELAY_MARKER);
  process.stdin.pipe(socket, { end: false });
  socket.pipe(process.stdout, { end: false });
  await Promise.race([once(socket, 'close'), once(process.stdin, 'end'), once(process.stdout, 'close')]).catch(() => {});
}
