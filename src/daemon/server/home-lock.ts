import { existsSync, ftruncateSync, mkdirSync, writeSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { SaidsoError } from '../../../protocol/errors.ts';
import { replaceFile } from '../../home/files.ts';
import type { HostRecord } from '../../home/host-record.ts';
import { FIRST_PID_NAMESPACE, isRecordedNamespaceAlive, otherNamespace, readHostRecord } from '../../home/host-record.ts';
import { checkOwnership } from '../../home/ownership.ts';
import type { Home } from '../../home/paths.ts';
import type { Kernel } from '../../identity/kernel.ts';
import { daemonErrors } from '../wording/requests.ts';
import { testKernel } from './self-test.ts';
import { displace, requireUpgradable } from './succession.ts';

export interface ClaimOptions {
  /** Take a home that was last served elsewhere. */
  claim: boolean;
  /** The daemon to take the place of. */
  replace?: number | 'any' | undefined;
  /** Nobody asked for the replacement: a command has met a daemon of an older release. */
  upgrade?: boolean | undefined;
}

function checkHost(home: Home, host: HostRecord): void {
  const recorded = readHostRecord(home);
  if (!recorded) return;
  const refuse = (why: string): SaidsoError => daemonErrors.foreignHome(home, why);
  // One boot is one machine, though each container on it may have a name of its own.
  if (recorded.boot === host.boot && recorded.pidNamespace !== host.pidNamespace) {
    if (isRecordedNamespaceAlive(home, recorded)) throw otherNamespace(home);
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
    (await import('./witness.ts')).leaveWitness(home);
  }
  if (!isKnown) replaceFile(home.hostRecord, JSON.stringify(host));
}

/** Makes this process the home's one daemon. Returns the descriptor that holds the lock. */
export async function claimHome(home: Home, kernel: Kernel, { claim, replace, upgrade }: ClaimOptions): Promise<number> {
  const { host } = kernel;
  mkdirSync(home.directory, { recursive: true, mode: 0o700 });
  checkOwnership(home);
  // Loaded this late so that a system with no native library is told why by selectKernel, and not by the loader.
  const { lockFile } = await import('../../identity/libc.ts');
  // Checked first too, so that a daemon is not stopped by one that is then refused the home.
  if (replace && !claim) checkHost(home, host);
  if (upgrade && typeof replace === 'number') requireUpgradable(kernel, replace);
  const lock = replace ? await displace(home, kernel, replace, () => lockFile(home.lock)) : lockFile(home.lock);
  if (lock === null) throw daemonErrors.alreadyServed(home);
  if (!claim) checkHost(home, host);
  await testKernel(kernel, home.testSocket);
  await recordHost(home, host);
  // On macOS, callers tell a busy daemon from a dead one by this.
  if (process.platform === 'darwin') {
    ftruncateSync(lock);
    writeSync(lock, String(process.pid));
  }
  return lock;
}
