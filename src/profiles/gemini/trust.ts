// Gemini trusts folders by path, so it would ask again in each worktree. Claude Code and Codex trust a whole repository.

import { hash } from 'node:crypto';
import { dirname, join, relative } from 'node:path';
import { replaceFile } from '../../home/files.ts';
import { type Environment, realPathOf } from '../../home/paths.ts';
import { readConfig } from '../config/file.ts';
import { parseJson } from '../config/json-edit.ts';
import type { AgentLaunch } from '../profile.ts';
import { geminiUserHome } from './overlay.ts';

/** The rule with the longest path decides, as in Gemini. */
function levelFor(rules: Record<string, unknown>, folder: string): unknown {
  const covers = ([path, level]: [string, unknown]): boolean => {
    const covered = realPathOf(level === 'TRUST_PARENT' ? dirname(path) : path);
    return covered !== null && relative(covered, folder).split('/')[0] !== '..';
  };
  return Object.entries(rules)
    .filter(covers)
    .sort(([a], [b]) => b.length - a.length)[0]?.[1];
}

function rulesOf(env: Environment): Record<string, unknown> {
  const source = env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(geminiUserHome(env), '.gemini/trustedFolders.json');
  return parseJson(readConfig(source)?.text ?? '{}', source);
}

/** Undefined if the user has not decided. */
export function isCheckoutTrusted({ env, cwd, origin = cwd }: AgentLaunch): boolean | undefined {
  const level = levelFor(rulesOf(env), origin);
  return level === undefined ? undefined : level !== 'DO_NOT_TRUST';
}

/** The variables that give a worktree the trust, or the distrust, of the user's checkout. The user's own file stays as it is. */
export function inheritedTrust({ home, env, cwd, origin }: AgentLaunch): Environment {
  if (origin === undefined) return {};
  const rules = rulesOf(env);
  const level = levelFor(rules, origin);
  if (level === undefined) return {};
  const text = JSON.stringify({ ...rules, [cwd]: level === 'TRUST_PARENT' ? 'TRUST_FOLDER' : level });
  const path = join(home.directory, 'agents', `gemini-trust-${hash('sha256', cwd).slice(0, 16)}.json`);
  replaceFile(path, text);
  return { GEMINI_CLI_TRUSTED_FOLDERS_PATH: path };
}
