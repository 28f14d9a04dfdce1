import type { AgentName } from '../../protocol/agents.ts';
import { claude } from './claude.ts';
import { codex } from './codex.ts';
import { gemini } from './gemini.ts';
import { opencode } from './opencode.ts';
import { pi } from './pi.ts';
import type { Profile } from './profile.ts';

/** The daemon expands these at a launch, on the worker's own host, and `setup` installs them. */
export const PROFILES: Record<AgentName, Profile> = { claude, codex, gemini, opencode, pi };
