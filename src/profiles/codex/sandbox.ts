// Which sandbox the user has chosen for Codex, if any.

import { join } from 'node:path';
import { userHome } from '../../home/paths.ts';
import { projectFolders, tomlSettings, unlessUnreadable } from '../config/settings.ts';
import { type AgentLaunch, hasOption, type SettingsContext, valuesOf } from '../profile.ts';

interface Config {
  sandbox_mode?: string;
  /** A permission profile. The names of built-in profiles begin with a colon. */
  default_permissions?: string;
  /** Earlier versions keep their profiles in the same file. */
  profile?: string;
  profiles?: Record<string, Config>;
}

const SYSTEM = '/etc/codex';
const NO_SANDBOX = 'danger-full-access';

export function directoryOf({ env }: Pick<SettingsContext, 'env'>): string {
  return env.CODEX_HOME || join(userHome(env), '.codex');
}

function modesIn(config: Config | undefined): string[] {
  return [config?.default_permissions?.replace(/^:/, ''), config?.sandbox_mode].filter((mode) => mode !== undefined);
}

/** The settings given with `-c`. A value may be TOML or bare text. */
function overridesIn(args: string[]): Config {
  const pairs = valuesOf(args, '-c', '--config').map((setting) => /^\s*(\w+)\s*=\s*["']?(.*?)["']?\s*$/s.exec(setting));
  return Object.fromEntries(pairs.flatMap((pair) => (pair ? [pair.slice(1)] : [])));
}

function flaggedModes(args: string[]): string[] {
  if (hasOption(args, '--dangerously-bypass-approvals-and-sandbox', '--yolo')) return [NO_SANDBOX];
  return hasOption(args, '--approve-for-me', '--full-auto') ? ['workspace-write'] : valuesOf(args, '--sandbox', '-s');
}

/** The sandbox modes that each source of settings names, highest precedence first. */
function chosenModes(launch: SettingsContext): Record<'managed' | 'given' | 'project' | 'user', string[]> {
  const { args } = launch;
  const read = (folder: string, name: string): Config => tomlSettings(join(folder, name));
  const [folder, overrides] = [directoryOf(launch), overridesIn(args)];
  const own = hasOption(args, '--ignore-user-config') ? {} : read(folder, 'config.toml');
  const profile = valuesOf(args, '--profile', '-p').at(-1) ?? overrides.profile ?? own.profile;
  const profiles = profile === undefined ? [] : [read(folder, `${profile}.config.toml`), own.profiles?.[profile]];
  return {
    managed: modesIn(read(SYSTEM, 'managed_config.toml')),
    given: [...flaggedModes(args), ...modesIn(overrides)],
    project: projectFolders(launch).flatMap((each) => modesIn(read(each, '.codex/config.toml'))),
    user: [...profiles, own, read(SYSTEM, 'config.toml')].flatMap(modesIn),
  };
}

function isPermitted(mode: string): boolean {
  const requirements = tomlSettings<{ allowed_sandbox_modes: string[]; allowed_permission_profiles: unknown }>(
    join(SYSTEM, 'requirements.toml'),
  );
  return !requirements.allowed_permission_profiles && (requirements.allowed_sandbox_modes?.includes(mode) ?? true);
}

/** A project's settings count only where they keep the sandbox on, because Codex ignores them unless it trusts the project. */
export function isSandboxed(launch: SettingsContext): boolean {
  return unlessUnreadable(true, () => {
    const { managed, given, project, user } = chosenModes(launch);
    const keepOn = (modes: string[]): string[] => modes.filter((each) => each !== NO_SANDBOX);
    const [mode] = [...keepOn(managed), ...given, ...keepOn(project), ...managed, ...user];
    return mode !== NO_SANDBOX || !isPermitted(NO_SANDBOX);
  });
}

/**
 * The setting that lets Codex write in a worktree, unless the user has chosen a mode. The check needs no rule, because Codex runs
 * any command inside its sandbox.
 */
export function worktreePermissions(launch: AgentLaunch): string[] {
  const mayChoose = (): boolean => Object.values(chosenModes(launch)).flat().length === 0 && isPermitted('workspace-write');
  return launch.origin !== undefined && unlessUnreadable(false, mayChoose) ? ['sandbox_mode="workspace-write"'] : [];
}
