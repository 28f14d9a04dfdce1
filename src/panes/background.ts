// A terminal that is only a log file.

import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Exit } from '../../protocol/objects.ts';
import { readLogEnd } from '../process/log-file.ts';
import { spawnLogged } from '../process/logged-process.ts';
import { type Destination, type Terminal, UnsafeToType } from './terminal.ts';

/** A log that has not grown for this long counts as complete, because a child may keep the log's pipe open for ever. */
const QUIET_MS = 60;
const QUIET_TRIES = 10;

/** The processes that this daemon has started, by pid. Only a process's parent is sure to get its exit status. */
const children = new Map<number, { exited: Promise<Exit>; written: Promise<unknown> }>();

async function untilQuiet(logFile: string, written: Promise<unknown> | undefined): Promise<void> {
  const sizeNow = (): number | undefined => statSync(logFile, { throwIfNoEntry: false })?.size;
  for (let tries = 0; tries < QUIET_TRIES; tries++) {
    const before = sizeNow();
    if ((await Promise.race([sleep(QUIET_MS), ...(written ? [written] : [])])) || sizeNow() === before) return;
  }
}

async function check({ session, split }: Destination): Promise<undefined> {
  if (session || split)
    throw new SaidsoError('invalid_params', 'A background worker has no session or pane.', 'Give one or the other.');
}

export const background: Terminal = {
  locate: async () => undefined,

  async find(id) {
    throw new SaidsoError('not_found', `No background worker has a pane, so none has ${id}.`, 'Name its process with --pid.');
  },

  check,

  async open(destination, _title, command) {
    const { logFile } = destination;
    await check(destination);
    const child = await spawnLogged(logFile, (log, { spawnDetached }) => spawnDetached(command, {}, [null, log, log]));
    children.set(child.pid, child);
    return { id: null, rootPid: child.pid, serverPid: process.pid, logFile };
  },

  read: async ({ logFile }, lines) => readLogEnd(logFile as string, lines).text,

  async exitOf({ logFile, rootPid }) {
    const child = children.get(rootPid);
    children.delete(rootPid);
    await untilQuiet(logFile as string, child?.written);
    return child?.exited ?? null;
  },

  async type() {
    throw new UnsafeToType('it runs in the background');
  },

  async focus() {
    throw new SaidsoError('not_found', 'A background worker has no pane to bring forward.', 'Follow its output.');
  },

  async stopKeepingOpen({ rootPid }) {
    children.delete(rootPid);
  },

  // The log stays until its run is pruned.
  async close() {},
};
