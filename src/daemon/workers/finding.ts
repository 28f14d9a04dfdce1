// Finds a running local process to adopt or rebind as a worker.

import { type ExistingProcess, placeOf } from '../../../protocol/placement.ts';
import { chainOf } from '../../identity/ancestry.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { paneRoot, paneServer } from '../../rules/process.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { processErrors } from '../wording/workers.ts';
import type { PinCandidate } from './pinning.ts';

async function foregroundOf(
  ctx: Context,
  caller: CallerEnvironment,
  id: string,
  existing: ExistingProcess,
  worker: WorkerRow | undefined,
): Promise<number> {
  const { processes, terminals } = ctx;
  const { socket } = placeOf(existing);
  // Pane ids are unique only within a server. For the worker's own pane id, use the worker's server and not the caller's.
  const { paneServer: server, paneServerPid: serverPid } =
    socket === undefined && id === worker?.pane ? worker : ({} as Partial<WorkerRow>);
  const ownServer = server && serverPid && processes.isAlive(serverPid, server) ? serverPid : undefined;
  const root = processes.kernel.state((await terminals.windows.find(id, { ...caller, socket }, ownServer)).rootPid);
  // The leader of the foreground group may have exited, as it has in `true | agent`.
  if (root && processes.kernel.state(root.foregroundGroup)?.session === root.session) return root.foregroundGroup;
  throw processErrors.leaderless(id);
}

export async function findProcess(
  ctx: Context,
  caller: CallerEnvironment,
  existing: ExistingProcess,
  workerId: string,
): Promise<PinCandidate> {
  const { processes, terminals, store } = ctx;
  if ((existing.pane === undefined) === (existing.pid === undefined)) throw processErrors.paneOrPid();
  const pid = existing.pid ?? (await foregroundOf(ctx, caller, existing.pane as string, existing, store.workers.find(workerId)));
  const chain = chainOf(processes, pid, ctx.sharedHosts());
  if (chain.length === 0) throw processErrors.noProcess(pid);
  const root = paneRoot(chain);
  const located = await terminals.windows.locate(chain).catch(() => undefined);
  const id = existing.pane ?? located?.id;
  // After a live handoff, herdr's server is no ancestor of its panes.
  const server = paneServer(chain) ?? (located && chainOf(processes, located.serverPid, ctx.sharedHosts())[0]);
  return {
    chain,
    pane: id ?? (root ? processes.kernel.terminalName(root.terminal) : null),
    paneRoot: root?.incarnation ?? null,
    paneServer: server?.incarnation ?? null,
    launched: false,
    logFile: null,
  };
}
