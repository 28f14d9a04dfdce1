export const AGENTS = ['claude', 'codex', 'gemini', 'opencode', 'pi'] as const;
export const HOOKED_AGENTS = ['claude', 'codex', 'gemini'] as const;
export const ACTIVITIES = ['working', 'idle', 'awaiting_permission'] as const;

/** The kinds of hook event, under names that are the same for every agent. */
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

export function agentNamed(name: string | null | undefined): AgentName | undefined {
  return AGENTS.find((each) => each === name);
}

export function hasHooks(agent: string | null | undefined): boolean {
  return HOOKED_AGENTS.some((each) => each === agent);
}

/** Claude Code cuts a hook's output at 10,000 characters, and Codex at about 10,000 bytes. */
export const HOOK_TEXT_SIZE = 9000;

/** The MCP tool that takes the hooks around tool calls. */
export const HOOK_TOOL = 'hook';

const QUOTED_CHARACTERS = 2000;

/** Only Claude Code has a hook that waits for news once a turn has ended, and Esc in the middle of a turn does not start it. */
export function wakesForMail(agent: string | null | undefined, cause?: string | null): boolean {
  return agent === 'claude' && cause !== 'interrupted';
}

export function clippedName(text: string | undefined): string | undefined {
  return text?.slice(0, 100).toWellFormed();
}

export function clippedStart(text: string | undefined): string | undefined {
  return text && (text.length > QUOTED_CHARACTERS ? `${text.slice(0, QUOTED_CHARACTERS)}…` : text).toWellFormed();
}

/** Keeps the end of an agent's message, because a question to the reader comes last. */
export function clippedEnd(text: string | undefined): string | undefined {
  return text && (text.length > QUOTED_CHARACTERS ? `…${text.slice(-QUOTED_CHARACTERS)}` : text).toWellFormed();
}
