import { SaidsoError } from '../../protocol/errors.ts';
import { identify } from '../rules/caller.ts';
import { refuseWorkerPin } from '../rules/pinning.ts';
import type { Ancestor } from '../rules/process.ts';
import type { WorkerRow } from '../store/workers.ts';
import type { Call } from './call.ts';
import { record } from './ledger/record.ts';
import { lineageOf, workersAmong } from './lineage.ts';
import { handOver } from './ownership.ts';
import type { Found } from './placing.ts';

/** A subreaper inherits orphans from its whole tree, past any shared host. So one worker may be in another's only as its own helper. */
function checkApart({ daemon, store, caller }: Call, { pid, incarnation }: Ancestor): void {
  const conflict = (where: string): SaidsoError =>
    new SaidsoError(
      'conflict',
      `Pid ${pid} runs ${where}, so the orphans of one could report for the other.`,
      'saidso status --all',
    );
  const [above] = workersAmong(daemon, lineageOf(daemon, pid).slice(1));
  if (above && above.id !== caller.worker?.id) throw conflict(`under worker ${above.name}`);
  const isBelow = (worker: WorkerRow): boolean =>
    lineageOf(daemon, worker.pid as number).some((each) => each.incarnation === incarnation);
  const below = store.workers.present().find((worker) => worker.launched && worker.incarnation && isBelow(worker));
  if (below) throw conflict(`above worker ${below.name}`);
}

export function checkPinnable(call: Call, { chain }: Found): void {
  const { daemon, store, caller, session } = call;
  const lineage = new Set(lineageOf(daemon, session.peerPid).map(({ incarnation }) => incarnation));
  const refusal = refuseWorkerPin(
    caller,
    lineage,
    identify(chain, ({ incarnation }) => store.pins.of(incarnation)),
  );
  if (refusal) throw refusal;
  const { pid } = chain[0] as Ancestor;
  checkApart(call, chain[0] as Ancestor);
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
