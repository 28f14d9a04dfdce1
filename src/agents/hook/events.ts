// Translates each agent's hook events for the daemon, and the daemon's reply for the agent.

import { clippedEnd, clippedName, clippedStart, type HookedAgent, type Moment } from '../../../protocol/agents.ts';
import type { Params } from '../../../protocol/methods.ts';
import { describeInput } from '../../profiles/tool-input.ts';
import { contextTokensIn, turnEndingIn } from '../../profiles/transcripts.ts';
import { isReport } from './reports.ts';

export type HookEvent = Record<string, unknown>;

const MOMENT_OF = new Map<unknown, Moment>([
  ['SessionStart', 'start'],
  ['UserPromptSubmit', 'prompt'],
  ['BeforeAgent', 'prompt'],
  ['PreToolUse', 'before_report'],
  ['PostToolUse', 'after_tool'],
  ['PostToolUseFailure', 'after_tool'],
  ['AfterTool', 'after_tool'],
  ['PermissionRequest', 'permission'],
  ['PreCompress', 'compacting'],
  ['Stop', 'turn_end'],
  ['AfterAgent', 'turn_end'],
  ['StopFailure', 'at_prompt'],
  ['Interrupt', 'at_prompt'],
]);

const MOMENT_OF_NOTIFICATION = new Map<unknown, Moment>([
  ['permission_prompt', 'permission'],
  ['agent_needs_input', 'permission'],
  ['ToolPermission', 'permission'],
  ['idle_prompt', 'at_prompt'],
]);

/** Background tasks that may never end. Any other task, such as a subagent, ends and then resumes the turn. */
const OPEN_ENDED: unknown[] = ['shell', 'monitor'];

export function firstText(...candidates: unknown[]): string | undefined {
  return candidates.find((each): each is string => typeof each === 'string' && each.trim() !== '');
}

function turnEndOf(event: HookEvent): Pick<Params<'agent_hook'>, 'cause' | 'lastMessage' | 'paused'> {
  const { hook_event_name: name, background_tasks: given } = event;
  const tasks: ({ type?: unknown } | null)[] = Array.isArray(given) ? given : [];
  const error = name === 'StopFailure' ? (firstText(event.error) ?? 'error') : undefined;
  const said = firstText(event.last_assistant_message, event.prompt_response, event.error_details);
  return {
    cause: clippedName(error) ?? (name === 'Interrupt' ? 'interrupted' : tasks.length > 0 ? 'background' : undefined),
    lastMessage: clippedEnd(said),
    paused: tasks.some((task) => !OPEN_ENDED.includes(task?.type)),
  };
}

/**
 * The tool call that needs permission. Gemini CLI describes the call in a notification. Claude Code's notification only repeats
 * its earlier request, unless it is about a dialog.
 */
function toolCallOf(event: HookEvent): Pick<Params<'agent_hook'>, 'tool' | 'command'> {
  const { tool_name: name, tool_input: input, details } = event;
  if (event.notification_type === 'agent_needs_input') return { tool: 'dialog', command: clippedStart(firstText(event.message)) };
  const { toolName, type } = (details ?? {}) as Record<string, unknown>;
  return {
    tool: clippedName(firstText(name, toolName, type)),
    command: clippedStart(describeInput(input ?? details)),
  };
}

/** Undefined for an event that the daemon does not need. */
export async function paramsOf(agent: HookedAgent, event: HookEvent): Promise<Params<'agent_hook'> | undefined> {
  const { hook_event_name: name, session_id: session } = event;
  const moment = name === 'Notification' ? MOMENT_OF_NOTIFICATION.get(event.notification_type) : MOMENT_OF.get(name);
  const subagent = Boolean(event.agent_id);
  if (!moment || (moment === 'before_report' && !(subagent && (await isReport(event.tool_name, event.tool_input)))))
    return undefined;
  const contextTokens = agent === 'gemini' ? contextTokensIn(event.transcript_path) : undefined;
  // Gemini announces a compaction before every request, whether or not one is due. Its transcript's token count is used instead.
  if (moment === 'compacting' && event.trigger === 'auto' && contextTokens !== undefined) return undefined;
  // Gemini's event is the same for a turn that failed, so the cause is read from the transcript.
  const ending = name === 'AfterAgent' ? turnEndingIn('gemini', event.transcript_path) : undefined;
  return {
    agent,
    moment,
    session: typeof session === 'string' && session !== '' ? session : undefined,
    cwd: typeof event.cwd === 'string' ? event.cwd : undefined,
    transcript: typeof event.transcript_path === 'string' ? event.transcript_path : undefined,
    subagent,
    continued: event.stop_hook_active === true,
    ...(moment === 'start' && { resumed: event.source === 'resume' }),
    ...(moment === 'permission' && toolCallOf(event)),
    ...((moment === 'turn_end' || moment === 'at_prompt') && turnEndOf(event)),
    ...(ending && { moment: 'at_prompt', cause: ending.cause, lastMessage: clippedEnd(ending.lastMessage) }),
    contextTokens: contextTokens || undefined,
  };
}

/** Codex rejects a field that it does not know, so each answer has only what it needs. */
export function hookOutputOf({ agent, moment }: Params<'agent_hook'>, event: HookEvent, text: string): object {
  const hookEventName = event.hook_event_name;
  if (moment === 'turn_end') return { decision: 'block', reason: text };
  if (moment === 'before_report')
    return { hookSpecificOutput: { hookEventName, permissionDecision: 'deny', permissionDecisionReason: text } };
  const caveat =
    agent === 'gemini' && /[<>]/.test(text) ? '\nAngle brackets above are shown as HTML entities. Read them as brackets.' : '';
  return { hookSpecificOutput: { hookEventName, additionalContext: text + caveat } };
}
