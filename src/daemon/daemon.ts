import type { Logger } from 'pino';
import type { Home } from '../home/paths.ts';
import { ExitWatcher } from '../identity/exits.ts';
import type { Kernel } from '../identity/kernel.ts';
import { Processes } from '../identity/processes.ts';
import { sharedHostList } from '../identity/shared-host-file.ts';
import { Tickets } from '../panes/tickets.ts';
import type { SharedHost } from '../rules/process.ts';
import type { Store } from '../store/store.ts';
import { insist } from './background.ts';
import { Deadlines } from './deadlines.ts';
import { Fitness } from './fitness.ts';
import { Sleepers } from './hooks/sleepers.ts';
import { record } from './ledger/record.ts';
import { Homes } from './links/homes.ts';
import { Links } from './links/links.ts';
import { settleTicket } from './placing.ts';
import { SignsOfLife } from './signs.ts';
import { Undelivered } from './undelivered.ts';
import { Waiters } from './waiters.ts';

/** The parts that every request and timer shares. */
export class Daemon {
  readonly home: Home;
  readonly store: Store;
  readonly log: Logger;
  readonly processes: Processes;
  readonly sharedHosts: () => readonly SharedHost[];
  readonly exits: ExitWatcher;
  readonly tickets: Tickets;
  readonly fitness: Fitness;
  readonly undelivered = new Undelivered(this);
  /** By worker: writes a stop that was signalled while the disk was full. */
  readonly unrecordedStops = new Map<string, () => void>();
  readonly waiters = new Waiters();
  readonly sleepers = new Sleepers();
  readonly signs = new SignsOfLife(this);
  readonly deadlines = new Deadlines(this);
  readonly links: Links;
  readonly homes = new Homes(this);
  connections = 0;
  /** Set by whoever runs the daemon. */
  requestShutdown: () => void = () => {};

  constructor(home: Home, store: Store, kernel: Kernel, log: Logger, starterPid?: number) {
    this.home = home;
    this.store = store;
    this.log = log;
    this.processes = new Processes(kernel);
    this.sharedHosts = sharedHostList(home.sharedHosts);
    this.exits = new ExitWatcher(this.processes, (incarnation) => this.#noteExit(incarnation));
    this.tickets = new Tickets(home.tickets);
    this.links = new Links(this, home);
    this.fitness = new Fitness(this, starterPid);
    store.db.onCommit = () => this.waiters.wake('any');
  }

  /** Checks all that was stored against the world as it is now. */
  recover(): void {
    const { workers, dispatches } = this.store;
    this.undelivered.collectNotes();
    for (const { pid, incarnation } of workers.present()) if (pid && incarnation) this.exits.watch(pid, incarnation);
    for (const { id } of dispatches.active()) this.giveUpOnStop(id);
    for (const workerId of this.tickets.outstanding()) settleTicket(this, workerId);
    this.deadlines.arm(Date.now());
    for (const link of this.store.peers.links()) this.links.open(link);
  }

  /** No proof will come of a stop in flight, if this dispatch has one. */
  giveUpOnStop(id: string): void {
    insist(this, () => {
      const dispatch = this.store.dispatches.find(id);
      if (dispatch?.state === 'stopping') record(this, dispatch.workerId, { type: 'stop_unproven', dispatch: id }, null);
    });
  }

  #noteExit(incarnation: string): void {
    insist(this, () => {
      const worker = this.store.workers.pinnedTo(incarnation);
      if (worker?.presence !== 'present') return;
      this.unrecordedStops.get(worker.id)?.();
      record(this, worker.id, { type: 'exited' }, null);
    });
    // A report that the worker could not deliver is shown beside its exit.
    this.undelivered.collectNotes();
  }
}
