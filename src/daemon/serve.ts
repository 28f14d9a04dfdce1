import { fstatSync, rmSync, statSync } from 'node:fs';
import type { Server } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { SaidsoError, systemCode } from '../../protocol/errors.ts';
import { LONGEST_TIMER_MS } from '../../protocol/limits.ts';
import { VERSION } from '../../protocol/version.ts';
import { homeFailure } from '../home/ownership.ts';
import type { Home } from '../home/paths.ts';
import { selectKernel } from '../identity/select.ts';
import { openStore } from '../store/store.ts';
import { listen } from '../transport/socket.ts';
import { acceptor } from './accept.ts';
import { claimHome } from './claim.ts';
import { Daemon } from './daemon.ts';
import { openLog } from './log.ts';

const HOME_CHECK_MS = 5000;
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

/** A daemon that nobody can reach must make way for one that they can. */
function leaveWithHome(daemon: Daemon, lock: number): void {
  const inodeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;
  setInterval(() => {
    // No tidying up: the socket and the database at these paths may be another daemon's by now.
    if (inodeOf(daemon.home.lock) !== fstatSync(lock).ino) process.exit(1);
    if (inodeOf(daemon.home.socket) === undefined) daemon.requestShutdown();
  }, HOME_CHECK_MS);
}

/** Resolves once the socket takes calls. From then on this process is the daemon, and ends when it does. */
export async function serve(home: Home, options: { claim: boolean }): Promise<void> {
  // V8 would let the heap grow to several times what is live, and never give it back.
  setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=30');
  const kernel = await selectKernel();
  // Other daemons know this one for a shared host by its title.
  process.title = `saidso serve --home ${home.directory}`;
  try {
    const lock = await claimHome(home, kernel, options.claim);
    const daemon = new Daemon(home, openStore(home.database), kernel, openLog(home.log));
    process.on('uncaughtException', (err) => {
      daemon.log.fatal({ err }, 'an invariant is broken');
      process.exit(1);
    });
    daemon.store.db.onEffectFailure = (err, effect) => retryEffect(daemon, err, effect);
    process.chdir('/');
    daemon.recover();
    // We hold the lock, so no live daemon owns this socket.
    rmSync(home.socket, { force: true });
    const server = await listen(home.socket, acceptor(daemon));
    server.on('error', (err) => daemon.log.error({ err }, 'a connection could not be accepted'));

    daemon.requestShutdown = () => server.listening && shutDown(daemon, server);
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, daemon.requestShutdown);
    leaveWithHome(daemon, lock);
    daemon.log.info({ version: VERSION, identity: kernel.host.identity }, 'serving');
  } catch (error) {
    throw error instanceof SaidsoError ? error : homeFailure(home, error);
  }
}
