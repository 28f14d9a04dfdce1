// Messages about limits: saidso's own on time and tokens, and the usage limit of an agent's account.

import { saidso } from '../../../protocol/commands.ts';
import type { Budget } from '../../rules/spending.ts';
import type { RunRow } from '../../store/runs.ts';
import { describeDuration } from '../../text/duration.ts';
import { shortTokens } from '../../text/tokens.ts';
import { invalid, overLimit, type Wording } from './commands.ts';

type OwnLimit = 'time' | 'tokens';

function nameOf(limit: OwnLimit, { timeLimitMs, tokenLimit }: Budget): string {
  return limit === 'time'
    ? `time limit of ${describeDuration(timeLimitMs ?? 0)}`
    : `token limit of ${shortTokens(tokenLimit ?? 0)}`;
}

function timeOf(at: number): string {
  return new Date(Math.ceil(at / 1000) * 1000).toISOString().replace('.000', '');
}

export const limitReasons = {
  ofAttempt: (limit: OwnLimit, budget: Budget) => `It reached its ${nameOf(limit, budget)}.`,
  ofRun: (limit: OwnLimit, budget: Budget) => `The run reached its ${nameOf(limit, budget)}.`,
  ofAccount: (agent: string, resetsAt: number | undefined) =>
    `${agent} met its usage limit${resetsAt === undefined ? '' : `, which resets at ${timeOf(resetsAt)}`}.`,
  waitsForAccount: (agent: string, until: number) => `It waits until ${timeOf(until)}, for the usage limit of ${agent}.`,
  waitsAfterDeaths: (until: number) => `Workers have died soon after their launch, so the next waits until ${timeOf(until)}.`,
  coordinatorEnded: (worker: string) => `Worker ${worker}, which coordinated its run, was stopped or closed.`,
};

export function describeLimits(task: Budget, runTimeLeftMs: number | undefined): string | false {
  const limits = [
    task.timeLimitMs !== null &&
      `${describeDuration(task.timeLimitMs)} of work, not counting waits for an answer or for saidso's check`,
    task.tokenLimit !== null && `${shortTokens(task.tokenLimit)} tokens, not counting cached ones`,
  ].filter(Boolean);
  const sentences = [
    limits.length > 0 && `Your limits: ${limits.join('; ')}.`,
    runTimeLeftMs !== undefined && `The whole run has ${describeDuration(runTimeLeftMs)} left before its time limit.`,
  ].filter(Boolean);
  return (
    sentences.length > 0 && `${sentences.join(' ')} At a limit you are stopped, so report before then, even if only a failure.`
  );
}

export const limitErrors = {
  runReached: (run: RunRow, limit: OwnLimit, budget: Budget) =>
    overLimit(`Run ${run.name} has reached its ${nameOf(limit, budget)}, so it takes no more work.`, [
      limit === 'time' ? 'To give it more time:' : 'To raise the limit:',
      saidso('run set', limit === 'time' ? ['--time-limit', { blank: 'D' }] : ['--token-limit', { blank: 'N' }], '--run', run.id),
    ]),
  /** `agent` is given if that agent's usage could be read with other options. */
  unmetered: (name: string, agent: string | undefined) =>
    invalid(
      `${name} cannot have a token limit, because ${agent ? `the usage of ${agent} is read only in the background, and only if you set no output format` : 'it does not run an agent whose usage saidso can read'}.`,
      'Nothing was changed. Give it a time limit instead.',
      { option: 'tokenLimit' },
    ),
  nothingMetered: () =>
    invalid(
      'The run cannot have a token limit, because none of its tasks has an agent whose usage saidso can read.',
      'Nothing was changed. Give it a time limit instead.',
      { option: 'tokenLimit' },
    ),
} satisfies Wording;
