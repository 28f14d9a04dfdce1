// pi trusts folders by path. So it would ask again in each worktree, or, when headless, ignore the project's settings.

import { dirname, join, resolve } from 'node:path';
import { realPathOf, userHome } from '../../home/paths.ts';
import { jsonSettings, unlessUnreadable } from '../config/settings.ts';
import { type AgentLaunch, hasOption, valuesOf } from '../profile.ts';

export function directoryOf({ env }: Pick<AgentLaunch, 'env'>): string {
  return env.PI_CODING_AGENT_DIR || join(userHome(env), '.pi/agent');
}

/** As in pi, the nearest folder that has a decision wins. */
function decisionFor(decisions: Record<string, unknown>, folder: string): boolean | undefined {
  const own = decisions[folder];
  if (typeof own === 'boolean') return own;
  return folder === dirname(folder) ? undefined : decisionFor(decisions, dirname(folder));
}

/** The argument that gives a worktree the trust, or the distrust, of the user's checkout, for one run. */
export function inheritedTrust(launch: AgentLaunch): string[] {
  const { args, cwd, origin, env } = launch;
  if (origin === undefined || hasOption(args, '--approve', '-a', '--no-approve', '-na')) return [];
  const given = valuesOf(args, '--agent-dir').at(-1) ?? directoryOf(launch);
  const directory = resolve(
    cwd,
    given.replace(/^~(?=\/|$)/, () => userHome(env)),
  );
  return unlessUnreadable([], () => {
    const decisions = jsonSettings(join(directory, 'trust.json'));
    const [ofCheckout, ofWorktree] = [origin, cwd].map((folder) => decisionFor(decisions, realPathOf(folder) ?? folder));
    if (ofCheckout !== undefined) return [ofCheckout ? '--approve' : '--no-approve'];
    // A worktree may lie in a trusted folder, such as the user's home, while the checkout does not.
    const { defaultProjectTrust } = jsonSettings<{ defaultProjectTrust: string }>(join(directory, 'settings.json'));
    return ofWorktree && defaultProjectTrust !== 'always' ? ['--no-approve'] : [];
  });
}
