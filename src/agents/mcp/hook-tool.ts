// Answers the hooks around tool calls, so that no process starts for them. The tool is not listed, so no model is offered it.
// In case a model calls it anyway, it takes only the events below, and passes the session on as a mere hint.
// So nothing can be settled, ended or rebound through it.

import type { HookedAgent } from '../../../protocol/agents.ts';
import type { Client } from '../../client/client.ts';
import { firstText, type HookEvent, hookOutputOf, paramsOf } from '../hook/events.ts';
import { acknowledge, HOOK_TIMEOUT_MS } from '../hook/hook.ts';
import type { Answer } from './pages.ts';

const EVENTS: unknown[] = ['PreToolUse', 'PostToolUse', 'PostToolUseFailure'];

/**
 * Rebuilds the hook's event from the tool's arguments. Claude Code sends each as text, so the input is parsed.
 * Codex sends no subagent's id, so a calling thread other than the session's own is taken for a subagent.
 */
function eventOf({ event, tool, input, subagent, session }: Record<string, unknown>, thread: unknown): HookEvent {
  const isOtherThread = typeof thread === 'string' && typeof session === 'string' && thread !== session;
  const id = isOtherThread ? thread : subagent;
  const toolInput = id && typeof input === 'string' && input !== '' ? JSON.parse(input) : input;
  return { hook_event_name: event, agent_id: id, tool_name: tool, tool_input: toolInput };
}

async function forwardHook(client: Client, args: Record<string, unknown>, thread: unknown): Promise<Answer | undefined> {
  const event = eventOf(args, thread);
  const params = EVENTS.includes(args.event) ? await paramsOf(args.agent as HookedAgent, event) : undefined;
  const hint = { session: firstText(args.session), transcript: firstText(args.transcript) };
  const reply = params && (await client.call('agent_hook', { ...params, hint, keep: true }));
  if (!params || !reply?.text) return undefined;
  return { text: JSON.stringify(hookOutputOf(params, event, reply.text)), acknowledge: () => acknowledge(client, reply) };
}

/** Like `saidso hook`, answers nothing on an error or a timeout. `client` must not start a daemon. */
export function answerHookTool(client: Client, args: Record<string, unknown>, thread: unknown): Promise<Answer | undefined> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, HOOK_TIMEOUT_MS, undefined);
    forwardHook(client, args, thread)
      .then(resolve, () => resolve(undefined))
      .finally(() => clearTimeout(timer));
  });
}
