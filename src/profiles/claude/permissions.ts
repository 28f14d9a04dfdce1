// Lets Claude Code edit a worktree and run the check without asking. The user's deny and ask rules always win over these rules.

import type { Addition } from '../config/json-edit.ts';
import { unlessUnreadable } from '../config/settings.ts';
import { type AgentLaunch, checkCommands, hasOption, valuesOf } from '../profile.ts';
import { type Settings, settingsOf } from './settings.ts';

function allow(tool: string, pattern: string): Addition {
  return { path: ['permissions', 'allow'], value: `${tool}(${pattern.replace(/[\\()]/g, '\\$&')})`, isItem: true };
}

/** A star can be escaped only in a rule that also has a wildcard, so a command with a star may take further arguments. */
function commandPattern(command: string): string {
  return command.includes('*') ? `${command.replace(/[\\*]/g, '\\$&')} *` : command;
}

function chosenMode({ args }: AgentLaunch, settings: Settings[]): string | undefined {
  if (hasOption(args, '--dangerously-skip-permissions')) return 'bypassPermissions';
  const given = valuesOf(args, '--permission-mode').at(-1) ?? (hasOption(args, '--restricted') ? 'default' : undefined);
  return given ?? settings.map(({ permissions }) => permissions?.defaultMode).find(Boolean);
}

function editPermissions({ cwd, args, env, headless }: AgentLaunch, settings: Settings[]): Addition[] {
  const rule = allow('Edit', `/${cwd.replace(/[\\*?[\]]/g, '\\$&')}/**`);
  // Interactive Claude Code starts in auto mode, which already allows more. Behind a gateway, auto mode may stop at a dialog.
  const hasGateway = [env, ...settings.map((each) => each.env)].some((each) => each?.ANTHROPIC_BASE_URL);
  if (!headless && !hasGateway) return [rule];
  // acceptEdits also allows commands such as mkdir and rm, but would allow edits in every additional directory.
  const hasOtherDirectories =
    hasOption(args, '--add-dir') || settings.some(({ permissions }) => permissions?.additionalDirectories?.length);
  // Use a setting, not a flag, so that managed settings that saidso cannot read still win.
  return [rule, { path: ['permissions', 'defaultMode'], value: hasOtherDirectories ? 'default' : 'acceptEdits' }];
}

export async function worktreePermissions(launch: AgentLaunch): Promise<Addition[]> {
  if (launch.origin === undefined) return [];
  const commands = await checkCommands(launch);
  return unlessUnreadable([], () => {
    const settings = Object.values(settingsOf(launch)).flat();
    const mode = chosenMode(launch, settings);
    // Plan mode would run a command that a rule allows.
    if (mode === 'plan') return [];
    return [
      ...(mode ? [] : editPermissions(launch, settings)),
      ...commands.map((command) => allow('Bash', commandPattern(command))),
    ];
  });
}
