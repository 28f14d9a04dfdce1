// Inspects, stops, restarts and upgrades the daemon.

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

/** Null if no daemon runs, or the daemon exits before it answers. Never starts a daemon. */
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

/** Resolves to the daemon's pid once the daemon has exited. Only its exit closes the connection. */
export function stopDaemon(home: Home): Promise<number | null> {
  return withDaemon(home, async (channel) => {
    const { pid } = (await channel.request('daemon_stop', {})) as Result<'daemon_stop'>;
    await channel.closed;
    return pid;
  });
}

/** Replaces any running daemon with one of this release, in this process's environment. */
export async function restartDaemon(home: Home): Promise<void> {
  const obstacle = obstacleToStarting(home);
  if (obstacle) throw obstacle;
  if (await startDaemon(home, 'any')) return;
  throw new SaidsoError(
    'daemon_unavailable',
    `The process that holds ${home.lock} did not release that lock.`,
    `If it is stalled and has lost its socket, end it. To find it: fuser -v ${quote(home.lock)}`,
  );
}

function compareWithOwnVersion({ version }: Result<'daemon_status'>): number {
  return version.localeCompare(VERSION, 'en', { numeric: true });
}

/** Only a coordinator or a person may upgrade a daemon, because the new daemon would inherit a worker's environment. */
async function upgrade(home: Home, channel: Channel, pid: number): Promise<void> {
  const { role } = (await whileAlive(channel, channel.request('whoami', {}))) as Result<'whoami'>;
  const isWorker = role === 'worker' || role === 'intruder' || markedScript(home, process.env) !== undefined;
  if (isWorker || isInOtherNamespace(home))
    throw new SaidsoError('version_mismatch', 'It cannot be replaced from a worker, or from a sandbox.', RESTART_ADVICE);
  await startDaemon(home, pid, { isUpgrade: true });
}

export interface DaemonCheck {
  /** Whether this process has tried to replace the daemon. */
  triedReplacing: boolean;
  /** Set if the daemon is of an older release. Any call that changes state fails with this error, except for a worker's calls. */
  mismatch?: SaidsoError;
}

/** Replaces the daemon if it is of an older release, or if it reports that this process would start a less restricted one. */
export async function checkDaemon(
  home: Home,
  channel: Channel,
  status: Result<'daemon_status'>,
  mayReplace: boolean,
): Promise<DaemonCheck> {
  // A newer daemon stays, because this release could not open its database.
  if (compareWithOwnVersion(status) >= 0) {
    const triedReplacing =
      mayReplace && status.wantsSuccessor && compareWithOwnVersion(status) === 0 && !isInOtherNamespace(home);
    // If the replacement fails, the old daemon still takes reports, and explains why it launches nothing.
    if (triedReplacing) await startDaemon(home, status.pid).catch(() => {});
    return { triedReplacing };
  }
  const older = `The running daemon is ${status.version}, and this command is ${VERSION}, so nothing was changed.`;
  if (!mayReplace)
    return { triedReplacing: false, mismatch: new SaidsoError('version_mismatch', older, saidso('daemon restart')) };
  try {
    await upgrade(home, channel, status.pid);
    return { triedReplacing: true };
  } catch (error) {
    if (!(error instanceof SaidsoError)) throw error;
    return { triedReplacing: false, mismatch: error.reworded(`${older} ${error.message}`) };
  }
}

/** Replaces a daemon that is older, or more restricted than this process. A relay needs a daemon of this release that can launch workers. */
export async function replaceDaemonIfNeeded(home: Home): Promise<void> {
  await withDaemon(
    home,
    async (channel) => checkDaemon(home, channel, (await channel.request('daemon_status', {})) as Result<'daemon_status'>, true),
    LONGEST_TIMER_MS,
  );
}
