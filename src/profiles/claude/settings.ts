// What the user has chosen in Claude Code's settings.

import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Environment, userHome } from '../../home/paths.ts';
import { parseJson } from '../config/json-edit.ts';
import { jsonSettings, projectFolders, unlessUnreadable } from '../config/settings.ts';
import { hasOption, type SettingsContext, valuesOf } from '../profile.ts';

export interface Settings {
  permissions?: { defaultMode?: string; additionalDirectories?: string[] };
  sandbox?: { enabled?: boolean };
  env?: Environment;
}

const MANAGED = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';
/** An administrator's settings for a Mac, in a format that saidso does not read. */
const MANAGED_PREFERENCES = '/Library/Managed Preferences/com.anthropic.claudecode.plist';

export function directoryOf({ env }: Pick<SettingsContext, 'env'>): string {
  return env.CLAUDE_CONFIG_DIR || join(userHome(env), '.claude');
}

function managedFiles(launch: SettingsContext): string[] {
  const folder = join(MANAGED, 'managed-settings.d');
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.json')) : [];
  const pieces = names.sort().map((name) => join(folder, name));
  return [join(directoryOf(launch), 'remote-settings.json'), ...pieces.reverse(), join(MANAGED, 'managed-settings.json')];
}

/** The settings from each source. Both the sources and the files of each source are ordered highest precedence first. */
export function settingsOf(launch: SettingsContext): Record<'managed' | 'given' | 'project' | 'user', Settings[]> {
  const { args, cwd } = launch;
  const sources = hasOption(args, '--restricted') ? '' : (valuesOf(args, '--setting-sources').at(-1) ?? 'user,project,local');
  const read = (source: string, folders: string[], name: string): Settings[] =>
    sources.includes(source) ? folders.map((folder) => jsonSettings(join(folder, name))) : [];
  const folders = projectFolders(launch).map((folder) => join(folder, '.claude'));
  return {
    managed: managedFiles(launch).map((path) => jsonSettings(path)),
    given: valuesOf(args, '--settings')
      .slice(-1)
      .map((given) => (given.trimStart().startsWith('{') ? parseJson(given, '--settings') : jsonSettings(resolve(cwd, given)))),
    project: [...read('local', folders, 'settings.local.json'), ...read('project', folders, 'settings.json')],
    user: read('user', [directoryOf(launch)], 'settings.json'),
  };
}

/** A project's settings count only where they turn the sandbox on, because the agent's own work can change them. */
export function isSandboxed(launch: SettingsContext): boolean {
  return unlessUnreadable(true, () => {
    const { managed, given, project, user } = settingsOf(launch);
    const deciding = [...managed, ...given, ...project.filter(({ sandbox }) => sandbox?.enabled), ...user];
    const chosen = deciding.map(({ sandbox }) => sandbox?.enabled).find((enabled) => enabled !== undefined);
    return Boolean(chosen) || existsSync(MANAGED_PREFERENCES);
  });
}
