// Calls that are about the daemon itself.

import { quote, saidso } from '../../protocol/commands.ts';
import { SaidsoError } from '../../protocol/errors.ts';
import { RESTART_ADVICE } from '../../protocol/flaws.ts';
import { LONGEST_TIMER_MS } from '../../protocol/limits.ts';
import type { Result } from '../../protocol/methods.ts';
import { VERSION } from '../../protocol/version.ts';
import { markedScript } from '../home/hints.ts';
import { isInOtherNamespace } from '../home/host-record.ts';
import type { Home } from '../home/paths.ts';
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

/** Puts a daemon of this release, in this process's environment, in the place of any that runs. */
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

function compareWithOurs({ version }: Result<'daemon_status'>): number {
  return version.localeCompare(VERSION, 'en', { numeric: true });
}

/** Only a coordinator or a person upgrades a daemon. A worker's own environment must not become that of all the others. */
async function upgrade(home: Home, channel: Channel, pid: number): Promise<void> {
  const { role } = (await whileAlive(channel, channel.request('whoami', {}))) as Result<'whoami'>;
  const isWorker = role === 'worker' || role === 'intruder' || markedScript(home, process.env) !== undefined;
  if (isWorker || isInOtherNamespace(home))
    throw new SaidsoError('version_mismatch', 'It cannot be replaced from a worker, or from a sandbox.', RESTART_ADVICE);
  await startDaemon(home, pid, { isUpgrade: true });
}

export interface Review {
  hasTried: boolean;
  /** Set while the daemon is of an older release: the answer to any change that is not a worker's. */
  mismatch?: SaidsoError;
}

/** Replaces a daemon that is of an older release, or that says that this process would start a better one. */
export async function reviewDaemon(
  home: Home,
  channel: Channel,
  status: Result<'daemon_status'>,
  mayReplace: boolean,
): Promise<Review> {
  // A newer daemon stays, because this release could not open its database.
  if (compareWithOurs(status) >= 0) {
    const hasTried = mayReplace && status.wantsSuccessor && compareWithOurs(status) === 0 && !isInOtherNamespace(home);
    // If this fails, the daemon goes on taking reports, and says why it launches nothing.
    if (hasTried) await startDaemon(home, status.pid).catch(() => {});
    return { hasTried };
  }
  const older = `The running daemon is ${status.version}, and this command is ${VERSION}, so nothing was changed.`;
  if (!mayReplace) return { hasTried: false, mismatch: new SaidsoError('version_mismatch', older, saidso('daemon restart')) };
  try {
    await upgrade(home, channel, status.pid);
    return { hasTried: true };
  } catch (error) {
    if (!(error instanceof SaidsoError)) throw error;
    return { hasTried: false, mismatch: error.reworded(`${older} ${error.message}`) };
  }
}

/** For a relay, which cannot work through an older daemon and must have one that is fit to launch. */
export async function renewDaemon(home: Home): Promise<void> {
  await withDaemon(
    home,
    async (channel) => reviewDaemon(home, channel, (await channel.request('daemon_status', {})) as Result<'daemon_status'>, true),
    LONGEST_TIMER_MS,
  );
}
