// Runs this process as a home's daemon: takes the lock, listens on the socket, and shuts down.

import { existsSync, rmSync } from 'node:fs';
import type { Server } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { SaidsoError } from '../../protocol/errors.ts';
import { VERSION } from '../../protocol/version.ts';
import { writeLauncher } from '../home/launcher.ts';
import { homeFailure } from '../home/ownership.ts';
import type { Home } from '../home/paths.ts';
import { Processes } from '../identity/processes.ts';
import { selectKernel } from '../identity/select.ts';
import { background } from '../panes/background.ts';
import { herdrTerminal } from '../panes/herdr/terminal.ts';
import { tmuxTerminal } from '../panes/tmux/terminal.ts';
import { windows } from '../panes/windows.ts';
import { loadSqlite } from '../store/sqlite.ts';
import { openStore } from '../store/store.ts';
import { listen } from '../transport/socket.ts';
import { assemble, type Daemon } from './assemble.ts';
import { connectionHandler } from './server/accept.ts';
import { retryEffect, tryOrLog } from './server/effects.ts';
import { type ClaimOptions, claimHome } from './server/home-lock.ts';
import { openLog } from './server/log.ts';

const HOME_CHECK_MS = 2000;

interface ServeOptions extends ClaimOptions {
  /** The pid of the command that started this daemon. Absent when `serve` is run by hand. */
  startedBy?: number | undefined;
}

async function shutDown({ ctx, end }: Daemon, server: Server): Promise<never> {
  server.close();
  end();
  await ctx.store.db.committed?.catch(() => {});
  // Lets the replies to that last commit go out.
  await nextTurn();
  ctx.store.db.close();
  ctx.log.info('stopped');
  process.exit(0);
}

async function listenAndWatch(daemon: Daemon): Promise<void> {
  const { ctx, services } = daemon;
  const { home, store, log } = ctx;
  // This process holds the lock, so no live daemon owns this socket.
  rmSync(home.socket, { force: true });
  const server = await listen(home.socket, connectionHandler(ctx, services));
  server.on('error', (err) => log.error({ err }, 'a connection could not be accepted'));
  services.server.stop = () => {
    // Closing removes the socket and the -wal file by path, so first check that the home's files are still this daemon's.
    tryOrLog(ctx, 'saving the database', store.db.requireInPlace);
    if (server.listening) shutDown(daemon, server);
  };
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, services.server.stop);
  setInterval(() => {
    tryOrLog(ctx, 'looking over the home', () => {
      store.db.requireInPlace();
      // If the socket has been removed, nobody can reach this daemon. It stops, so that a new one can start.
      if (existsSync(home.socket)) services.undelivered.collectNotes();
      else services.server.stop();
    });
  }, HOME_CHECK_MS);
}

/** Resolves once the socket accepts calls. The process exits when the daemon stops. */
export async function serve(home: Home, options: ServeOptions): Promise<void> {
  // By default V8 lets the heap grow to several times the live data, and never gives the memory back.
  setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=30');
  const kernel = await selectKernel();
  // Loaded before the home is touched, so that a broken installation never replaces a working daemon.
  loadSqlite();
  // Other daemons recognise this process as a shared host by its title.
  process.title = `saidso serve --home ${home.directory}`;
  // Clears the owner's bits of the inherited umask, so that the daemon can always use its own files.
  process.umask(process.umask(0o077) & 0o077);
  try {
    const lock = await claimHome(home, kernel, options);
    const [store, log] = [openStore(home.database), openLog(home.log)];
    const processes = new Processes(kernel);
    const terminals = { windows: windows(kernel, tmuxTerminal(kernel), herdrTerminal(processes, home.holders)), background };
    const daemon = assemble({ home, store, log, terminals, processes }, options.startedBy);
    const { ctx, services } = daemon;
    // Loaded this late because it needs the native library.
    const files = new (await import('./server/home-files.ts')).HomeFiles(ctx, lock);
    process.on('uncaughtException', (err) => {
      log.fatal({ err }, 'an invariant is broken');
      process.exit(1);
    });
    store.db.onEffectFailure = (err, effect) => retryEffect(ctx, err, effect);
    store.db.requireInPlace = () => files.requireInPlace();
    process.chdir('/');
    (await import('../identity/libc.ts')).markDescriptorsCloseOnExec();
    // A daemon that a worker started leaves the launcher alone, because it may be running on that project's own Node.
    if (!services.eligibility.wasStartedByWorker) tryOrLog(ctx, 'writing the launcher', () => writeLauncher(home, process.env));
    await daemon.begin();
    await listenAndWatch(daemon);
    log.info({ version: VERSION, identity: kernel.host.identity }, 'serving');
  } catch (error) {
    throw error instanceof SaidsoError ? error : homeFailure(home, error);
  }
}
