// Types a pointer to the brief into a pane. When unsure, it types nothing.
import { SaidsoError } from '../../protocol/errors.ts';
import { chainOf } from '../identity/ancestry.ts';
import { awaitsPerson, otherWorkspace } from '../panes/screen.ts';
import { objectionTo, paste, pressEnter, stillScreen, type TypingTarget } from '../panes/typing.ts';
import { type Ancestor, type Chain, isInteractiveShell, tmuxServer } from '../rules/process.ts';
import type { WorkerRow } from '../store/workers.ts';
import { homeFlag } from './briefing.ts';
import type { Daemon } from './daemon.ts';
import { reachTmux, tmuxPanesOf, unreachableTmux } from './terminals.ts';

class Objection extends Error {}

/** The latest injection into each pane, by its root. The next one waits for it. */
const turns = new Map<string, Promise<unknown>>();

function object(why: string | undefined | false): void {
  if (why) throw new Objection(why);
}

/** If the agent has left the foreground, the shell would run what we type. */
function chainInForeground({ processes, sharedHosts, store }: Daemon, worker: WorkerRow): Chain {
  const chain = chainOf(processes, worker.pid as number, sharedHosts());
  object(chain[0]?.incarnation !== worker.incarnation && 'its process has exited');
  object(!worker.tmuxServer && 'it is not in a tmux pane');
  const process = chain[0] as Ancestor;
  object(process.foregroundGroup !== process.group && 'its process is not in the foreground of its pane');
  object(isInteractiveShell(process) && 'its process is a shell');
  object(store.agents.of(worker.id)?.activity === 'awaiting_permission' && 'it is waiting for a person to give permission');
  return chain;
}

async function readyTarget(daemon: Daemon, worker: WorkerRow): Promise<TypingTarget> {
  const chain = chainInForeground(daemon, worker);
  const place = await tmuxPanesOf(daemon, chain);
  const pane = place?.panes[0];
  const server = place ? undefined : tmuxServer(chain);
  if (server && !(await reachTmux(daemon, server.pid))) throw unreachableTmux(daemon, server.pid);
  if (!place || !pane || chain[0]?.terminal !== chain.at(-2)?.terminal) throw new Objection('its pane cannot be found');
  const target = { server: place.server, pane: pane.id, rootPid: pane.rootPid };
  object(await objectionTo(target));
  const screen = await stillScreen(target);
  if (!screen) throw new Objection('its screen keeps changing, so it may be at work');
  const { cwd } = daemon.processes.kernel.details(worker.pid as number);
  const shown = cwd && otherWorkspace(screen, cwd);
  object(shown ? `its screen shows the workspace ${shown}, but it runs in ${cwd}` : false);
  object(awaitsPerson(screen) && 'its screen shows a draft, or a question for a person');
  return target;
}

async function type(daemon: Daemon, worker: WorkerRow, dispatchId: string): Promise<void> {
  const target = await readyTarget(daemon, worker);
  chainInForeground(daemon, worker);
  object(await paste(target, `You have a new task. Read it with: saidso brief --dispatch ${dispatchId}${homeFlag(daemon.home)}`));
  // An agent that is still taking in a paste treats Enter as part of it.
  await stillScreen(target);
  try {
    chainInForeground(daemon, worker);
    object(await pressEnter(target));
  } catch (error) {
    throw error instanceof Objection ? new Objection(`${error.message}; the line is pasted, and not submitted`) : error;
  }
}

function explained(worker: WorkerRow, next: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof Objection
      ? new SaidsoError('conflict', `Nothing was submitted to ${worker.name}: ${error.message}.`, next)
      : error;
  };
}

/** With no dispatch, only checks that typing would be safe. */
export async function inject(daemon: Daemon, worker: WorkerRow, dispatchId?: string): Promise<void> {
  if (dispatchId === undefined) {
    await readyTarget(daemon, worker).catch(
      explained(worker, 'No dispatch was made. Look at the pane and try again, or leave out --inject.'),
    );
    return;
  }
  const key = worker.paneRoot ?? worker.id;
  const typing = (turns.get(key) ?? Promise.resolve()).then(() => type(daemon, worker, dispatchId));
  const turn: Promise<unknown> = typing.catch(() => {}).then(() => turns.get(key) === turn && turns.delete(key));
  turns.set(key, turn);
  await typing.catch(explained(worker, `The dispatch was made. Have the worker run: saidso brief --dispatch ${dispatchId}`));
}
