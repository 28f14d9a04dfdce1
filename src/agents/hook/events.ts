// What each agent's hook events mean, and how it wants to be answered.
import type { HookedAgent, Moment } from '../../../protocol/agents.ts';
import type { Params } from '../../../protocol/methods.ts';
import { isReport } from './reports.ts';
import { contextTokensIn } from './transcript.ts';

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
  ['Interrupt', 'at_prompt'],
]);

const MOMENT_OF_NOTIFICATION = new Map<unknown, Moment>([
  ['permission_prompt', 'permission'],
  ['ToolPermission', 'permission'],
  ['idle_prompt', 'at_prompt'],
]);

/** Undefined for an event that the daemon need not hear of. */
export function paramsOf(agent: HookedAgent, event: HookEvent): Params<'agent_hook'> | undefined {
  const { hook_event_name: name, session_id: session, background_tasks: tasks } = event;
  const moment = name === 'Notification' ? MOMENT_OF_NOTIFICATION.get(event.notification_type) : MOMENT_OF.get(name);
  const subagent = Boolean(event.agent_id);
  if (!moment || (moment === 'before_report' && !(subagent && isReport(event.tool_name, event.tool_input)))) return undefined;
  const contextTokens = agent === 'gemini' ? contextTokensIn(event.transcript_path) : undefined;
  // Gemini announces a compaction before every request, and only then sees whether one is due. Its transcript knows better.
  if (moment === 'compacting' && event.trigger === 'auto' && contextTokens !== undefined) return undefined;
  return {
    agent,
    moment,
    session: typeof session === 'string' && session !== '' ? session : undefined,
    cwd: typeof event.cwd === 'string' ? event.cwd : undefined,
    transcript: typeof event.transcript_path === 'string' ? event.transcript_path : undefined,
    subagent,
    continued: event.stop_hook_active === true,
    paused: Array.isArray(tasks) && tasks.length > 0,
    contextTokens: contextTokens || undefined,
  };
}

/** Codex rejects a field that it does not know, so each answer has only what it needs. */
export function answerOf({ agent, moment }: Params<'agent_hook'>, event: HookEvent, text: string): object {
  const hookEventName = event.hook_event_name;
  if (moment === 'turn_end') return { decision: 'block', reason: text };
  if (moment === 'before_report')
    return { hookSpecificOutput: { hookEventName, permissionDecision: 'deny', permissionDecisionReason: text } };
  const caveat =
    agent === 'gemini' && /[<>]/.test(text) ? '\nAngle brackets above are shown as HTML entities. Read them as brackets.' : '';
  return { hookSpecificOutput: { hookEventName, additionalContext: text + caveat } };
}
