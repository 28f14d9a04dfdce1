// Which process may be pinned as a coordinator or as a worker.

import { type Advice, PID, saidso, type Word } from '../../protocol/commands.ts';
import { SaidsoError } from '../../protocol/errors.ts';
import { type Caller, describeCaller, stableAncestor } from './caller.ts';
import { type Ancestor, isInteractiveShell, programName } from './process.ts';

function nameOf(process: Ancestor): string {
  return `${programName(process)} (pid ${process.pid})`;
}

function chosenOwner(caller: Caller, pin: number): Ancestor | SaidsoError {
  const at = caller.chain.findIndex(({ pid }) => pid === pin);
  const process = caller.chain[at];
  const refuse = (why: string): SaidsoError =>
    new SaidsoError('conflict', why, ['To list the processes above you:', saidso('whoami')]);
  if (!process) return refuse(`Pid ${pin} is not the caller, or one of its ancestors below any shared host.`);
  if (process.sharedHost) return refuse(`${nameOf(process)} is a shared host, so it cannot own a run.`);
  if (caller.role !== 'stranger' && at > caller.chain.indexOf(caller.decidedBy as Ancestor)) {
    return refuse(`You are ${describeCaller(caller)}, and would never be taken for pid ${pin}, which is above that.`);
  }
  if (pin === 1 && process.session !== caller.chain[0]?.session)
    return refuse('Pid 1 speaks only for callers in its own session.');
  return process;
}

/** What to suggest for --pin. */
export function suggestedPin({ chain: [command, parent] }: Caller): Word {
  return parent && !parent.sharedHost && (parent.pid !== 1 || parent.session === command?.session) ? String(parent.pid) : PID;
}

/** The process that a new coordinator is pinned to. */
export function coordinatorPin(
  caller: Caller,
  request: { pin?: number | undefined; transient?: boolean | undefined },
  verb = 'run create',
): Ancestor | SaidsoError {
  if (request.pin !== undefined) return chosenOwner(caller, request.pin);
  const process = stableAncestor(caller);
  const isOnlyTheCommand = request.transient && caller.role === 'stranger' && process === caller.chain[0];
  if (process && !isOnlyTheCommand) return process;
  return new SaidsoError(
    'invalid_params',
    `This command has no terminal and no ancestor in its session, so nothing would be left to hold the run once it ends. Choose a process with \`${verb} --pin PID\`.`,
    ['Name an ancestor that lasts:', saidso(verb, '--pin', suggestedPin(caller))],
  );
}

/**
 * Why a process cannot be pinned as a worker, or undefined if it can. `candidate` is that process identified as if it were a
 * caller. `lineage` holds the incarnations of the caller and all its ancestors.
 */
export function refuseWorkerPin(caller: Caller, lineage: ReadonlySet<string>, candidate: Caller): SaidsoError | undefined {
  const process = candidate.chain[0] as Ancestor;
  const conflict = (why: string, next: Advice): SaidsoError => new SaidsoError('conflict', `${nameOf(process)} ${why}.`, next);
  if (lineage.has(process.incarnation)) {
    return new SaidsoError(
      'consumer_fenced',
      `${nameOf(process)} is you or one of your ancestors, and you are ${describeCaller(caller)}. Nobody can make itself a worker.`,
      'Name the process of an agent in another pane, or start one with `saidso start`.',
    );
  }
  if (process.sharedHost) {
    return conflict(
      'is a shared host: it runs commands for several panes',
      process.sharedHost.cure ?? "Name the agent's own process.",
    );
  }
  if (isInteractiveShell(process)) {
    return process.foregroundGroup === process.group
      ? conflict('is an idle shell: whatever was typed into it would pass for the worker', 'Start the agent in that pane first.')
      : conflict('is a shell prompt that will outlive the agent', `Name what runs in it: --pid ${process.foregroundGroup}`);
  }
  const isPinnedItself = candidate.decidedBy === process && (candidate.worker !== null || candidate.runs.length > 0);
  if (isPinnedItself) {
    return conflict(
      `is already ${candidate.worker ? `worker ${candidate.worker.name}` : candidate.role === 'operator' ? 'an operator' : 'a coordinator'}`,
      saidso('status', '--all'),
    );
  }
  if (candidate.worker && candidate.worker.id !== caller.worker?.id) {
    return conflict(
      `runs under worker ${candidate.worker.name}, and only that worker can give it a name of its own`,
      saidso('status', '--all'),
    );
  }
  return undefined;
}
