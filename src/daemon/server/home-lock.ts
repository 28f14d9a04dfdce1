import { existsSync, ftruncateSync, mkdirSync, writeSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { SaidsoError } from '../../../protocol/errors.ts';
import { replaceFile } from '../../home/files.ts';
import type { HostRecord } from '../../home/host-record.ts';
import { FIRST_PID_NAMESPACE, isRecordedNamespaceAlive, otherNamespaceError, readHostRecord } from '../../home/host-record.ts';
import { checkOwnership } from '../../home/ownership.ts';
import type { Home } from '../../home/paths.ts';
import type { Kernel } from '../../identity/kernel.ts';
import { daemonErrors } from '../wording/requests.ts';
import { requireUpgradable, takeLockFromDaemon } from './replacing.ts';
import { testKernel } from './self-test.ts';

export interface ClaimOptions {
  /** Take a home that was last served elsewhere. */
  claim: boolean;
  /** The pid of the daemon to replace. */
  replace?: number | 'any' | undefined;
  /** The replacement is automatic: a command found a daemon of an older release. */
  upgrade?: boolean | undefined;
}

function checkHost(home: Home, host: HostRecord): void {
  const recorded = readHostRecord(home);
  if (!recorded) return;
  const refuse = (why: string): SaidsoError => daemonErrors.foreignHome(home, why);
  // The same boot id means the same machine, even though each container on it may have its own machine name.
  if (recorded.boot === host.boot && recorded.pidNamespace !== host.pidNamespace) {
    if (isRecordedNamespaceAlive(home, recorded)) throw otherNamespaceError(home);
    return;
  }
  if (recorded.machine !== host.machine) throw refuse('belongs to another machine');
  if (recorded.boot === host.boot && recorded.identity !== host.identity)
    throw refuse(`pinned processes by ${recorded.identity}, and this daemon can see only ${host.identity}`);
}

async function recordHost(home: Home, host: HostRecord): Promise<void> {
  const isKnown = isDeepStrictEqual(readHostRecord(home), host);
  const isContainer = host.pidNamespace.startsWith('pid:') && host.pidNamespace !== FIRST_PID_NAMESPACE;
  if (isContainer && !(isKnown && existsSync(home.witness) && isRecordedNamespaceAlive(home, host))) {
    (await import('./namespace-keeper.ts')).startNamespaceKeeper(home);
  }
  if (!isKnown) replaceFile(home.hostRecord, JSON.stringify(host));
}

/** Makes this process the home's one daemon. Returns the descriptor that holds the lock. */
export async function claimHome(home: Home, kernel: Kernel, { claim, replace, upgrade }: ClaimOptions): Promise<number> {
  const { host } = kernel;
  mkdirSync(home.directory, { recursive: true, mode: 0o700 });
  checkOwnership(home);
  // Imported late, so that a missing native library gets selectKernel's explanation instead of a loader error.
  const { lockFile } = await import('../../identity/libc.ts');
  // Also checked before taking the lock, so that the old daemon is not stopped for a successor that will be refused.
  if (replace && !claim) checkHost(home, host);
  if (upgrade && typeof replace === 'number') requireUpgradable(kernel, replace);
  const lock = replace ? await takeLockFromDaemon(home, kernel, replace, () => lockFile(home.lock)) : lockFile(home.lock);
  if (lock === null) throw daemonErrors.alreadyServed(home);
  if (!claim) checkHost(home, host);
  await testKernel(kernel, home.testSocket);
  await recordHost(home, host);
  // On macOS, callers use this pid to tell a busy daemon from a dead one.
  if (process.platform === 'darwin') {
    ftruncateSync(lock);
    writeSync(lock, String(process.pid));
  }
  return lock;
}
