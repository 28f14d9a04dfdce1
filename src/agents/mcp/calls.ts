// Runs a tool call as the method of the same name, with two differences. It returns "still waiting" before the agent
// would time out, and it leaves events, mail and answers unread until the caller acknowledges them.

import { TRAITS } from '../../../protocol/method-traits.ts';
import { METHODS, type Method, type Result } from '../../../protocol/methods.ts';
import { isBlocking } from '../../../protocol/traits.ts';
import type { Client } from '../../client/client.ts';

type Arguments = Record<string, unknown>;

export interface Outcome {
  result: object;
  /** Marks the result's events, mail or answers as read. Call it only once the agent has the result. */
  acknowledge?: (() => Promise<unknown>) | undefined;
}

function stillWaiting(result: object, tool: Method, resume: Arguments): Outcome {
  return { result: { ...result, stillWaiting: true, next: `Still waiting. Call ${tool} again with ${JSON.stringify(resume)}.` } };
}

/** Returns after `maxWaitMs` while the daemon carries on with the stop, whose grace may be longer than an agent waits. */
async function stop(client: Client, args: Arguments, signal: AbortSignal, maxWaitMs: number): Promise<Outcome> {
  const target = { dispatch: args.dispatch as string, run: args.run as string | undefined };
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => {
    timer = setTimeout(resolve, maxWaitMs, undefined);
  });
  const result = await Promise.race([client.call('stop', { ...args, ...target }, { signal }), late]).finally(() =>
    clearTimeout(timer),
  );
  return result ? { result } : stillWaiting(await client.call('dispatch_show', target), 'dispatch_show', target);
}

export async function callTool(
  client: Client,
  method: Method,
  args: Arguments,
  signal: AbortSignal,
  maxWaitMs: number,
): Promise<Outcome> {
  if (method === 'stop') return stop(client, args, signal, maxWaitMs);
  const { timeoutMs: asked = maxWaitMs, short: _short, ...rest } = args;
  // A timeout that is not a number is passed on to the daemon, which says what is wrong with it.
  const timeout = isBlocking(TRAITS[method], args) && {
    timeoutMs: typeof asked === 'number' ? Math.min(asked, maxWaitMs) : asked,
  };
  const params = { ...args, ...timeout, ...('keep' in METHODS[method].params.shape && { keep: true }) };
  const result = await (client.call as (method: Method, params: object, options: object) => Promise<object>)(method, params, {
    signal,
  });

  if (method === 'ask' || method === 'decision_gate') {
    const { id, answer } = (result as Result<'ask'>).question;
    if (answer !== null) return { result, acknowledge: () => client.call('inbox_ack', { messages: [], answers: [id] }) };
    if (method === 'ask') return stillWaiting(result, method, { resume: id });
  } else if (method === 'worker_done') {
    const next =
      'Your report is stored, and its check is still running. To wait for the verdict, call worker_done again with the same arguments.';
    if ((result as Result<'worker_done'>).checking) return { result: { ...result, stillWaiting: true, next } };
  } else if (method === 'merge') {
    if ((result as Result<'merge'>).checking) return stillWaiting(result, method, rest);
  } else if (method === 'brief') {
    if ((result as Result<'brief'>).dispatch === null) return stillWaiting(result, method, rest);
  } else if (method === 'wait') {
    const { run, cursor, events, remaining } = result as Result<'wait'>;
    if (events.length === 0) return args.untilNeeded && remaining === 0 ? { result } : stillWaiting(result, method, rest);
    if (args.after === undefined) return { result, acknowledge: () => client.call('wait_ack', { run, cursor }) };
  } else if (method === 'results') {
    if (args.wait && (result as Result<'results'>).remaining > 0) return stillWaiting(result, method, rest);
  } else if (method === 'inbox') {
    const messages = (result as Result<'inbox'>).messages.map(({ id }) => id);
    if (messages.length > 0) return { result, acknowledge: () => client.call('inbox_ack', { messages }) };
  }
  return { result };
}
