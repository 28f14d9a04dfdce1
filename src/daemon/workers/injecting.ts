// Types a line into a worker's pane that tells it to read its brief or its mail. If in any doubt, types nothing.

import { wakesForMail } from '../../../protocol/agents.ts';
import { type Advice, type Command, saidso } from '../../../protocol/commands.ts';
import { chainOf } from '../../identity/ancestry.ts';
import { UnsafeToType } from '../../panes/terminal.ts';
import { refuseTypingIf } from '../../panes/typing.ts';
import { type Ancestor, type Chain, isInteractiveShell, paneRoot } from '../../rules/process.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { waitUntil } from '../ledger/waiters.ts';
import { formatAdvice } from '../wording/commands.ts';
import { workerErrors } from '../wording/workers.ts';

const WAKING_MS = 1000;

/** Throws unless typing is safe. If the agent has left the foreground, a shell would run the typed line. */
function chainInForeground(ctx: Context, worker: WorkerRow): Chain {
  const chain = chainOf(ctx.processes, worker.pid as number, ctx.sharedHosts());
  refuseTypingIf(chain[0]?.incarnation !== worker.incarnation && 'its process has exited');
  refuseTypingIf(!worker.paneServer && 'it is not in a pane that saidso can type into');
  const process = chain[0] as Ancestor;
  refuseTypingIf(process.foregroundGroup !== process.group && 'its process is not in the foreground of its pane');
  refuseTypingIf(isInteractiveShell(process) && 'its process is a shell');
  refuseTypingIf(
    ctx.store.agents.of(worker.id)?.activity === 'awaiting_permission' && 'it is waiting for a person to give permission',
  );
  return chain;
}

async function typeLine(ctx: Context, worker: WorkerRow, line: string | undefined, advice: Advice): Promise<void> {
  const { windows } = ctx.terminals;
  try {
    const chain = chainInForeground(ctx, worker);
    const pane = await windows.locate(chain);
    if (!pane || chain[0]?.terminal !== paneRoot(chain)?.terminal) throw new UnsafeToType('its pane cannot be found');
    const { cwd } = ctx.processes.kernel.details(worker.pid as number);
    await windows.type(pane, line, { cwd, check: () => chainInForeground(ctx, worker) });
  } catch (error) {
    throw error instanceof UnsafeToType ? workerErrors.notTyped(worker, error.message, advice) : error;
  }
}

/** Gives a waiting hook a moment to deliver the mail, in which case nothing need be typed. */
async function isWokenByHook(ctx: Context, { id }: WorkerRow): Promise<boolean> {
  const { agents, messages } = ctx.store;
  const timeoutMs = wakesForMail(agents.of(id)?.name) ? WAKING_MS : 0;
  return waitUntil(
    ctx,
    { topics: ['any'], timeoutMs },
    (isLast) => messages.unreadCount(id) === 0 || (isLast ? false : undefined),
  );
}

/** What the typed line tells the worker to read. */
export interface Pointer {
  dispatch?: string | undefined;
  mail?: boolean | undefined;
}

/** With no pointer, only checks that typing would be safe. */
export async function inject(ctx: Context, worker: WorkerRow, { dispatch, mail }: Pointer): Promise<void> {
  if (dispatch === undefined && !mail)
    return typeLine(ctx, worker, undefined, 'No dispatch was made. Look at the pane and try again, or leave out --inject.');
  if (mail && (await isWokenByHook(ctx, worker))) return;
  const [news, command, stored]: [string, Command, string] = mail
    ? ['a message', saidso('inbox'), 'The message is in its inbox']
    : ['a new task', saidso('brief', '--dispatch', dispatch as string), 'The dispatch was made'];
  const line = formatAdvice(ctx.home, [`You have ${news}. Read it with:`, command]);
  // One line at a time for each pane.
  await ctx.locks.withLock(`typing ${worker.paneRoot ?? worker.id}`, () =>
    typeLine(ctx, worker, line, [`${stored}. Have the worker run:`, command]),
  );
}
