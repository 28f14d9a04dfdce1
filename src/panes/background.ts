// A terminal that is only a log file.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, createReadStream, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';
import { SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { quote } from '../text/quote.ts';
import { type Destination, Objection, type Terminal } from './terminal.ts';

async function check({ session }: Destination): Promise<void> {
  if (session) throw new SaidsoError('invalid_params', 'A background worker has no session.', 'Give one or the other.');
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
    mkdirSync(dirname(logFile), { recursive: true, mode: 0o700 });
    const log = openSync(logFile, 'a', 0o600);
    try {
      const child = spawn(program as string, args, { detached: true, stdio: ['ignore', log, log], env: {} });
      child.unref();
      await once(child, 'spawn');
      return { id: null, rootPid: child.pid as number, serverPid: process.pid, logFile };
    } finally {
      closeSync(log);
    }
  },

  async read({ logFile }, lines) {
    const path = logFile as string;
    const { size } = statSync(path);
    const end = await text(createReadStream(path, { start: Math.max(0, size - LIMITS.textBytes), end: size }));
    return stripVTControlCharacters(end).trimEnd().split(/\r?\n/).slice(-lines).join('\n');
  },

  async type() {
    throw new Objection('it runs in the background');
  },

  async focus({ logFile }) {
    throw new SaidsoError('conflict', 'A background worker has no pane to bring forward.', `tail -f ${quote(logFile as string)}`);
  },

  // The log stays until its run is pruned.
  async close() {},
};
