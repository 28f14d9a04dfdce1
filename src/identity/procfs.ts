import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from 'node:fs';
import { resolve } from 'node:path';
import { systemCode } from '../../protocol/errors.ts';
import type { ProcessState } from '../rules/process.ts';
import type { ProcessDetails } from './kernel.ts';

export interface Stat extends Omit<ProcessState, 'argv'> {
  isZombie: boolean;
  startTicks: string;
}

// Longer than any stat line, and enough of a command line to name its program.
const scratch = Buffer.alloc(4096);

/** Null for a process that is gone or hidden. Any other failure, such as EMFILE, must not pass for an exit. */
function orGone<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(systemCode(error))) return null;
    throw error;
  }
}

function readStart(path: string): string | null {
  return orGone(() => {
    const descriptor = openSync(path, 'r');
    try {
      return scratch.toString('utf8', 0, readSync(descriptor, scratch, 0, scratch.length, null));
    } finally {
      closeSync(descriptor);
    }
  });
}

/** The name can hold spaces, brackets and newlines, so the fields start after the last bracket. */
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
  const line = readStart(`/proc/${pid}/stat`);
  return line === null ? null : parseStat(line);
}

export function readArgv(pid: number): string[] {
  const words = (readStart(`/proc/${pid}/cmdline`) ?? '').split('\0');
  // A rewritten title is padded with NULs.
  while (words.at(-1) === '') words.pop();
  return words;
}

export function readDetails(pid: number): ProcessDetails {
  const uid = /^Uid:\s+\d+\s+(\d+)/m.exec(readStart(`/proc/${pid}/status`) ?? '')?.[1];
  return {
    uid: uid === undefined ? null : Number(uid),
    executable: orGone(() => readlinkSync(`/proc/${pid}/exe`).replace(/ \(deleted\)$/, '')),
    cwd: orGone(() => readlinkSync(`/proc/${pid}/cwd`)),
  };
}

export function readListeningSockets(pid: number): string[] {
  const descriptors = orGone(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  const held = new Set(descriptors.map((descriptor) => orGone(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`))));
  const table = orGone(() => readFileSync(`/proc/${pid}/net/unix`, 'utf8')) ?? '';
  return [...table.matchAll(/^\S+ \S+ \S+ 00010000 \S+ \S+ +(\d+) ([^@].*)$/gm)]
    .filter(([, inode]) => held.has(`socket:[${inode}]`))
    .map(([, , path]) => resolve(readDetails(pid).cwd ?? '/', path as string));
}

export function readLine(path: string): string | null {
  return readStart(path)?.trim() || null;
}
