import { SaidsoError } from '../../protocol/errors.ts';
import { chainOf } from '../identity/ancestry.ts';
import { identify } from '../rules/caller.ts';
import { refuseWorkerPin } from '../rules/pinning.ts';
import type { Ancestor } from '../rules/process.ts';
import type { WorkerRow } from '../store/workers.ts';
import type { Call } from './call.ts';
import { record } from './ledger/record.ts';
import { handOver } from './ownership.ts';
import type { Found } from './placing.ts';

export function checkPinnable({ daemon, store, caller, session }: Call, { chain }: Found): void {
  const lineage = new Set(chainOf(daemon.processes, session.peerPid, []).map(({ incarnation }) => incarnation));
  const refusal = refuseWorkerPin(
    caller,
    lineage,
    identify(chain, ({ incarnation }) => store.pins.of(incarnation)),
  );
  if (refusal) throw refusal;
  const { pid } = chain[0] as Ancestor;
  if (daemon.processes.kernel.details(pid).uid !== process.geteuid?.()) {
    throw new SaidsoError(
      'conflict',
      `Pid ${pid} belongs to another user, who cannot call this daemon.`,
      'Name a process of your own.',
    );
  }
}

/** Pins a worker to a process, in place of any other. */
export function pinWorker(call: Call, worker: WorkerRow, found: Found): void {
  if (!found.launched) checkPinnable(call, found);
  writePin(call, worker, found);
}

/** For a process that is known to be fit. */
export function writePin(call: Call, worker: WorkerRow, found: Found): void {
  const { chain, pane, paneRoot, tmuxServer, launched, logFile, agent } = found;
  const { daemon, store } = call;
  const { pid, incarnation } = chain[0] as Ancestor;
  const tmuxServerPid = chain.find((process) => process.incarnation === tmuxServer)?.pid ?? null;
  store.workers.pin(worker, { incarnation, paneRoot, tmuxServer, tmuxServerPid });
  record(daemon, worker.id, { type: 'pinned', pid, pane, launched, logFile: logFile ?? worker.logFile }, call.actor);
  if (agent)
    record(daemon, worker.id, { type: 'agent_seen', agent: agent.name, session: agent.session, verified: false }, call.actor);
  for (const run of store.runs.coordinatedBy(worker.id)) {
    if (run.owner === worker.incarnation) handOver(daemon, run.id, chain[0] as Ancestor, worker.id);
  }
  store.db.afterCommit(() => {
    if (worker.incarnation) daemon.exits.unwatch(worker.incarnation);
    daemon.exits.watch(pid, incarnation);
  });
}
