// What Claude Code may do unasked in a worktree. Its deny and ask rules win over all of this, wherever they are written.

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

function editing({ cwd, args, env, headless }: AgentLaunch, settings: Settings[]): Addition[] {
  const rule = allow('Edit', `/${cwd.replace(/[\\*?[\]]/g, '\\$&')}/**`);
  // In a window Claude Code starts in auto mode, which does more unasked. Behind a gateway that mode may stop at a dialog.
  const hasGateway = [env, ...settings.map((each) => each.env)].some((each) => each?.ANTHROPIC_BASE_URL);
  if (!headless && !hasGateway) return [rule];
  // acceptEdits adds commands such as mkdir and rm, but would also open every further directory to edits.
  const hasMore = hasOption(args, '--add-dir') || settings.some(({ permissions }) => permissions?.additionalDirectories?.length);
  // As a setting and not a flag, so that managed settings which saidso cannot read still win.
  return [rule, { path: ['permissions', 'defaultMode'], value: hasMore ? 'default' : 'acceptEdits' }];
}

export async function worktreePermissions(launch: AgentLaunch): Promise<Addition[]> {
  if (launch.origin === undefined) return [];
  const commands = await checkCommands(launch);
  return unlessUnreadable([], () => {
    const settings = Object.values(settingsOf(launch)).flat();
    const mode = chosenMode(launch, settings);
    // Plan mode would run a command that a rule allows.
    if (mode === 'plan') return [];
    return [...(mode ? [] : editing(launch, settings)), ...commands.map((command) => allow('Bash', commandPattern(command)))];
  });
}
