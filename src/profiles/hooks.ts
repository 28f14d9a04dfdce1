import { quote } from '../text/quote.ts';
import { readConfig } from './config-file.ts';
import { type Addition, parseJson } from './json-edit.ts';
import type { Wiring } from './profile.ts';

export interface HookGroup {
  matcher?: string;
  hooks: { type: 'command'; command: string; timeout: number; asyncRewake?: boolean }[];
}

export type Hooks = Record<string, HookGroup[]>;

/** An installed hook of ours, and its place in its file. */
export interface InstalledHook {
  event: string;
  group: number;
  at: number;
  command: string;
}

export const HOOK_TIMEOUT_S = 10;

const OUR_HOOK = /(saidso(\.cjs)?|cli\/main\.ts)'? (hook|wake) (claude|codex|gemini)\b/;

export function hookGroup(command: string, timeout: number, matcher?: string): HookGroup {
  return { ...(matcher && { matcher }), hooks: [{ type: 'command', command, timeout }] };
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
      listOf(each.hooks).flatMap(({ command }, at) =>
        typeof command === 'string' && OUR_HOOK.test(command) ? [{ event, group, at, command }] : [],
      ),
    ),
  );
}

/** The hooks that `setup` installed and that reach this home. With those of a launch, each would fire twice. */
export function lastingHooks(path: string, { home }: Wiring): InstalledHook[] {
  try {
    const flag = ` --home ${quote(home.directory)} `;
    return installedHooks(path).filter(({ command }) => !command.includes(' --home ') || `${command} `.includes(flag));
  } catch {
    // The agent will say what is wrong with its own file.
    return [];
  }
}
