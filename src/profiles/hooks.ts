import { HOOK_TOOL, type HookedAgent } from '../../protocol/agents.ts';
import { quote } from '../../protocol/commands.ts';
import { readConfig } from './config/file.ts';
import { type Addition, parseJson } from './config/json-edit.ts';
import type { Wiring } from './profile.ts';

type Handler =
  | { type: 'command'; command: string; timeout: number; asyncRewake?: boolean }
  | { type: 'mcp_tool'; server: string; tool: string; input: Record<string, string>; timeout: number };

export interface HookGroup {
  matcher?: string;
  hooks: Handler[];
}

export type Hooks = Record<string, HookGroup[]>;

/** An installed saidso hook, and its position in the settings file. */
export interface InstalledHook {
  event: string;
  group: number;
  at: number;
  /** Empty for a hook that calls the MCP server, whichever home that server uses. */
  command: string;
}

export const HOOK_TIMEOUT_S = 10;

const OUR_HOOK = /(saidso(\.cjs)?|cli\/main\.ts)'? (hook|wake) (claude|codex|gemini)\b/;

export function hookGroup(command: string, timeout: number, matcher?: string): HookGroup {
  return { ...(matcher && { matcher }), hooks: [{ type: 'command', command, timeout }] };
}

/** `fields` maps inputs of the hook tool to fields of the event, which the agent fills in. */
export function mcpHookGroup(agent: HookedAgent, fields: Record<string, string>, matcher?: string): HookGroup {
  const placeholders = Object.entries({
    event: 'hook_event_name',
    session: 'session_id',
    transcript: 'transcript_path',
    ...fields,
  }).map(([key, field]) => [key, `\${${field}}`]);
  const input = { agent, ...Object.fromEntries(placeholders) };
  return {
    ...(matcher && { matcher }),
    hooks: [{ type: 'mcp_tool', server: 'saidso', tool: HOOK_TOOL, input, timeout: HOOK_TIMEOUT_S }],
  };
}

export function hookAdditions(hooks: Hooks): Addition[] {
  return Object.entries(hooks).flatMap(([event, groups]) =>
    groups.map((value): Addition => ({ path: ['hooks', event], value, isItem: true })),
  );
}

function listOf(value: unknown): Record<string, unknown>[] {
  return Array.isArray(value) ? value.map((item) => item ?? {}) : [];
}

function installedHooks(path: string): InstalledHook[] {
  const { hooks } = parseJson(readConfig(path)?.text ?? '', path);
  return Object.entries(hooks ?? {}).flatMap(([event, groups]) =>
    listOf(groups).flatMap((each, group) =>
      listOf(each.hooks).flatMap(({ command, server, tool }, at) => {
        if (server === 'saidso' && tool === HOOK_TOOL) return { event, group, at, command: '' };
        return typeof command === 'string' && OUR_HOOK.test(command) ? { event, group, at, command } : [];
      }),
    ),
  );
}

/** The hooks that `setup` installed for this home. A launch must not add them again, or each would fire twice. */
export function hooksFromSetup(path: string, { home }: Wiring): InstalledHook[] {
  try {
    const flag = ` --home ${quote(home.directory)} `;
    return installedHooks(path).filter(({ command }) => !command.includes(' --home ') || `${command} `.includes(flag));
  } catch {
    // The agent will report its own invalid file.
    return [];
  }
}

/** The members of `hooks` that `setup` has not installed, or that the user has since removed. */
export function missingHooks(installed: InstalledHook[], hooks: Hooks): Hooks {
  const verbOf = (command: string): string => OUR_HOOK.exec(command)?.[3] ?? 'hook';
  const isNew = (event: string, { hooks: [handler] }: HookGroup): boolean =>
    !installed.some(
      (each) => each.event === event && verbOf(each.command) === verbOf(handler?.type === 'command' ? handler.command : ''),
    );
  return Object.fromEntries(
    Object.entries(hooks).map(([event, groups]) => [event, groups.filter((group) => isNew(event, group))]),
  );
}
