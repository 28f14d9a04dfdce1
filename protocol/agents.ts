export const AGENTS = ['claude', 'codex', 'gemini', 'opencode', 'pi'] as const;
export const HOOKED_AGENTS = ['claude', 'codex', 'gemini'] as const;
export const ACTIVITIES = ['working', 'idle', 'awaiting_permission'] as const;

/** What a hook event means, whatever its agent calls it. */
export const MOMENTS = [
  'start',
  'prompt',
  'before_report',
  'after_tool',
  'permission',
  'compacting',
  'turn_end',
  'at_prompt',
] as const;

export type AgentName = (typeof AGENTS)[number];
export type HookedAgent = (typeof HOOKED_AGENTS)[number];
export type Activity = (typeof ACTIVITIES)[number];
export type Moment = (typeof MOMENTS)[number];

/** Claude Code cuts a hook's output at 10,000 characters. */
export const HOOK_TEXT_CHARACTERS = 9000;
