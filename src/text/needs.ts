// A need in words, and its remedies as commands.

import { type Command, ID, NAME, PID, saidso, TEXT, type Word } from '../../protocol/commands.ts';
import { DEFAULTS } from '../../protocol/limits.ts';
import type { Need, Remedy } from '../../protocol/needs.ts';
import { age, describeActor, describeExit, describeOptions, oneLine } from './describe.ts';

/** Completes a sentence that begins with the name of the need's worker or task. `show` quotes text from other people. */
export function describeNeed(need: Need, show: (text: string) => string = oneLine): string {
  const [since, text] = [age(need.since), need.text?.trim() ? `: ${show(need.text)}` : ''];
  const from = need.caller && describeActor(need.caller);
  const words: Record<Need['type'], string> = {
    question: `asks (${since})${text}${describeOptions(need)}`,
    report_refused: `has a refused report from ${from}${text}`,
    exited: `exited ${since} ago${need.exit ? `${describeExit(need.exit)},` : ''} without a report`,
    start_unknown: `has not called in since it got its task ${since} ago`,
    stop_unknown: `was asked to stop ${since} ago, and may still be running`,
    idle: `has been idle for ${since}, with no report${text}`,
    permission: `has been waiting for permission for ${since}${text}`,
    silent: `has been silent for ${since}`,
    link_down: `cannot be reached on ${need.text}`,
    escalation: `escalated (${since})${text}`,
    failure: `failed (${since})${text}`,
    gate: `waits at its gate${text}`,
    held: `is held for approval${text}`,
    landing_blocked: `cannot land${text}`,
    task_failed: `failed${text}`,
    more_tasks: `has ${need.text} more tasks that are gated or have failed`,
    cannot_launch: `cannot launch its tasks${text}`,
    paused: 'is paused',
    coordinator_lost: 'has lost its coordinator',
    unattributed: `report from ${from}${text}`,
  };
  return words[need.type];
}

export function subjectOf({ name, type }: Need): string {
  return name ?? (type === 'unattributed' ? type : 'this run');
}

/** `isDefaultRun` says whether a bare name would mean a worker of the need's run. */
export function remedyCommand(need: Need, remedy: Remedy, isDefaultRun: boolean): Command {
  const { run, name = '', dispatch = '', id = '', isTask } = need;
  const scope = isDefaultRun ? [] : ['--run', run];
  const on = (verb: string, ...rest: Word[]): Command => saidso(verb, name, rest, scope);
  // The name of a worker without a plan may have passed to another worker.
  const onWork = (verb: string, ...rest: Word[]): Command =>
    isTask || !dispatch ? on(verb, ...rest) : saidso(verb, dispatch, rest);
  const commands: Record<Remedy, () => Command> = {
    output: () => on('output'),
    show: () => onWork('show'),
    diff: () => onWork('diff'),
    task_list: () => saidso('task list', scope),
    link_list: () => saidso('link list'),
    attach: () => on('attach'),
    reply: () => saidso('reply', id, TEXT),
    accept: () => saidso('accept', id),
    attribute: () => saidso('accept', id, '--dispatch', ID),
    tell: () => on('tell', TEXT),
    wake: () => on('tell', TEXT, '--inject'),
    restart: () => on('restart'),
    rebind: () => on('rebind', '--pid', PID),
    retry: () => saidso('retry', dispatch),
    reassign: () => on('retry', '--worker', NAME),
    force_reassign: () => on('retry', '--worker', NAME, '--force'),
    task_retry: () => on('task retry'),
    approve: () => onWork('task approve'),
    send_back: () => onWork('retry', '--note', TEXT),
    resume: () => saidso('run jobs', String(DEFAULTS.jobs), scope),
    takeover: () => saidso('run takeover', run),
    abandon: () => on('abandon'),
    stop: () => on('stop'),
    cancel: () => on('task cancel'),
  };
  return commands[remedy]();
}

/** The remedy to show when there is room for only one: the first that neither only inspects the work nor gives it up. */
export function mainRemedy({ remedies }: Need): Remedy | undefined {
  return remedies.find((remedy) => !['output', 'show', 'diff', 'abandon', 'stop', 'cancel'].includes(remedy));
}
