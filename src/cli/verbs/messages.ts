// What a worker's verbs send, whether they are spelt saidso's way or Orca's.
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Invocation } from '../invocation.ts';
import { renderDone, renderHeartbeat, renderInbox, renderQuestion } from '../render/worker.ts';
import { isOutputClosed } from '../streams.ts';
import type { Option } from '../verb.ts';

export type Claim = Pick<Params<'heartbeat'>, 'from' | 'dispatch' | 'requestId'>;

export const CLAIM = {
  from: { value: 'NAME', help: 'Your name. It can only narrow: the kernel says who you are' },
  dispatch: { value: 'ID', help: 'Your dispatch, as the brief gives it' },
} satisfies Record<string, Option>;
export const OUTCOME: Option = { value: 'succeeded|failed', help: 'How it went (default: succeeded)' };
export const PHASE: Option = { value: 'P', help: 'What you are doing now, in a word or two' };
export const OPTIONS: Option = { value: 'A,B', help: 'Suggested answers', repeats: true };

const IGNORED = 'Ignored, for prompts written for Orca';

export const ORCA_ADDRESS: Record<string, Option> = {
  to: { value: 'X', help: IGNORED },
  terminal: { value: 'X', help: IGNORED },
  'thread-id': { value: 'X', help: IGNORED },
};

export const ORCA_CLAIM: Record<string, Option> = {
  'dispatch-id': { value: 'ID', help: 'The same as --dispatch' },
  'retry-request': { value: 'ID', help: 'A request id: sent again with it, this takes effect once' },
  'task-id': { value: 'ID', help: IGNORED },
  'dispatch-capability': { value: 'X', help: 'Ignored: no token grants anything' },
  ...ORCA_ADDRESS,
};

export function claimOf(typed: Invocation, dispatchInPayload?: string): Claim {
  const [dispatch, other] = new Set([typed.value('dispatch'), typed.value('dispatch-id'), dispatchInPayload].filter(Boolean));
  if (other) throw typed.misuse(`This names two different dispatches: ${dispatch} and ${other}.`);
  return { from: typed.value('from'), dispatch, requestId: typed.value('retry-request') || undefined };
}

/** A report whose text is damaged settles nothing. What is left of it goes to the coordinator. */
export async function report(typed: Invocation, params: Params<'worker_done'>): Promise<undefined> {
  const options = { patienceMs: typed.durationMs('timeout') };
  const { damage } = typed;
  if (!damage) return typed.print(await typed.call('worker_done', params, options), renderDone);
  const { taskDigest: _digest, requestId: _id, summary = '', ...rest } = params;
  const remains = { ...rest, summary: salvageText(summary), reason: damage.message };
  const fate = await typed.call('report_damaged', remains, options).then(
    ({ refusal }) =>
      refusal ? `What could be read is kept as refusal ${refusal}.` : 'You are past the limit of refused reports.',
    ({ message }) => message,
  );
  throw new SaidsoError(damage.code, `${damage.message} It settled nothing. ${fate}`, damage.next);
}

export async function heartbeat(typed: Invocation, params: Params<'heartbeat'>): Promise<undefined> {
  typed.print(await typed.call('heartbeat', params), renderHeartbeat);
}

export async function escalate(typed: Invocation, params: Params<'escalation'>): Promise<undefined> {
  typed.print(await typed.call('escalation', params), () => 'The coordinator has been told.');
}

/** For what has just been printed. If this fails, it is only shown again. */
async function acknowledge(typed: Invocation, messages: string[], answers: string[]): Promise<undefined> {
  if (messages.length + answers.length > 0 && !isOutputClosed())
    await typed.call('inbox_ack', { messages, answers }).catch(() => {});
}

export function printAnswer(typed: Invocation, result: Result<'ask'>): Promise<undefined> {
  const { id, answer } = result.question;
  typed.print(result, renderQuestion);
  return acknowledge(typed, [], answer === null ? [] : [id]);
}

export async function readInbox(typed: Invocation): Promise<undefined> {
  const result = await typed.call('inbox', { keep: true });
  typed.print(result, renderInbox);
  return acknowledge(
    typed,
    result.messages.map(({ id }) => id),
    [],
  );
}
