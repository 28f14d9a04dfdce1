// Lets Gemini CLI edit a worktree and run the check without asking, through a user policy of the lowest priority. Flags would
// grant too much: --allowed-tools outranks the user's deny rules, and --approval-mode auto_edit also allows fetching from the
// web.

import { hash } from 'node:crypto';
import { join, resolve } from 'node:path';
import { stringify } from 'smol-toml';
import { replaceFile } from '../../home/files.ts';
import { jsonSettings, projectFolders, tomlSettings, unlessUnreadable } from '../config/settings.ts';
import { namesIn } from '../folders.ts';
import { type AgentLaunch, checkCommands, hasOption, valuesOf } from '../profile.ts';
import { geminiUserHome } from './overlay.ts';
import { type Settings, settingsOf } from './settings.ts';
import { isCheckoutTrusted } from './trust.ts';

type Rule = Record<string, unknown>;

/**
 * Rules are matched against a call's arguments as JSON, with a NUL on each side of each argument.
 * Special characters are written in hex, because Gemini rejects what only looks like a quantifier in a repeated group.
 */
function patternFor(text: string): string {
  return JSON.stringify(text)
    .slice(1, -1)
    .replace(/[\\^$.*+?()[\]{}|]/g, (special) => `\\x${special.charCodeAt(0).toString(16)}`);
}

/**
 * The rule matches the file's path, because Gemini's tools could also write in any other directory that the user has included.
 */
function editRules(cwd: string): Rule[] {
  const insideOrRelative = `(${patternFor(cwd)}/|[^./~"]|\\.[^."])`;
  const neverUp = '([^."]|\\.[^."]|\\.\\.[^/"])*';
  const argsPattern = `\\x00"file_path":"${insideOrRelative}${neverUp}"\\x00`;
  return [{ toolName: ['write_file', 'replace'], argsPattern, decision: 'allow', priority: 0, modes: ['default'] }];
}

function commandRule(command: string): Rule {
  return {
    toolName: 'run_shell_command',
    argsPattern: `\\x00"command":"${patternFor(command)}"\\x00`,
    decision: 'allow',
    priority: 0,
    modes: ['default', 'autoEdit'],
    allowRedirection: true,
    allowCommandSubstitution: true,
  };
}

/**
 * Copies the extensions' rules that restrict the same tools, at a higher priority. Otherwise saidso's rules would override them,
 * because any user policy outranks an extension's.
 */
function extensionRestrictions({ env }: AgentLaunch): Rule[] {
  const extensions = join(geminiUserHome(env), '.gemini/extensions');
  const isShared = (tool: unknown): boolean => ['*', 'write_file', 'replace', 'run_shell_command'].includes(tool as string);
  return namesIn(extensions)
    .map((name) => {
      const { type, source } = jsonSettings<Record<string, string>>(join(extensions, name, '.gemini-extension-install.json'));
      return join(type === 'link' && source ? source : join(extensions, name), 'policies');
    })
    .flatMap((folder) => namesIn(folder).flatMap((name) => (name.endsWith('.toml') ? join(folder, name) : [])))
    .flatMap((path) => tomlSettings<{ rule: Rule[] }>(path).rule ?? [])
    .filter(({ decision, toolName }) => decision !== 'allow' && [toolName].flat().some(isShared))
    .map((rule) => ({ ...rule, priority: rule.decision === 'deny' ? 2 : 1 }));
}

/** The user's policies. They must be passed again, because --policy replaces the policies that Gemini would load. */
function usersPolicies(launch: AgentLaunch): string[] {
  const { args, env, cwd } = launch;
  if (hasOption(args, '--policy')) return [];
  const home = geminiUserHome(env);
  const paths = settingsOf(launch, [cwd]).flatMap(({ policyPaths = [] }) => policyPaths);
  const expand = (path: string): string =>
    path.replace(/\$(\w+)|\$\{(\w+)\}/g, (found, bare, braced) => env[bare ?? braced] ?? found).replace(/^~(?=\/|$)/, () => home);
  return paths.length > 0 ? paths.map((path) => resolve(cwd, expand(path))) : [join(home, '.gemini/policies')];
}

/**
 * Whether folder trust rules out a policy. In a distrusted folder Gemini asks before every edit. In an undecided folder, saidso
 * cannot tell whether the project's policies would be loaded.
 */
function isBlockedByTrust(launch: AgentLaunch): boolean {
  const { policyPaths = [] } = jsonSettings<Settings>(join(launch.cwd, '.gemini/settings.json'));
  return !(isCheckoutTrusted(launch) ?? policyPaths.length === 0);
}

function hasChosenMode(launch: AgentLaunch): boolean {
  return (
    valuesOf(launch.args, '--approval-mode', '--approvalMode').length > 0 ||
    settingsOf(launch, projectFolders(launch)).some(({ general }) => general?.defaultApprovalMode)
  );
}

/**
 * The arguments that load the policy. They follow the user's arguments, because the first of two rules of equal priority wins.
 */
export async function worktreePermissions(launch: AgentLaunch): Promise<string[]> {
  if (launch.origin === undefined) return [];
  const commands = await checkCommands(launch);
  const policy = unlessUnreadable(undefined, () => {
    const rules = [...(hasChosenMode(launch) ? [] : editRules(launch.cwd)), ...commands.map(commandRule)];
    if (rules.length === 0 || isBlockedByTrust(launch)) return undefined;
    return { text: stringify({ rule: [...extensionRestrictions(launch), ...rules] }), others: usersPolicies(launch) };
  });
  if (!policy) return [];
  const own = join(launch.home.directory, 'agents', `gemini-policy-${hash('sha256', launch.cwd).slice(0, 16)}.toml`);
  const paths = [...policy.others, own];
  // Gemini splits the option at commas, and expands more forms of variable than saidso does. Grant nothing, rather than lose a
  // deny rule.
  if (paths.some((path) => /,|\$\{/.test(path))) return [];
  replaceFile(own, policy.text);
  return paths.flatMap((path) => ['--policy', path]);
}
