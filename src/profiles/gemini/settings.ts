// What the user has chosen in Gemini CLI's settings.

import { dirname, join } from 'node:path';
import { jsonSettings, projectFolders, settingsText, unlessUnreadable } from '../config/settings.ts';
import { hasOption, type SettingsContext } from '../profile.ts';
import { geminiUserHome } from './overlay.ts';

export interface Settings {
  general?: { defaultApprovalMode?: string };
  tools?: { sandbox?: boolean | string | { enabled?: boolean } | null };
  security?: { toolSandboxing?: boolean };
  policyPaths?: string[];
}

const SYSTEM = process.platform === 'darwin' ? '/Library/Application Support/GeminiCli' : '/etc/gemini-cli';
const SANDBOX_FLAG = /^(--sandbox(?!=false$)(=.*)?|-[dy]*s[dy]*(=true)?)$/;
const SANDBOX_VARIABLE = /^\s*(export\s+)?GEMINI_SANDBOX\s*=\s*(?!["']?(0|false)\b)["']?\w/im;

/** All settings files, highest precedence first. `folders` are the project folders to include. */
export function settingsOf({ env }: SettingsContext, folders: string[]): Settings[] {
  const system = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(SYSTEM, 'settings.json');
  const defaults = env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(dirname(system), 'system-defaults.json');
  const own = [...folders, geminiUserHome(env)].map((folder) => join(folder, '.gemini/settings.json'));
  return [system, ...own, defaults].map((path) => jsonSettings(path));
}

function wantsContainer({ tools }: Settings): boolean {
  const sandbox = tools?.sandbox;
  return Boolean(typeof sandbox === 'object' ? sandbox?.enabled : sandbox !== 'false' && sandbox);
}

/** Gemini CLI has two sandboxes: one around each tool, and one around the whole program. Any file that turns either on counts. */
export function isSandboxed(launch: SettingsContext): boolean {
  return unlessUnreadable(true, () => {
    const { args, env } = launch;
    const folders = projectFolders(launch);
    const settings = settingsOf(launch, folders);
    if (env.SANDBOX || settings.some(({ security }) => security?.toolSandboxing)) return true;
    const variable = env.GEMINI_SANDBOX?.trim().toLowerCase();
    if (args.some((arg) => SANDBOX_FLAG.test(arg))) return true;
    if (variable) return !['0', 'false'].includes(variable);
    const dotenvs = [...folders, geminiUserHome(env)].flatMap((folder) => [join(folder, '.gemini/.env'), join(folder, '.env')]);
    if (dotenvs.some((path) => SANDBOX_VARIABLE.test(settingsText(path)))) return true;
    return !hasOption(args, '--no-sandbox', '--sandbox') && settings.some(wantsContainer);
  });
}
