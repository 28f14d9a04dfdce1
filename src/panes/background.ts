// A terminal that is only a log file.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Exit } from '../../protocol/objects.ts';
import { readLogEnd, scribeFor } from './log-file.ts';
import { type Destination, Objection, type Terminal } from './terminal.ts';

/** A log that has not grown for this long holds the worker's last words, though a child may keep its pipe open. */
const QUIET_MS = 60;
const QUIET_TRIES = 10;

/** By pid: the processes that this daemon has started. Only their parent is sure to hear how they ended. */
const children = new Map<number, { exited: Promise<Exit>; written: Promise<unknown> }>();

function exitOf(child: ChildProcess): Promise<Exit> {
  child.unref();
  return new Promise((resolve) => child.once('exit', (code, signal) => resolve({ code, signal })));
}

async function check({ session, split }: Destination): Promise<void> {
  if (session || split)
    throw new SaidsoError('invalid_params', 'A background worker has no session or pane.', 'Give one or the other.');
}

export const background: Terminal = {
  locate: async () => undefined,

  async find(id) {
    throw new SaidsoError('not_found', `No background worker has a pane, so none has ${id}.`, 'Name its process with --pid.');
  },

  check,

  async open(destination, _title, [program, ...args]) {
    const { logFile } = destination;
    await check(destination);
    // Loaded this late because it needs the native library.
    const [reading, writing] = (await import('../identity/libc.ts')).openPipe();
    try {
      const [shell, ...words] = scribeFor(logFile);
      const scribe = spawn(shell, words, {
        detached: true,
        cwd: '/',
        env: { PATH: process.env.PATH },
        stdio: [reading, 'ignore', 'ignore'],
      });
      const written = exitOf(scribe);
      await once(scribe, 'spawn');
      const child = spawn(program as string, args, { detached: true, stdio: ['ignore', writing, writing], env: {} });
      const exited = exitOf(child);
      await once(child, 'spawn');
      children.set(child.pid as number, { exited, written });
      return { id: null, rootPid: child.pid as number, serverPid: process.pid, logFile };
    } finally {
      closeSync(reading);
      closeSync(writing);
    }
  },

  read: async ({ logFile }, lines) => readLogEnd(logFile as string, lines).text,

  async exitOf({ logFile, rootPid }) {
    const child = children.get(rootPid);
    const sizeNow = (): number | undefined => statSync(logFile as string, { throwIfNoEntry: false })?.size;
    children.delete(rootPid);
    for (let tries = 0; tries < QUIET_TRIES; tries++) {
      const before = sizeNow();
      const isWritten = await Promise.race([sleep(QUIET_MS), ...(child ? [child.written] : [])]);
      if (isWritten || sizeNow() === before) break;
    }
    return child?.exited ?? null;
  },

  async type() {
    throw new Objection('it runs in the background');
  },

  async focus() {
    throw new SaidsoError('not_found', 'A background worker has no pane to bring forward.', 'Follow its output.');
  },

  async letGo({ rootPid }) {
    children.delete(rootPid);
  },

  // The log stays until its run is pruned.
  async close() {},
};
