// Calls that are about the daemon itself, and so never start one.
import type { Result } from '../../protocol/methods.ts';
import type { Home } from '../home/paths.ts';
import { Channel, ChannelLost } from '../transport/channel.ts';
import { dialDaemon } from './reach.ts';

/** Null when no daemon runs, or it goes away before it answers. */
async function withDaemon<T>(home: Home, use: (channel: Channel) => Promise<T>): Promise<T | null> {
  const socket = await dialDaemon(home);
  if (!socket) return null;
  const channel = new Channel(socket, socket);
  try {
    return await use(channel);
  } catch (error) {
    if (error instanceof ChannelLost) return null;
    throw error;
  } finally {
    channel.close();
  }
}

export function describeDaemon(home: Home): Promise<Result<'daemon_status'> | null> {
  return withDaemon(home, (channel) => channel.request('daemon_status', {}) as Promise<Result<'daemon_status'>>);
}

/** Resolves to the daemon's pid once it has gone: only its exit closes the connection. */
export function stopDaemon(home: Home): Promise<number | null> {
  return withDaemon(home, async (channel) => {
    const { pid } = (await channel.request('daemon_stop', {})) as Result<'daemon_stop'>;
    await channel.closed;
    return pid;
  });
}
