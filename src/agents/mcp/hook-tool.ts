// Answers the hooks around tool calls, so that no process starts for them. The tool is in no list, so no model is offered it.
// Still it takes only these events, and its session is only a hint: a model could settle, end or rebind nothing through it.

import type { HookedAgent } from '../../../protocol/agents.ts';
import type { Client } from '../../client/client.ts';
import { answerOf, type HookEvent, paramsOf, textIn } from '../hook/events.ts';
import { acknowledge, HOOK_PATIENCE_MS } from '../hook/hook.ts';
import type { Answer } from './pages.ts';

const EVENTS: unknown[] = ['PreToolUse', 'PostToolUse', 'PostToolUseFailure'];

/** Claude Code fills each placeholder with text, and Codex has none for a subagent's id, but names the thread that calls. */
function eventOf({ event, tool, input, subagent, session }: Record<string, unknown>, thread: unknown): HookEvent {
  const isOtherThread = typeof thread === 'string' && typeof session === 'string' && thread !== session;
  const id = isOtherThread ? thread : subagent;
  const toolInput = id && typeof input === 'string' && input !== '' ? JSON.parse(input) : input;
  return { hook_event_name: event, agent_id: id, tool_name: tool, tool_input: toolInput };
}

async function ask(client: Client, args: Record<string, unknown>, thread: unknown): Promise<Answer | undefined> {
  const event = eventOf(args, thread);
  const params = EVENTS.includes(args.event) ? await paramsOf(args.agent as HookedAgent, event) : undefined;
  const hint = { session: textIn(args.session), transcript: textIn(args.transcript) };
  const reply = params && (await client.call('agent_hook', { ...params, hint, keep: true }));
  if (!params || !reply?.text) return undefined;
  return { text: JSON.stringify(answerOf(params, event, reply.text)), acknowledge: () => acknowledge(client, reply) };
}

/** Like the command, it fails in silence, and soon. `client` must be one that starts no daemon. */
export function answerHookTool(client: Client, args: Record<string, unknown>, thread: unknown): Promise<Answer | undefined> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, HOOK_PATIENCE_MS, undefined);
    ask(client, args, thread)
      .then(resolve, () => resolve(undefined))
      .finally(() => clearTimeout(timer));
  });
}
