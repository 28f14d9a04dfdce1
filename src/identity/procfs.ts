import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from 'node:fs';
import { resolve } from 'node:path';
import { systemCode } from '../../protocol/errors.ts';
import type { ProcessState } from '../rules/process.ts';
import { type ProcessLimits, RESOURCES } from '../rules/process-limits.ts';
import { parseEnvironment } from './environment.ts';
import type { ProcessDetails, ProcessEntry } from './kernel.ts';

export interface Stat extends Omit<ProcessState, 'argv'> {
  isZombie: boolean;
  startTicks: string;
}

const NAMESPACES = ['mnt', 'net', 'user', 'ipc', 'uts'];

// Longer than any stat line, and holds enough of a command line to identify the program.
const scratch = Buffer.alloc(4096);

/** Null if the process is gone or hidden. Any other failure, such as EMFILE, throws, so that it is not mistaken for an exit. */
function nullIfGone<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(systemCode(error))) return null;
    throw error;
  }
}

function readHead(path: string): string | null {
  return nullIfGone(() => {
    const descriptor = openSync(path, 'r');
    try {
      return scratch.toString('utf8', 0, readSync(descriptor, scratch, 0, scratch.length, null));
    } finally {
      closeSync(descriptor);
    }
  });
}

/** The process name can contain spaces, parentheses and newlines, so the fields start after the last parenthesis. */
export function parseStat(line: string): Stat | null {
  const [open, close] = [line.indexOf(' ('), line.lastIndexOf(') ')];
  if (open < 1 || close < open) return null;
  const fields = line.slice(close + 2).split(' ', 21);
  const numbers = [line.slice(0, open), ...fields.slice(1, 6), fields[19]];
  if (fields.length < 21 || !numbers.every((field) => /^-?\d+$/.test(field as string))) return null;
  const [pid, parent, group, session, terminal, foregroundGroup] = numbers.map(Number) as [
    number,
    number,
    number,
    number,
    number,
    number,
  ];
  const name = line.slice(open + 2, close);
  return {
    pid,
    parent,
    group,
    session,
    terminal,
    foregroundGroup,
    name,
    isZombie: /[ZX]/.test(fields[0] as string),
    startTicks: fields[19] as string,
  };
}

export function readStat(pid: number): Stat | null {
  const line = readHead(`/proc/${pid}/stat`);
  return line === null ? null : parseStat(line);
}

/** The pids of kernel threads, which are often most of the table and never matter here. A child PID namespace shows none. */
function readKernelThreads(): Set<string> {
  const stat = readStat(2);
  return new Set(stat?.name === 'kthreadd' && stat.parent === 0 ? readWhole(2, 'task/2/children')?.split(' ') : []);
}

export function readProcessTable(): ProcessEntry[] {
  // List /proc first. In the other order, a process that reused a kernel thread's pid in between would be skipped.
  const [names, skipped] = [readdirSync('/proc'), readKernelThreads()];
  const stats = names.flatMap((name) => (/^\d/.test(name) && !skipped.has(name) && readStat(Number(name))) || []);
  return stats.map(({ pid, parent, session, startTicks }) => ({ pid, parent, session, startedAt: Number(startTicks) }));
}

/** The exit status of a zombie. Null for another user's zombie, whose status the kernel shows as 0. */
export function readZombieStatus(pid: number, startTicks: string): number | null {
  const isOurs = readDetails(pid).uid === process.geteuid?.();
  const line = readHead(`/proc/${pid}/stat`) ?? '';
  const stat = parseStat(line);
  const status = line.slice(line.lastIndexOf(') ') + 2).split(' ')[49];
  return isOurs && stat?.isZombie && stat.startTicks === startTicks && status !== undefined ? Number(status) : null;
}

export function readArgv(pid: number): string[] {
  const words = (readHead(`/proc/${pid}/cmdline`) ?? '').split('\0');
  // A rewritten title is padded with NULs.
  while (words.at(-1) === '') words.pop();
  return words;
}

export function readDetails(pid: number): ProcessDetails {
  const uid = /^Uid:\s+\d+\s+(\d+)/m.exec(readHead(`/proc/${pid}/status`) ?? '')?.[1];
  return {
    uid: uid === undefined ? null : Number(uid),
    executable: nullIfGone(() => readlinkSync(`/proc/${pid}/exe`).replace(/ \(deleted\)$/, '')),
    cwd: nullIfGone(() => readlinkSync(`/proc/${pid}/cwd`)),
  };
}

function readWhole(pid: number, file: string): string | null {
  return nullIfGone(() => readFileSync(`/proc/${pid}/${file}`, 'utf8'));
}

export function readEnvironment(pid: number): Record<string, string> {
  return parseEnvironment(readWhole(pid, 'environ')?.split('\0') ?? []);
}

export function readLimits(pid: number): ProcessLimits | null {
  const [stat, status, table, oomScore] = ['stat', 'status', 'limits', 'oom_score_adj'].map((file) => readWhole(pid, file));
  const field = (name: string): string | undefined => new RegExp(`^${name}:\\s+(\\S+)$`, 'm').exec(status ?? '')?.[1];
  const umask = field('Umask');
  if (!stat || !table || umask === undefined) return null;
  const amount = (text: string | undefined): number | null => (Number.isSafeInteger(Number(text)) ? Number(text) : null);
  const rows = [...table.matchAll(/^Max .+? {2,}(\w+) +(\w+)/gm)].slice(0, RESOURCES.length);
  const namespaces = NAMESPACES.map((kind) => [kind, nullIfGone(() => readlinkSync(`/proc/${pid}/ns/${kind}`))]);
  return {
    umask: Number.parseInt(umask, 8),
    niceness: Number(stat.slice(stat.lastIndexOf(') ') + 2).split(' ')[16]),
    limits: rows.map(([, soft, hard]) => ({ soft: amount(soft), hard: amount(hard) })),
    processors: field('Cpus_allowed')?.replaceAll(',', '') ?? '0',
    oomScoreAdjustment: Number(oomScore),
    namespaces: Object.fromEntries(namespaces.filter(([, id]) => id !== null)),
    isRestricted: field('NoNewPrivs') === '1',
    capabilities: field('CapEff') ?? '0',
  };
}

export function readListeningSockets(pid: number): string[] {
  const descriptors = nullIfGone(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  const held = new Set(descriptors.map((descriptor) => nullIfGone(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`))));
  const table = readWhole(pid, 'net/unix') ?? '';
  return [...table.matchAll(/^\S+ \S+ \S+ 00010000 \S+ \S+ +(\d+) ([^@].*)$/gm)]
    .filter(([, inode]) => held.has(`socket:[${inode}]`))
    .map(([, , path]) => resolve(readDetails(pid).cwd ?? '/', path as string));
}

export function readLine(path: string): string | null {
  return readHead(path)?.trim() || null;
}
