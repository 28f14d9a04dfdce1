// Calls that are about the daemon itself.

import { SaidsoError } from '../../protocol/errors.ts';
import type { Result } from '../../protocol/methods.ts';
import { VERSION } from '../../protocol/version.ts';
import { isInOtherNamespace } from '../home/host-record.ts';
import type { Home } from '../home/paths.ts';
import { quote } from '../text/quote.ts';
import { Channel, ChannelLost } from '../transport/channel.ts';
import { dialDaemon, obstacleToStarting } from './reach.ts';
import { startDaemon } from './starting.ts';
import { whileAlive } from './watchdog.ts';

/** Null when no daemon runs, or it goes away before it answers. It starts none. */
async function withDaemon<T>(home: Home, use: (channel: Channel) => Promise<T>, timeoutMs?: number): Promise<T | null> {
  const socket = await dialDaemon(home);
  if (!socket) return null;
  const channel = new Channel(socket, socket);
  try {
    return await whileAlive(channel, use(channel), timeoutMs);
  } catch (error) {
    if (error instanceof ChannelLost) return null;
    throw error;
  } finally {
    channel.close();
  }
}

export function describeDaemon(home: Home): Promise<Result<'daemon_status'> | null> {
  return withDaemon(home, (channel) => channel.request('daemon_status', {}) as Promise<Result<'daemon_status'>>, 1000);
}

/** Resolves to the daemon's pid once it has gone: only its exit closes the connection. */
export function stopDaemon(home: Home): Promise<number | null> {
  return withDaemon(home, async (channel) => {
    const { pid } = (await channel.request('daemon_stop', {})) as Result<'daemon_stop'>;
    await channel.closed;
    return pid;
  });
}

/** Puts a daemon of this release, in this process's surroundings, in the place of any that runs. */
export async function restartDaemon(home: Home): Promise<void> {
  const obstacle = obstacleToStarting(home);
  if (obstacle) throw obstacle;
  if (await startDaemon(home, 'any')) return;
  throw new SaidsoError(
    'daemon_unavailable',
    `The process that holds ${home.lock} did not make way.`,
    `If it is stalled and has lost its socket, end it. To find it: fuser -v ${quote(home.lock)}`,
  );
}

/** Replaces a daemon that says that this process would start a better one. Resolves to whether it tried. */
export async function replaceUnfitDaemon(
  home: Home,
  { pid, version, wantsSuccessor }: Result<'daemon_status'>,
): Promise<boolean> {
  // An older release could not open the database of a newer one.
  if (!wantsSuccessor || version.localeCompare(VERSION, 'en', { numeric: true }) > 0 || isInOtherNamespace(home)) return false;
  // If this fails, the daemon goes on taking reports, and says why it launches nothing.
  await startDaemon(home, pid).catch(() => {});
  return true;
}
