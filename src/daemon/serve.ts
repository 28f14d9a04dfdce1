import { existsSync, rmSync } from 'node:fs';
import type { Server } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { SaidsoError, systemCode } from '../../protocol/errors.ts';
import { LONGEST_TIMER_MS } from '../../protocol/limits.ts';
import { VERSION } from '../../protocol/version.ts';
import { writeLauncher } from '../home/launcher.ts';
import { homeFailure } from '../home/ownership.ts';
import type { Home } from '../home/paths.ts';
import { selectKernel } from '../identity/select.ts';
import { loadSqlite } from '../store/sqlite.ts';
import { openStore } from '../store/store.ts';
import { listen } from '../transport/socket.ts';
import { acceptor } from './accept.ts';
import { type ClaimOptions, claimHome } from './claim.ts';
import { Daemon } from './daemon.ts';
import { openLog } from './log.ts';

const HOME_CHECK_MS = 2000;
const EFFECT_RETRY_MS = 1000;

/** A read-only home or a want of descriptors only delays an effect. Any other failure is a fault of ours, and is logged. */
function retryEffect(daemon: Daemon, err: unknown, effect: () => void, delayMs = EFFECT_RETRY_MS): void {
  daemon.log.error({ err }, 'a change was stored, and what follows from it failed');
  if (!/^E[A-Z]+$/.test(systemCode(err)) || delayMs > LONGEST_TIMER_MS) return;
  setTimeout(() => {
    try {
      effect();
    } catch (again) {
      retryEffect(daemon, again, effect, 2 * delayMs);
    }
  }, delayMs);
}

async function shutDown(daemon: Daemon, server: Server): Promise<never> {
  server.close();
  daemon.links.closeAll();
  daemon.signs.flush();
  await daemon.store.db.committed?.catch(() => {});
  // Lets the replies to that last commit go out.
  await nextTurn();
  daemon.store.db.close();
  daemon.log.info('stopped');
  process.exit(0);
}

/** For what the daemon can do without, and may try again. */
function attempt(daemon: Daemon, what: string, work: () => void): void {
  try {
    work();
  } catch (err) {
    daemon.log.error({ err }, `${what} failed`);
  }
}

export interface ServeOptions extends ClaimOptions {
  /** The command that needed a daemon. Absent when `serve` is run by hand. */
  startedBy?: number | undefined;
}

/** Resolves once the socket takes calls. From then on this process is the daemon, and ends when it does. */
export async function serve(home: Home, options: ServeOptions): Promise<void> {
  // V8 would let the heap grow to several times what is live, and never give it back.
  setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=30');
  const kernel = await selectKernel();
  // Before the home is touched, so that a broken installation replaces no daemon.
  loadSqlite();
  // Other daemons know this one for a shared host by its title.
  process.title = `saidso serve --home ${home.directory}`;
  // Whatever its starter's umask, the daemon can use its own files.
  process.umask(process.umask(0o077) & 0o077);
  try {
    const lock = await claimHome(home, kernel, options);
    const daemon = new Daemon(home, openStore(home.database), kernel, openLog(home.log), options.startedBy);
    // Loaded this late because it needs the native library.
    const files = new (await import('./home-files.ts')).HomeFiles(daemon, lock);
    process.on('uncaughtException', (err) => {
      daemon.log.fatal({ err }, 'an invariant is broken');
      process.exit(1);
    });
    daemon.store.db.onEffectFailure = (err, effect) => retryEffect(daemon, err, effect);
    daemon.store.db.requireInPlace = () => files.requireInPlace();
    process.chdir('/');
    // A worker's Node may be its project's, and must not become everybody's.
    if (!daemon.fitness.wasStartedByWorker) attempt(daemon, 'writing the launcher', () => writeLauncher(home, process.env));
    daemon.recover();
    // We hold the lock, so no live daemon owns this socket.
    rmSync(home.socket, { force: true });
    const server = await listen(home.socket, acceptor(daemon));
    server.on('error', (err) => daemon.log.error({ err }, 'a connection could not be accepted'));

    daemon.requestShutdown = () => {
      // Closing removes the socket and the -wal file by their paths, so those must be ours.
      attempt(daemon, 'saving the database', () => files.requireInPlace());
      if (server.listening) shutDown(daemon, server);
    };
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, daemon.requestShutdown);
    setInterval(() => {
      attempt(daemon, 'looking over the home', () => {
        files.requireInPlace();
        // A daemon that nobody can reach must make way for one that they can.
        if (!existsSync(home.socket)) daemon.requestShutdown();
        else daemon.undelivered.collectNotes();
      });
    }, HOME_CHECK_MS);
    daemon.log.info({ version: VERSION, identity: kernel.host.identity }, 'serving');
  } catch (error) {
    throw error instanceof SaidsoError ? error : homeFailure(home, error);
  }
}
