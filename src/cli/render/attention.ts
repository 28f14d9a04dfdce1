// What in a run needs its coordinator, and the commands that deal with it.

import { wakesForMail } from '../../../protocol/agents.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Dispatch, Refusal, Run, Worker } from '../../../protocol/objects.ts';
import { isFinal, isPaneId } from '../../../protocol/states.ts';
import { quote } from '../../text/quote.ts';
import { command } from './commands.ts';
import { describeActor, describeExit, optionsOf } from './dispatch.ts';
import { age, oneLine } from './style.ts';

export interface Concern {
  what: string;
  commands: string[];
  /** They work for whoever could join the run, without joining it. */
  needsNoJoin?: boolean;
  /** The id of the question that it is about. */
  question?: string;
}

/** `scope` is the --run flag that a name needs, if it needs one. */
export function concernsOf(worker: Worker, dispatch: Dispatch | undefined, scope: string): Concern[] {
  if (!dispatch || isFinal(dispatch.state)) return [];
  const on = (verb: string, rest = ''): string => command(`${verb} ${quote(worker.name)}${rest}${scope}`);
  const isReadable = worker.liveness !== 'unverifiable' && (worker.logFile || isPaneId(worker.pane));
  const look = isReadable ? [on('output')] : [];
  const agent = worker.liveness === 'alive' ? worker.agent : null;
  const details = [agent?.cause === 'no_report' ? undefined : agent?.cause, agent?.detail];
  const detail = details.map((each) => (each ? `: ${oneLine(each)}` : '')).join('');
  const needsInject = worker.pane !== null && !wakesForMail(agent?.name, agent?.cause);
  const since = age(dispatch.changedAt);
  const refused = dispatch.refusals.findLast(
    ({ outcome, code, accepted }) => outcome !== null && !accepted && code !== 'consumer_fenced' && code !== 'check_failed',
  );
  const retry = on('retry', ` --worker NAME${dispatch.attempt >= DEFAULTS.failedAttempts ? ' --force' : ''}`);
  const candidates: (Concern | false | undefined)[] = [
    ...dispatch.questions.map(
      (question) =>
        question.open && {
          what: `asks (${age(question.askedAt)}): ${oneLine(question.text)}${optionsOf(question)}`,
          commands: [command(`reply ${question.id} TEXT`)],
          question: question.id,
        },
    ),
    refused && {
      what: `has a refused report from ${describeActor(refused.caller)}: ${oneLine(refused.text ?? '')}`,
      commands: [command(`accept ${refused.id}`)],
    },
    // The failure of a task is listed by itself.
    dispatch.state === 'exited' &&
      !worker.isTask && {
        what: `exited ${since} ago${worker.exit ? `${describeExit(worker.exit)},` : ''} without a report`,
        commands: [...look, worker.launched ? on('restart') : on('rebind', ' --pid PID'), retry, on('abandon')],
      },
    dispatch.state === 'start_unknown' && {
      what: `has not called in since it got its task ${age(dispatch.createdAt)} ago`,
      commands: [...look, on('abandon')],
    },
    dispatch.state === 'stop_unknown' && {
      what: `was asked to stop ${since} ago, and may still be running`,
      commands: [on('abandon')],
    },
    agent?.activity === 'idle' &&
      dispatch.checks?.at(-1)?.state !== 'running' && {
        what: `has been idle for ${age(agent.since)}, with no report${detail}`,
        commands: [...look, on('tell', needsInject ? ' TEXT --inject' : ' TEXT'), on('abandon')],
      },
    agent?.activity === 'awaiting_permission' && {
      what: `has been waiting for permission for ${age(agent.since)}${detail}`,
      commands: look,
    },
    dispatch.silent && { what: `has been silent for ${age(dispatch.lastCallAt)}`, commands: [...look, on('stop')] },
    worker.liveness === 'unverifiable' && { what: `cannot be seen on ${worker.host}`, commands: [command('link list')] },
  ];
  return candidates.filter((concern): concern is Concern => Boolean(concern));
}

export function runConcern({ id, owner }: Run, hasActiveWork: boolean): Concern | undefined {
  return owner?.alive === false && hasActiveWork
    ? { what: 'has lost its coordinator', commands: [command(`run takeover ${id}`)], needsNoJoin: true }
    : undefined;
}

export function unattributedConcern({ id, caller, text }: Refusal): Concern {
  return {
    what: `report from ${describeActor(caller)}: ${oneLine(text ?? '')}`,
    commands: [command(`accept ${id} --dispatch ID`)],
  };
}
