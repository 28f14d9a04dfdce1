// Wires the daemon's parts together. No other file knows them all.

import { EventEmitter } from 'node:events';
import { rmSync } from 'node:fs';
import { sharedHostList } from '../identity/shared-host-file.ts';
import { Ports } from '../process/ports.ts';
import { Tickets } from '../process/tickets.ts';
import { Undelivered } from './access/undelivered.ts';
import { IdleWaits } from './agents/idle-waits.ts';
import { Recaps } from './agents/recaps.ts';
import { Transcripts } from './agents/transcripts.ts';
import { Checkouts } from './checks/checkouts.ts';
import { ScriptRunner } from './checks/scripts.ts';
import type { Context } from './context.ts';
import { Deadlines } from './dispatches/deadlines.ts';
import { BufferedHeartbeats } from './dispatches/heartbeats.ts';
import { LandingQueues } from './landing/queue.ts';
import { removeUnusedEnvironments } from './ledger/environments.ts';
import { ParkedWaiters } from './ledger/waiters.ts';
import { InboundLinks } from './links/far/inbound.ts';
import { OutboundLinks } from './links/home/links.ts';
import { Locks } from './locks.ts';
import type { Services } from './rpc/services.ts';
import { tryOrLog } from './server/effects.ts';
import { AttemptLimits } from './tasks/attempt-limits.ts';
import { keepAwakeForWork } from './tasks/keep-awake.ts';
import { followReviews } from './tasks/reviews.ts';
import { RunEndings } from './tasks/run-endings.ts';
import { Scheduler } from './tasks/scheduler.ts';
import { followArrivals } from './verify/arrivals.ts';
import { Judge } from './verify/judge.ts';
import { Setups } from './verify/setups.ts';
import { Closer } from './workers/closing.ts';
import { CoordinatorWatcher } from './workers/coordinator-watcher.ts';
import { releasePanesOnExit } from './workers/dead-panes.ts';
import { awaitExitRecord, Exits } from './workers/exits.ts';
import { LaunchEligibility } from './workers/launch-eligibility.ts';
import { settleTicket } from './workers/launching.ts';
import { purgeInBackground } from './workers/pruning.ts';
import { Stops } from './workers/stopping.ts';
import { Trees } from './workers/trees.ts';
import { recoverWorktrees } from './worktrees/making.ts';

export interface Daemon {
  ctx: Context;
  services: Services;
  /** Recovers from the stored state, and starts the background work. */
  begin(): Promise<void>;
  /** Closes the links, and saves what is only in memory. */
  end(): void;
}

/** Builds a whole daemon, except for the socket. */
export function assemble(parts: Pick<Context, 'home' | 'store' | 'log' | 'processes' | 'terminals'>, startedBy?: number): Daemon {
  const waiters = new ParkedWaiters();
  const ctx: Context = {
    ...parts,
    waiters,
    notices: new EventEmitter(),
    sharedHosts: sharedHostList(parts.home.sharedHosts),
    isLinked: (id) => services.links.isUp(id) || services.inbound.isAttached(id),
    locks: new Locks(),
    ports: new Ports((port) => parts.store.launches.isPortTaken(port)),
    get scripts() {
      return scripts;
    },
    get heartbeats() {
      return heartbeats;
    },
    get queue() {
      return scheduler;
    },
    get meters() {
      return limits;
    },
  };
  const heartbeats = new BufferedHeartbeats(ctx);
  const limits = new AttemptLimits(ctx);
  const trees = new Trees(ctx);
  const links = new OutboundLinks(ctx);
  const eligibility = new LaunchEligibility(ctx, startedBy);
  const scheduler = new Scheduler(ctx, links, eligibility);
  const services: Services = {
    links,
    inbound: new InboundLinks(ctx),
    idleWaits: new IdleWaits(),
    recaps: new Recaps(),
    transcripts: new Transcripts(ctx),
    stops: new Stops(ctx, trees),
    owners: new CoordinatorWatcher(ctx),
    eligibility,
    checkouts: new Checkouts(ctx),
    undelivered: new Undelivered(ctx),
    server: { connections: 0, parked: () => waiters.parked, stop() {} },
  };
  const scripts = new ScriptRunner(ctx, trees);
  const [judge, setups] = [new Judge(ctx, services.checkouts), new Setups(ctx)];
  const landings = new LandingQueues(ctx, services.checkouts);
  const exits = new Exits(ctx, trees, services.stops, services.undelivered);
  const [deadlines, closer] = [new Deadlines(ctx), new Closer(ctx, trees)];
  releasePanesOnExit(ctx);
  ctx.notices.on('pruned', () => purgeInBackground(ctx));
  ctx.notices.on('news', (topic) => waiters.wake(topic));
  ctx.store.db.onCommit = () => waiters.wake('any');

  /** Reconciles the stored state with the live processes and files, and finishes what the previous daemon left half done. */
  async function begin(): Promise<void> {
    const { workers, dispatches, remotes } = ctx.store;
    const { undelivered, stops, transcripts } = services;
    undelivered.collectNotes();
    scripts.recover();
    services.checkouts.recover();
    tryOrLog(ctx, "clearing git's scratch files", () => rmSync(ctx.home.scratch, { recursive: true, force: true }));
    recoverWorktrees(ctx);
    tryOrLog(ctx, 'clearing saved environments', () => removeUnusedEnvironments(ctx));
    const present = workers.present();
    for (const worker of present) exits.follow(worker);
    // Records exits before serving anyone, so that no dead worker is shown as alive. On a full disk they are recorded later.
    await Promise.allSettled(present.map((worker) => awaitExitRecord(ctx, worker)));
    for (const { id } of dispatches.active()) stops.giveUp(id);
    closer.resume();
    for (const workerId of new Tickets(ctx.home.tickets).outstanding()) settleTicket(ctx, workerId);
    judge.resume();
    for (const worker of workers.present()) {
      setups.follow(worker);
      transcripts.follow(worker.id);
    }
    deadlines.arm(Date.now());
    for (const link of remotes.links()) links.open(link);
    limits.begin();
    new RunEndings(ctx).begin();
    followReviews(ctx);
    followArrivals(ctx, links);
    scheduler.begin();
    landings.begin();
    keepAwakeForWork(ctx);
    purgeInBackground(ctx);
  }

  return {
    ctx,
    services,
    begin,
    end() {
      services.links.closeAll();
      tryOrLog(ctx, 'ending the checks', () => scripts.close());
      heartbeats.flush();
    },
  };
}
