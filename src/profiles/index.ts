import type { AgentName } from '../../protocol/agents.ts';
import type { Environment } from '../home/paths.ts';
import { claude } from './claude/profile.ts';
import { codex } from './codex/profile.ts';
import { gemini } from './gemini/profile.ts';
import { opencode } from './opencode/profile.ts';
import { pi } from './pi/profile.ts';
import type { Profile } from './profile.ts';
import { isAtLeast, versionOf } from './version.ts';

/** The daemon uses a profile to launch an agent, on the worker's own host. `setup` uses it to configure the agent permanently. */
export const PROFILES: Record<AgentName, Profile> = { claude, codex, gemini, opencode, pi };

/** False if the agent's version is unknown, because every version supports command hooks. */
export async function supportsMcpHooks(agent: AgentName, env: Environment, cwd: string): Promise<boolean> {
  const { mcpHooks } = PROFILES[agent];
  if (!mcpHooks || env.SAIDSO_HOOKS === 'command') return false;
  return isAtLeast(await versionOf(agent, mcpHooks.npmPackage, env, cwd), mcpHooks.since);
}
