import { closeSync, constants, openSync, readFileSync, readlinkSync } from 'node:fs';
import { type Advice, saidso } from '../../protocol/commands.ts';
import { SaidsoError, systemCode } from '../../protocol/errors.ts';
import type { Home } from './paths.ts';

/** Where the home's daemon last ran. The stored pins are valid only there. */
export interface HostRecord {
  machine: string;
  boot: string;
  pidNamespace: string;
  identity: string;
}

export function readHostRecord(home: Home): HostRecord | undefined {
  try {
    return JSON.parse(readFileSync(home.hostRecord, 'utf8'));
  } catch {
    return undefined;
  }
}

export function claimAdvice(home: Home, first: string): Advice {
  return [`${first} If its workers are gone for good, take it over with:`, saidso('serve', '--claim', '--home', home.directory)];
}

export function otherNamespaceError(home: Home): SaidsoError {
  return new SaidsoError(
    'home_unusable',
    `The home ${home.directory} is served from another PID namespace, and a daemon in this one would take every worker for dead.`,
    claimAdvice(home, 'Run any saidso command outside this sandbox or container.'),
  );
}

/** The initial PID namespace has this id on every Linux, and lasts until a reboot. */
export const FIRST_PID_NAMESPACE = 'pid:[4026531836]';

/**
 * A PID namespace cannot see its parent or siblings. So a daemon in a container leaves a process there that holds the named pipe
 * `home.witness` open for reading. The namespace is alive while that pipe has a reader.
 */
export function isRecordedNamespaceAlive(home: Home, { pidNamespace }: HostRecord): boolean {
  if (pidNamespace === FIRST_PID_NAMESPACE) return true;
  try {
    closeSync(openSync(home.witness, constants.O_WRONLY | constants.O_NONBLOCK));
    return true;
  } catch (error) {
    // Only ENXIO, for a pipe with no reader, proves that the namespace has ended.
    return systemCode(error) !== 'ENXIO';
  }
}

/** Whether the home belongs to another live PID namespace. A daemon started here would then take every worker for dead. */
export function isInOtherNamespace(home: Home): boolean {
  const record = readHostRecord(home);
  if (!record || process.platform !== 'linux') return false;
  try {
    const isSameBoot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim() === record.boot;
    return isSameBoot && readlinkSync('/proc/self/ns/pid') !== record.pidNamespace && isRecordedNamespaceAlive(home, record);
  } catch {
    // Without a readable /proc, this cannot be where the daemon ran.
    return true;
  }
}
