// Errors about workers and their processes.

import { type Advice, PID, saidso, TEXT } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Exit } from '../../../protocol/objects.ts';
import { wordFor } from '../../../protocol/states.ts';
import type { SharedHost } from '../../rules/process.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { RunRow } from '../../store/runs.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { didYouMean } from '../../text/suggest.ts';
import type { Actor } from '../context.ts';
import { aboutDispatch, aboutWorker, commandOn, conflict, invalid, notFound, runFlag, type Wording } from './commands.ts';

function refuse(worker: WorkerRow, why: string, advice: Advice, dispatch?: DispatchRow): SaidsoError {
  return conflict(`Worker ${worker.name} ${why}.`, advice, { ...aboutWorker(worker), ...(dispatch && aboutDispatch(dispatch)) });
}

export const workerErrors = {
  /** `elsewhere` is the id of another run that has a worker of that name. */
  unknown: (actor: Actor, kind: string, name: string, run: RunRow | undefined, names: string[], elsewhere: string | undefined) =>
    notFound(
      `There is no ${kind} ${name}${run ? ` in run ${run.name}.${didYouMean(name, names)}` : ', and you are in no run.'}`,
      elsewhere
        ? `${run ? 'Another run of yours' : 'A run'} has one: add --run ${elsewhere}`
        : saidso('status', run ? runFlag(actor, run.id) : '--all'),
    ),
  neverDispatched: (actor: Actor, worker: WorkerRow) =>
    notFound(
      `Worker ${worker.name} has had no dispatch.`,
      ['To give it one:', commandOn(actor, 'dispatch', worker, TEXT)],
      aboutWorker(worker),
    ),
  closing: (actor: Actor, worker: WorkerRow) =>
    refuse(worker, 'is being closed', ['To wait for that:', commandOn(actor, 'close', worker)]),
  stopping: (worker: WorkerRow) =>
    refuse(worker, 'is being stopped', 'Wait for the stop to end, then retry its dispatch on another worker.'),
  released: (worker: WorkerRow) => refuse(worker, 'has been released', 'Start or adopt a new one.'),
  exited: (actor: Actor, worker: WorkerRow) =>
    refuse(
      worker,
      'has exited',
      worker.launched
        ? ['To launch it again:', commandOn(actor, 'restart', worker)]
        : ['Hand it to a new process:', commandOn(actor, 'rebind', worker, '--pid', PID)],
    ),
  busy: (worker: WorkerRow, active: DispatchRow) =>
    refuse(
      worker,
      `still has dispatch ${active.id}, which is ${wordFor(active.state)}`,
      ['Wait for its report, or:', saidso('abandon', active.id)],
      active,
    ),
  /** `choice` holds the arguments with which the refused command chose its workers. */
  busyToClose: (actor: Actor, worker: WorkerRow, active: DispatchRow, choice: string[]) =>
    refuse(
      worker,
      `still has dispatch ${active.id}, which is ${wordFor(active.state)}. Nothing was closed`,
      ['To end that too:', saidso('close', choice, '--force', runFlag(actor, worker.runId))],
      active,
    ),
  stopUnderWay: ({ name, host }: WorkerRow) =>
    conflict(
      `A stop of ${name} is still on its way to ${host}, and would end this task too.`,
      'Give the task to another worker.',
    ),
  nameInUse: (actor: Actor, holder: WorkerRow, isIdle: boolean) =>
    refuse(
      holder,
      'is still running',
      isIdle ? ['Choose another name, or give it a task:', commandOn(actor, 'dispatch', holder, TEXT)] : 'Choose another name.',
    ),
  nameHeldByDispatch: (actor: Actor, holder: WorkerRow, active: DispatchRow) =>
    refuse(
      holder,
      'has exited, and its dispatch is still active',
      holder.launched ? ['To launch it again:', commandOn(actor, 'restart', holder)] : saidso('abandon', active.id),
      active,
    ),
  namePassedOn: ({ name }: WorkerRow) => conflict(`The name ${name} has passed to a new worker.`, saidso('status')),
  ownedByTask: (actor: Actor, worker: WorkerRow) =>
    refuse(worker, 'belongs to the task of that name', [
      'To give that another attempt:',
      commandOn(actor, 'task retry', worker, '--note', TEXT),
    ]),
  stillRunning: (actor: Actor, worker: WorkerRow, isBusy: boolean) =>
    refuse(
      worker,
      'is still running',
      worker.launched ? ['To end it first:', commandOn(actor, isBusy ? 'stop' : 'close', worker)] : saidso('status'),
    ),
  beingPlaced: (worker: WorkerRow) => refuse(worker, `is being placed on ${worker.host}`, saidso('link list')),
  adopted: (actor: Actor, worker: WorkerRow) =>
    refuse(worker, 'was adopted, or has been rebound, so saidso does not know its command', [
      'Start its agent yourself, then:',
      commandOn(actor, 'rebind', worker, '--pid', PID),
    ]),
  noStoredLaunch: () =>
    conflict(
      'That worker has no stored command.',
      'Start a new worker and retry its dispatch there, or start its agent yourself and rebind it.',
    ),
  notTyped: ({ name }: WorkerRow, why: string, advice: Advice) => conflict(`Nothing was submitted to ${name}: ${why}.`, advice),
  stoppedUnrecorded: ({ message }: SaidsoError, { name }: WorkerRow, hasGone: boolean) =>
    new SaidsoError(
      'storage_failed',
      `${message} Worker ${name} was signalled all the same, and ${hasGone ? 'has exited' : 'is still running'}.`,
      'Free some space or make it writable. The stop is recorded then.',
      { hasGone },
    ),
} satisfies Wording;

export const processErrors = {
  nothingToStart: () => invalid('There is nothing to start.', 'Give a command, or an agent.'),
  noAgent: (name: string, title: string) =>
    notFound(`The command ${name} was not found.`, `Install ${title}, and put it on your PATH.`, { program: name }),
  sharedHost: ({ name, cure }: SharedHost) =>
    conflict(`${name} is a shared host, so it cannot be a worker.`, cure ?? 'Start the agent itself.'),
  endedAtOnce: () => new SaidsoError('launch_failed', 'The new process ended before it was pinned.', 'Try again.'),
  serverUnderWorker: ({ name }: WorkerRow) =>
    conflict(
      `That terminal server runs under worker ${name}, so the new worker's orphaned processes could report as ${name}.`,
      'Name another server, or use --background.',
    ),
  setupFailed: ({ name }: WorkerRow, { exit, tail, reason }: { exit: Exit | null; tail: string; reason: string | null }) => {
    const how = exit ? ` with ${exit.signal ?? `status ${exit.code}`}` : '';
    const parts = [
      `The set-up of ${name} failed${how}, so its command never ran.`,
      reason,
      tail && `The end of its output:\n${tail}`,
    ];
    return new SaidsoError('launch_failed', parts.filter(Boolean).join(' '), 'Fix that, and launch it again.', { exit });
  },
  paneOrPid: () => invalid('Name the process by its pane or by its pid, and not by both.', 'Give --pane ID or --pid N.'),
  leaderless: (pane: string) =>
    notFound(`The first process of the foreground job in pane ${pane} has exited.`, "Give the agent's --pid."),
  noProcess: (pid: number) => notFound(`No process has pid ${pid}.`, 'Check that the agent is still running.', { pid }),
  otherUser: (pid: number) =>
    conflict(`Pid ${pid} belongs to another user, who cannot call this daemon.`, 'Name a process of your own.', { pid }),
  nested: (pid: number, where: 'under' | 'above', worker: WorkerRow) =>
    conflict(
      `Pid ${pid} runs ${where} worker ${worker.name}, so the orphans of one could report for the other.`,
      saidso('status', '--all'),
      { pid, ...aboutWorker(worker) },
    ),
} satisfies Wording;
