import type { HookedAgent } from '../../../protocol/agents.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Result } from '../../../protocol/methods.ts';
import { type Client, connect } from '../../client/client.ts';
import { pause } from '../../client/reach.ts';
import type { Home } from '../../home/paths.ts';
import { type HookEvent, hookOutputOf, paramsOf } from './events.ts';

/** Writes to the agent, and returns only once the text is written. */
export type Print = (text: string) => void;

/** A hook gives up after this long, because the agent is held up until it ends. */
export const HOOK_TIMEOUT_MS = 3000;

const RECONNECT_MS = 1000;
const MAX_RECONNECTS = 3600;

/** Mail and answers count as read only once the agent has them. */
export async function acknowledge(client: Client, { messages, answers = [] }: Result<'agent_hook'>): Promise<void> {
  if (messages.length + answers.length > 0) await client.call('inbox_ack', { messages, answers });
}

async function deliver(client: Client, reply: Result<'agent_hook'>, print: Print): Promise<void> {
  if (reply.text === null) return;
  print(reply.text);
  await acknowledge(client, reply);
}

export async function answerHook(agent: HookedAgent, event: HookEvent, home: Home, print: Print): Promise<void> {
  const params = await paramsOf(agent, event);
  if (!params) return;
  const client = await connect({ home: home.directory, start: false });
  await deliver(client, await client.call('agent_hook', { ...params, keep: true }), (text) =>
    print(JSON.stringify(hookOutputOf(params, event, text))),
  );
}

/** For an agent that cannot be woken later: keeps a coordinator's turn from ending while events wait. */
export async function announceEvents(event: HookEvent, home: Home, print: Print): Promise<void> {
  if (event.agent_id) return;
  const client = await connect({ home: home.directory, start: false });
  await deliver(client, await client.call('agent_wake', {}), (reason) => print(JSON.stringify({ decision: 'block', reason })));
}

/** Waits for something to wake Claude Code with. Reconnects if the daemon restarts, but fails at once if none runs. */
export async function awaitNews(home: Home, print: Print): Promise<void> {
  const client = await connect({ home: home.directory, start: false });
  const parent = process.ppid;
  for (let reconnects = 0; reconnects < MAX_RECONNECTS && process.ppid === parent; reconnects++) {
    try {
      return await deliver(client, await client.call('agent_wake', { wait: true, keep: true }), print);
    } catch (error) {
      if (!(error instanceof SaidsoError) || error.code !== 'daemon_unavailable') throw error;
      await pause(RECONNECT_MS);
    }
  }
}
