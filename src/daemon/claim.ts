import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { SaidsoError } from '../../protocol/errors.ts';
import { claimAdvice, type HostRecord, otherNamespace, readHostRecord } from '../home/host-record.ts';
import { checkOwnership } from '../home/ownership.ts';
import type { Home } from '../home/paths.ts';
import type { Kernel } from '../identity/kernel.ts';
import { testKernel } from './self-test.ts';

function checkHost(home: Home, recorded: HostRecord, host: HostRecord): void {
  const refuse = (why: string): SaidsoError =>
    new SaidsoError('home_unusable', `The home ${home.directory} ${why}.`, `Choose another with --home. ${claimAdvice(home)}`);
  if (recorded.machine !== host.machine) throw refuse('belongs to another machine');
  if (recorded.boot !== host.boot) return;
  if (recorded.pidNamespace !== host.pidNamespace) throw otherNamespace(home);
  if (recorded.identity !== host.identity) {
    throw refuse(`pinned processes by ${recorded.identity}, and this daemon can see only ${host.identity}`);
  }
}

/** Makes this process the home's one daemon. Returns the descriptor that holds the lock. */
export async function claimHome(home: Home, kernel: Kernel, force: boolean): Promise<number> {
  const { host } = kernel;
  mkdirSync(home.directory, { recursive: true, mode: 0o700 });
  checkOwnership(home);
  // Loaded this late so that a system with no native library is told why by selectKernel, and not by the loader.
  const { lockFile } = await import('../identity/libc.ts');
  const lock = lockFile(home.lock);
  if (lock === null) throw new SaidsoError('conflict', `A daemon already serves ${home.directory}.`, 'saidso daemon status');
  const recorded = readHostRecord(home);
  if (recorded && !force) checkHost(home, recorded, host);
  await testKernel(kernel, home.testSocket);
  if (!isDeepStrictEqual(recorded, host)) {
    writeFileSync(`${home.hostRecord}.new`, JSON.stringify(host), { mode: 0o600, flush: true });
    renameSync(`${home.hostRecord}.new`, home.hostRecord);
  }
  return lock;
}
