// Guesses which worker a stranger's report came from. The guess grants no rights: it only decides where the refusal is listed.

import type { Hint } from '../../../protocol/undelivered.ts';
import { hintFromEnvironment, markedWorker } from '../../home/hints.ts';
import type { Chain } from '../../rules/process.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import type { Context } from '../context.ts';

/** What the kernel still knows of an orphan: its session, its terminal and its variables. */
export function hintFromKernel({ processes: { kernel }, home }: Context, chain: Chain): Hint {
  const [peer] = chain;
  if (!peer) return {};
  return {
    ...(peer.terminal !== 0 && { pane: kernel.terminalName(peer.terminal) }),
    ...hintFromEnvironment(home, kernel.environment(peer.pid)),
    pids: chain.map(({ session }) => session),
    pidNamespace: kernel.host.pidNamespace,
  };
}

export function hintedWorker({ store, processes }: Context, hint: Hint): WorkerRow | undefined {
  const pids = hint.pidNamespace === processes.kernel.host.pidNamespace ? (hint.pids ?? []) : [];
  const pane = hint.pane === undefined ? undefined : { id: hint.pane, serverPid: hint.serverPid ?? null };
  const near = store.workers.lastSeenAt(pids, pane);
  const marked = hint.worker === undefined ? undefined : store.workers.find(hint.worker);
  // The worker's id from the environment ranks last, because a pane inherits it from whichever worker started the tmux server.
  const nearest = pids.map((pid) => near.find((worker) => worker.pid === pid)).find(Boolean);
  return nearest ?? near[0] ?? (marked && whereIs(marked).is !== 'far' && store.runs.find(marked.runId) ? marked : undefined);
}

/** Whether the environment is from a terminal server that the worker started. Such panes only inherit the worker's variables. */
export function isFromOtherServer({ home, processes }: Context, environment: Record<string, string>, worker: WorkerRow): boolean {
  const { worker: id, serverPid } = hintFromEnvironment(home, environment);
  return (
    id === worker.id &&
    serverPid !== undefined &&
    serverPid !== worker.paneServerPid &&
    processes.kernel.parentOf(serverPid) !== null
  );
}

/** The worker that these environment variables identify, if any. */
export function workerMarkedBy(ctx: Context, environment: Record<string, string>): WorkerRow | undefined {
  const worker = ctx.store.workers.find(markedWorker(ctx.home, environment) ?? '');
  return worker && !isFromOtherServer(ctx, environment, worker) ? worker : undefined;
}
